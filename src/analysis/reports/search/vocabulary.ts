import type { Facts } from '../../../core/domain/memory.js';
import type { Block } from '../../../memory/search/index/block.js';
import type { PartitionIndex } from '../../../memory/search/index/partition-index.js';
import { analyse } from '../../../memory/search/text/analyse.js';
import { likenessLabel } from '../../../memory/search/text/entry.js';
import { FIRST_CATEGORY, FIRST_SIZE } from '../../../memory/search/text/features.js';
import { currentRows } from '../indexes.js';

/** One search reads at most this many records to learn from. */
const MOST_READ = 60;
const MOST_VALUES = 20_000;

/** The stems of a name's or a value's words: "usedCar", "used_car" and "car (used)" have the same. */
export function termsOf(text: string): string[] {
  return analyse(text.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ')).words.map(({ term }) => term);
}

/** The names of a category's facts and the words of their common values, which its index has only as hashes. */
export class Vocabulary {
  readonly names = new Map<string, string[]>();
  /** By each value's label. */
  readonly values = new Map<number, { name: string; terms: string[] }>();
  private readonly asked = new Set<number>();
  private readonly surveyed = new WeakSet<Block>();

  /** The keys of records that have the commonest names and values that it lacks. */
  wanted(indexes: readonly PartitionIndex[]): { keys: string[]; learn(facts: (Facts | undefined)[]): void } {
    const lacking = new Map<number, { rows: number; block: Block; row: number }>();
    const fresh = indexes.flatMap(currentRows).filter(({ block }) => !this.surveyed.has(block));
    for (const { block, has } of fresh) {
      for (let i = block.seek(FIRST_CATEGORY); i < block.features.length; i++) {
        const [feature, rows] = [block.features[i]!, block.rows.subarray(block.starts[i], block.starts[i + 1])];
        const row = this.values.has(feature) || this.asked.has(feature) ? undefined : rows.find(has);
        if (row === undefined) continue;
        const entry = lacking.get(feature) ?? { rows: feature >= FIRST_SIZE ? 1e9 : 0, block, row };
        entry.rows += rows.length;
        lacking.set(feature, entry);
      }
    }
    const [keys, features] = [new Set<string>(), [] as number[]];
    for (const [feature, { block, row }] of [...lacking].sort((a, b) => b[1].rows - a[1].rows)) {
      if (keys.size === MOST_READ) break;
      keys.add(block.keyAt(row));
      features.push(feature);
    }
    const learn = (cases: (Facts | undefined)[]): void => {
      for (const facts of cases) this.add(facts);
      for (const feature of features) if (this.asked.size < MOST_VALUES) this.asked.add(feature);
      for (const { block } of fresh) this.surveyed.add(block);
    };
    return { keys: [...keys], learn };
  }

  private add(facts: Facts = {}): void {
    for (const [name, fact] of Object.entries(facts)) {
      if (this.values.size + this.names.size >= MOST_VALUES) return;
      if (!this.names.has(name)) this.names.set(name, termsOf(name));
      for (const value of [fact].flat())
        if (typeof value === 'string') this.values.set(likenessLabel(name, value), { name, terms: termsOf(value) });
    }
  }
}
