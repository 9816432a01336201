import { BlockOutcomes, KIND, type OutcomeRules, UNLABELLED } from './block-outcomes.js';
import type { Block } from './index/block.js';
import type { PartitionIndex } from './index/partition-index.js';

export const SKETCH_SUMS = 16;

/** The rows with one label: how many, how many of those are `young` or `presumed`, and a sum that changes with them. */
export type Ended = Record<'cases' | 'young' | 'presumed' | 'state', number>;

/** Of the rows that are current, known in time and not expired. */
export interface Counts {
  /** By label. */
  ended: Map<number, Ended>;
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
  rows: number;
  /** The time of the latest of those rows. */
  latest: number;
  /** Each ended row adds 1 or -1 to each sum, so that the mean squared change counts the rows that have changed. */
  sketch: Int32Array;
  /** The span of time in which rows were counted. */
  span: { since: number; until: number };
}

const kept = new WeakMap<PartitionIndex, { rules: string; replacements: number; blocks: Counted[] }>();

/** How the rows of each block of an index stand. Only a block that has changed, or that time has changed, is read. */
export function censusOf(index: PartitionIndex, rules: OutcomeRules, until: number, now: number): Counted[] {
  const name = JSON.stringify([rules.declining, rules.matures]);
  const span = { since: now - (rules.expiresAfterMs ?? Number.POSITIVE_INFINITY), until };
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
    if (
      holds &&
      !changed &&
      !isCrossed(block, last.span.since, span.since) &&
      !isCrossed(block, last.span.until, until)
    )
      return last;
    const outcomes = holds ? last.outcomes : new BlockOutcomes(block, rules, until, now);
    return counted({ block, offset, outcomes, span }, index.replaced);
  });
  kept.set(index, { rules: name, replacements: index.replacedRows, blocks });
  return blocks;
}

/** Whether a bound that has moved may have passed one of a block's rows. */
function isCrossed({ totals: { earliest, latest }, at }: Block, was: number, is: number): boolean {
  const [from, to] = [Math.min(was, is), Math.max(was, is)];
  return was !== is && !(latest < from || earliest > to) && at.some((time) => time >= from && time <= to);
}

function counted(head: Pick<Counted, 'block' | 'offset' | 'outcomes' | 'span'>, replaced: Uint8Array): Counted {
  const { block, offset, outcomes } = head;
  const sketch = new Int32Array(SKETCH_SUMS);
  const counts: Counted = {
    ...head,
    rows: 0,
    latest: Number.NEGATIVE_INFINITY,
    sketch,
    ended: new Map(),
    open: 0,
    judged: 0,
  };
  for (let row = 0; row < block.size; row++) {
    if (replaced[offset + row] === 1 || !count(counts, counts, row, 1)) continue;
    counts.latest = Math.max(counts.latest, block.at[row]!);
    counts.rows++;
    if (outcomes.labels[row]! <= UNLABELLED) continue;
    const bits = Math.imul(block.keys[row * 4]! ^ block.signature[row]! ^ outcomes.labels[row]!, 0x9e3779b1) >>> 16;
    for (let i = 0; i < SKETCH_SUMS; i++) sketch[i]! += ((bits >> i) & 1) * 2 - 1;
  }
  return counts;
}

/** Adds one row to the counts, or with a sign of -1 takes it out. False where it lies outside the span. */
export function count(counts: Counts, { block, outcomes, span }: Counted, row: number, sign: 1 | -1): boolean {
  if (!(block.at[row]! >= span.since && block.at[row]! <= span.until)) return false;
  const label = outcomes.labels[row]!;
  if (label <= UNLABELLED) {
    counts.judged += sign * label;
    if (outcomes.kinds[row] === KIND.accepted) counts.open += sign;
    return true;
  }
  const sums = endedAs(counts, label);
  sums.cases += sign;
  sums.young += sign * outcomes.young[row]!;
  sums.presumed += sign * outcomes.presumed[row]!;
  sums.state = (sums.state + sign * (block.keys[row * 4]! ^ block.signature[row]!)) | 0;
  return true;
}

/** The counts of all the blocks together. */
export function sumOf(census: readonly Counted[][]): Counts {
  const counts: Counts = { ended: new Map(), open: 0, judged: 0 };
  for (const { ended, open, judged } of census.flat()) {
    counts.open += open;
    counts.judged += judged;
    for (const [label, own] of ended) {
      const sums = endedAs(counts, label);
      sums.cases += own.cases;
      sums.young += own.young;
      sums.presumed += own.presumed;
      sums.state = (sums.state + own.state) | 0;
    }
  }
  return counts;
}

function endedAs({ ended }: Counts, label: number): Ended {
  if (!ended.has(label)) ended.set(label, { cases: 0, young: 0, presumed: 0, state: 0 });
  return ended.get(label)!;
}
