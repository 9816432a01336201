import { BlockOutcomes, KIND, type OutcomeRules, UNLABELLED } from './block-outcomes.js';
import type { Block } from './index/block.js';
import type { PartitionIndex } from './index/partition-index.js';

/** Of the rows that are current and known in time. */
export interface Counts {
  /** By label: how many rows have it, and a sum that changes whenever those rows do. */
  ended: Map<number, { cases: number; state: number }>;
  /** Cases that went through, and have no label. */
  open: number;
  /** Rows with a verdict and no label. */
  judged: number;
}

/** One block of a partition, as a query may see it. */
export interface Counted extends Counts {
  block: Block;
  /** The position of its first row in its index. */
  offset: number;
  outcomes: BlockOutcomes;
  /** How many are current and known in time. */
  rows: number;
  /** The counts hold for any `until` from `from` to just before `before`. */
  from: number;
  before: number;
}

const kept = new WeakMap<PartitionIndex, { rules: string; replacements: number; blocks: Counted[] }>();

/** How the rows of each block of an index stand. Only a block that has changed, or that time has changed, is read. */
export function censusOf(index: PartitionIndex, rules: OutcomeRules, until: number, now: number): Counted[] {
  const name = JSON.stringify([rules.declining, rules.matures]);
  const before = kept.get(index);
  const known = before?.rules === name ? before.blocks : [];
  const replaced = index.replacements.slice(before?.replacements ?? index.replacedRows).sort((a, b) => b - a);
  let end = 0;
  const blocks = index.blocks.map((block, i): Counted => {
    const offset = end;
    end += block.size;
    let changed = false;
    for (; (replaced.at(-1) ?? end) < end; replaced.pop()) changed = true;
    const last = known[i];
    const holds = last?.block === block && last.outcomes.holdsAt(until, now);
    if (holds && !changed && last.from <= until && until < last.before) return last;
    const outcomes = holds ? last.outcomes : new BlockOutcomes(block, rules, until, now);
    return counted(block, offset, outcomes, index.replaced, until);
  });
  kept.set(index, { rules: name, replacements: index.replacedRows, blocks });
  return blocks;
}

function counted(block: Block, offset: number, outcomes: BlockOutcomes, replaced: Uint8Array, until: number): Counted {
  const [from, before] = [Number.NEGATIVE_INFINITY, Number.POSITIVE_INFINITY];
  const counts: Counted = { block, offset, outcomes, from, before, rows: 0, ended: new Map(), open: 0, judged: 0 };
  for (let row = 0; row < block.size; row++) {
    const at = block.at[row]!;
    if (at > until) counts.before = Math.min(counts.before, at);
    if (!(at <= until) || replaced[offset + row] === 1) continue;
    counts.from = Math.max(counts.from, at);
    counts.rows++;
    count(counts, counts, row, 1);
  }
  return counts;
}

/** Adds one row to the counts, or with a sign of -1 takes it out. */
export function count(counts: Counts, { block, outcomes }: Counted, row: number, sign: 1 | -1): void {
  const label = outcomes.labels[row]!;
  if (label <= UNLABELLED) {
    counts.judged += sign * label;
    if (outcomes.kinds[row] === KIND.accepted) counts.open += sign;
    return;
  }
  addEnded(counts, label, sign, sign * (block.keys[row * 4]! ^ block.signature[row]!));
}

export function addEnded({ ended }: Counts, label: number, cases: number, state: number): void {
  const sums = ended.get(label);
  if (!sums) ended.set(label, { cases, state: state | 0 });
  else [sums.cases, sums.state] = [sums.cases + cases, (sums.state + state) | 0];
}
