import { bisectLeft } from 'd3-array';
import type { Facts } from '../../../core/domain/memory.js';
import type { Inputs, ModelInput } from './model.js';

const CELLS_PER_CHUNK = 2 ** 15;

/** What the cells of one key have in common. A key has several where, say, some of its values are dates. */
interface InputSlot {
  key: string;
  first: ModelInput;
  isDropped?: boolean;
}

interface Chunk {
  slots: Uint32Array;
  /** A number itself, or else the value's place in the table's `values`. */
  numbers: Float64Array;
}

/** Holds many cases' inputs at 12 bytes each, outside the heap. In a `Map` each would take ten times that. */
export class InputTable {
  readonly slots: InputSlot[] = [];
  readonly slotsByKey = new Map<string, number[]>();
  readonly values: ModelInput['value'][] = [];
  private readonly places = new Map<ModelInput['value'], number>();
  private chunk: Chunk = { slots: new Uint32Array(), numbers: new Float64Array() };
  private used = 0;

  add(inputs: Iterable<[string, ModelInput]>): Inputs {
    const cells = Array.from(inputs, ([key, input]) => ({ slot: this.slotOf(key, input), value: input.value }));
    if (this.used + cells.length > this.chunk.slots.length) {
      const size = Math.max(CELLS_PER_CHUNK, cells.length);
      [this.chunk, this.used] = [{ slots: new Uint32Array(size), numbers: new Float64Array(size) }, 0];
    }
    const start = this.used;
    for (const { slot, value } of cells.sort((a, b) => a.slot - b.slot)) {
      this.chunk.slots[this.used] = slot;
      this.chunk.numbers[this.used++] = typeof value === 'number' ? value : this.placeOf(value);
    }
    return new TableRow(this, this.chunk, start, this.used);
  }

  /** By their names as they were written. */
  addFacts(facts: Facts): Inputs {
    return this.add(Object.entries(facts).map(([name, value]) => [name, { name, value }]));
  }

  /** Hides some inputs in every case. They are told apart by all but their values. */
  drop(isUnwanted: (key: string, input: ModelInput) => boolean): void {
    for (const slot of this.slots) slot.isDropped ||= isUnwanted(slot.key, slot.first);
  }

  private slotOf(key: string, input: ModelInput): number {
    const own = this.slotsByKey.get(key) ?? [];
    const known = own.find((slot) => isAlike(this.slots[slot]!.first, input));
    if (known !== undefined) return known;
    this.slotsByKey.set(key, [...own, this.slots.length]);
    return this.slots.push({ key, first: input }) - 1;
  }

  private placeOf(value: ModelInput['value']): number {
    if (!this.places.has(value)) this.places.set(value, this.values.push(value) - 1);
    return this.places.get(value)!;
  }
}

function isAlike(a: ModelInput, b: ModelInput): boolean {
  return a.name === b.name && typeof a.value === typeof b.value && a.ageAt === b.ageAt && a.staysFresh === b.staysFresh;
}

/** One case's cells, in the order of their slots. */
class TableRow implements Inputs {
  constructor(
    private readonly table: InputTable,
    private readonly chunk: Chunk,
    private readonly start: number,
    private readonly end: number,
  ) {}

  has(key: string): boolean {
    return this.find(key) !== undefined;
  }

  get(key: string): ModelInput | undefined {
    const cell = this.find(key);
    return cell === undefined ? undefined : this.inputAt(cell);
  }

  *[Symbol.iterator](): Iterator<[string, ModelInput]> {
    for (let cell = this.start; cell < this.end; cell++) {
      const { key, isDropped } = this.table.slots[this.chunk.slots[cell]!]!;
      if (!isDropped) yield [key, this.inputAt(cell)];
    }
  }

  private find(key: string): number | undefined {
    for (const slot of this.table.slotsByKey.get(key) ?? []) {
      const cell = bisectLeft(this.chunk.slots, slot, this.start, this.end);
      if (cell < this.end && this.chunk.slots[cell] === slot && !this.table.slots[slot]!.isDropped) return cell;
    }
    return undefined;
  }

  private inputAt(cell: number): ModelInput {
    const { first } = this.table.slots[this.chunk.slots[cell]!]!;
    const number = this.chunk.numbers[cell]!;
    return { ...first, value: typeof first.value === 'number' ? number : this.table.values[number]! };
  }
}
