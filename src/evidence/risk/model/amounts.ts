import { bisectLeft } from 'd3-array';
import { CROWD, Headcount } from './anonymity.js';
import type { Whose } from './model.js';

/** A rare value is blurred over so many people on each side of it. */
const BLUR = 3;

/** A numeric fact's sorted values, with their owners. It never reveals one person's value. */
export class Amounts {
  constructor(
    private readonly sorted: Float64Array,
    private readonly whose: (place: number) => Whose,
  ) {}

  /** The lowest value from this place up, skipping the few most extreme people. */
  least(from = 0): number | undefined {
    return this.blurred(this.reach(from, 1, CROWD));
  }

  most(): number | undefined {
    return this.blurred(this.reach(this.sorted.length - 1, -1, CROWD));
  }

  /** Edges near the wanted ones, which leave at least `CROWD` people in every bin. */
  edges(wanted: readonly number[]): number[] {
    const near = wanted.flatMap((edge) => this.blurred(this.placeOf(edge)) ?? []).sort((a, b) => a - b);
    const last = this.sorted[this.reach(this.sorted.length - 1, -1, CROWD)]!;
    const edges: number[] = [];
    let filled = this.sorted[this.reach(0, 1, CROWD)]!;
    for (const edge of near) {
      if (!(edge > filled && edge <= last)) continue;
      const next = this.sorted[this.reach(this.placeOf(edge), 1, CROWD)];
      if (next === undefined) break;
      edges.push(edge);
      filled = next;
    }
    return edges;
  }

  /** The first place with this value or a greater one. */
  placeOf(value: number): number {
    return bisectLeft(this.sorted, value);
  }

  /** The value at a place if `CROWD` people share it, and otherwise a round number among its neighbours. */
  private blurred(place: number): number | undefined {
    const value = this.sorted[place];
    if (value === undefined) return undefined;
    const first = this.placeOf(value);
    if (this.sorted[this.reach(first, 1, CROWD)] === value) return value;
    const low = this.sorted[this.reach(first - 1, -1, BLUR)] ?? this.sorted[0]!;
    const high = this.sorted[this.reach(place, 1, BLUR)] ?? this.sorted.at(-1)!;
    return roundBetween(low, high);
  }

  /** Walks from a place until it has met so many people. It ends outside the values if there are fewer. */
  private reach(from: number, step: 1 | -1, people: number): number {
    const met = new Headcount();
    let place = from;
    for (; place >= 0 && place < this.sorted.length; place += step) {
      met.add(this.whose(place));
      if (met.count === people) break;
    }
    return place;
  }
}

/** The middle, with as few digits as keep it strictly between the two. */
function roundBetween(low: number, high: number): number {
  const middle = low / 2 + high / 2;
  for (let digits = 1; digits < 17; digits++) {
    const round = Number(middle.toPrecision(digits));
    if (round > low && round < high) return round;
  }
  return middle;
}
