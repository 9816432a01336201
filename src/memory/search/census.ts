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
  /** Cases that went through, or may have, and have not ended. */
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
  /** By label that its category has not declared: one of those rows that has it. */
  undeclared: Map<number, number>;
  /** The time of the latest of those rows. */
  latest: number;
  /** Each ended row adds 1 or -1 to each sum, so that the mean squared change counts the rows that have changed. */
  sketch: Int32Array;
  /** The span of time in which rows were counted. */
  span: { since: number; until: number };
}

interface Kept {
  rules: string;
  replacements: number;
  blocks: Counted[];
  span: Counted['span'];
  /** How many of the blocks were closed, and the times between which none of those changes by itself. */
  closed: number;
  steady: [from: number, to: number];
}

const kept = new WeakMap<PartitionIndex, Kept>();
/** So many blocks are first counted between two turns of the event loop, and summed as one. */
const BLOCKS_AT_ONCE = 32;

/** How the rows of each block of an index stand. Only a block that has changed, or that time has changed, is read. */
export function censusOf(
  index: PartitionIndex,
  rules: OutcomeRules,
  until: number,
  now: number,
  most = index.blocks.length,
): Counted[] {
  const name = JSON.stringify([rules.endings, rules.open, rules.decisions, rules.matures]);
  const span = { since: now - (rules.expiresAfterMs ?? Number.POSITIVE_INFINITY), until };
  const before = kept.get(index)?.rules === name ? kept.get(index) : undefined;
  const known = before?.blocks ?? [];
  const changed = new Set(
    index.replacements.slice(before?.replacements ?? index.replacedRows).map((position) => placeOf(known, position)),
  );
  const isSteady =
    before?.span.since === span.since &&
    before.span.until === until &&
    now >= before.steady[0] &&
    now < before.steady[1];
  const blocks = isSteady ? known.slice(0, before.closed) : [];
  const steady: Kept['steady'] = isSteady ? [...before.steady] : [Number.NEGATIVE_INFINITY, Number.POSITIVE_INFINITY];
  for (const place of changed) if (blocks[place]) blocks[place] = counted({ ...blocks[place], span }, index.replaced);
  let offset = (blocks.at(-1)?.offset ?? 0) + (blocks.at(-1)?.block.size ?? 0);
  for (let i = blocks.length; i < most; i++) {
    const [block, last] = [index.blocks[i]!, known[i]];
    const holds = last?.block === block && last.outcomes.holdsAt(until, now);
    const stands =
      holds &&
      !changed.has(i) &&
      !isCrossed(block, last.span.since, span.since) &&
      !isCrossed(block, last.span.until, until);
    const outcomes = holds ? last.outcomes : new BlockOutcomes(block, rules, until, now);
    blocks.push(stands ? last : counted({ block, offset, outcomes, span }, index.replaced));
    steady[0] = Math.max(steady[0], outcomes.lasts.now[0]);
    steady[1] = Math.min(steady[1], outcomes.lasts.now[1]);
    offset += block.size;
  }
  kept.set(index, {
    rules: name,
    replacements: index.replacedRows,
    blocks,
    span,
    closed: Math.min(blocks.length, index.closedBlocks),
    steady,
  });
  return blocks;
}

/** Counts an index that is new to this process a slice at a time, so that its first search does not hold the event loop. */
export async function prepareCensus(
  index: PartitionIndex,
  rules: OutcomeRules,
  until: number,
  now: number,
): Promise<void> {
  const next = (): number => (kept.get(index)?.blocks.length ?? 0) + BLOCKS_AT_ONCE;
  for (let most = next(); most < index.blocks.length; most = Math.max(next(), most + BLOCKS_AT_ONCE)) {
    censusOf(index, rules, until, now, most);
    await new Promise(setImmediate);
  }
}

function placeOf(blocks: readonly Counted[], position: number): number {
  let [low, high] = [0, blocks.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (blocks[middle]!.offset <= position) low = middle;
    else high = middle;
  }
  return low;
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
    undeclared: new Map(),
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
    const bits =
      Math.imul(block.keys[row * 4]! ^ block.fingerprints[row * 4]! ^ outcomes.labels[row]!, 0x9e3779b1) >>> 16;
    for (let i = 0; i < SKETCH_SUMS; i++) sketch[i]! += ((bits >> i) & 1) * 2 - 1;
  }
  for (const row of outcomes.undeclared)
    if (replaced[offset + row] === 0 && isInSpan(counts, row)) counts.undeclared.set(outcomes.labelAt(row), row);
  return counts;
}

function isInSpan({ block, span }: Counted, row: number): boolean {
  return block.at[row]! >= span.since && block.at[row]! <= span.until;
}

/** Adds one row to the counts, or with a sign of -1 takes it out. False where it lies outside the span. */
export function count(counts: Counts, part: Counted, row: number, sign: 1 | -1): boolean {
  if (!isInSpan(part, row)) return false;
  const { block, outcomes } = part;
  const label = outcomes.labels[row]!;
  if (label <= UNLABELLED) {
    counts.judged += sign * label;
    if (outcomes.kinds[row] === KIND.accepted || outcomes.kinds[row] === KIND.unknown) counts.open += sign;
    return true;
  }
  const sums = endedAs(counts, label);
  sums.cases += sign;
  sums.young += sign * outcomes.young[row]!;
  sums.presumed += sign * outcomes.presumed[row]!;
  sums.state = (sums.state + sign * (block.keys[row * 4]! ^ block.fingerprints[row * 4]!)) | 0;
  return true;
}

/** The counts of all the blocks together. */
export function sumOf(census: readonly Counted[][]): Counts & Pick<Counted, 'sketch'> {
  return added(census.flatMap(inGroups));
}

const groups = new WeakMap<Counted, { members: Counted[]; sum: ReturnType<typeof sumOf> }>();

/** A group's sum is kept for as long as it has the same members. */
function inGroups(blocks: Counted[]): ReturnType<typeof sumOf>[] {
  const whole = blocks.length - (blocks.length % BLOCKS_AT_ONCE);
  const sums = Array.from({ length: whole / BLOCKS_AT_ONCE }, (_, i) => {
    const members = blocks.slice(i * BLOCKS_AT_ONCE, (i + 1) * BLOCKS_AT_ONCE);
    if (!groups.get(members[0]!)?.members.every((each, place) => each === members[place]))
      groups.set(members[0]!, { members, sum: added(members) });
    return groups.get(members[0]!)!.sum;
  });
  return [...sums, ...blocks.slice(whole)];
}

function added(parts: readonly ReturnType<typeof sumOf>[]): ReturnType<typeof sumOf> {
  const counts = { ended: new Map<number, Ended>(), open: 0, judged: 0, sketch: new Int32Array(SKETCH_SUMS) };
  for (const { ended, open, judged, sketch } of parts) {
    if (ended.size > 0) for (let i = 0; i < SKETCH_SUMS; i++) counts.sketch[i]! += sketch[i]!;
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
