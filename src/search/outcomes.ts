import { type OutcomeRules, UNLABELLED } from './block-outcomes.js';
import { addEnded, type Counted, type Counts, count } from './census.js';
import type { Corpus } from './index/corpus.js';

/** The outcomes that a query may see. The arrays are by position in its corpus. */
export interface Outcomes {
  /** The label that stood for each row, or 0. */
  labels: Uint32Array;
  /** 1 where a known row ended well, 2 where it ended adversely, and otherwise 0. */
  endings: Uint8Array;
  /** The labels that are bad news. */
  bad: readonly number[];
  /** The rest is of the whole scope. */
  byLabel: ReadonlyMap<number, number>;
  cases: number;
  adverse: number;
  open: number;
  judged: number;
  /** Changes whenever the rows that have ended, or their endings, do. */
  state: number;
  /** The cases whose unlabelled rows do not mature, since another row has a label. */
  endedCases?: Set<number>;
}

/** `census` has each block of each index of the corpus. `blindTo` is the hash of a case whose outcomes are left out. */
export function outcomesOf(
  corpus: Corpus,
  census: readonly Counted[][],
  { adverse: named = [], matures, blindTo }: OutcomeRules & { blindTo?: number },
): Outcomes {
  const counts: Counts = { ended: new Map(), open: 0, judged: 0 };
  for (const blocks of census) {
    for (const { ended, open, judged } of blocks) {
      for (const [label, { cases, state }] of ended) addEnded(counts, label, cases, state);
      counts.open += open;
      counts.judged += judged;
    }
  }
  if (counts.ended.size + counts.judged === 0) {
    const none = { bad: named, byLabel: new Map(), cases: 0, adverse: 0, open: counts.open, judged: 0, state: 0 };
    return { labels: corpus.zeros(Uint32Array), endings: corpus.zeros(Uint8Array), ...none };
  }

  const labels = corpus.integers();
  const parts = corpus.parts.map(({ base, partition, place }) => ({ base, ...census[partition]![place]! }));
  for (const { base, outcomes } of parts) labels.set(outcomes.labels, base);
  const hide = (part: (typeof parts)[number], row: number): void => {
    if (labels[part.base + row] !== 0) count(counts, part, row, -1);
    labels[part.base + row] = 0;
  };
  for (const part of parts) {
    const { base, block } = part;
    if (corpus.except >= base && corpus.except < base + block.size) hide(part, corpus.except - base);
    if (blindTo === undefined) continue;
    for (let row = block.caseId.indexOf(blindTo); row >= 0; row = block.caseId.indexOf(blindTo, row + 1))
      if (corpus.known[base + row] === 1) hide(part, row);
  }
  const endedCases = matures && toldOtherwise(corpus, parts, matures.label);
  for (const part of endedCases?.size ? parts : []) {
    const { base, block, outcomes } = part;
    for (let row = 0; row < block.size; row++)
      if (outcomes.presumed[row]! & corpus.known[base + row]! && endedCases?.has(block.caseId[row]!)) hide(part, row);
  }

  const present = [...counts.ended].filter(([, { cases }]) => cases > 0);
  // Where no label is named, one is set against the rest. With two labels it makes no difference which.
  const bad = named.length > 0 ? named : [present.reduce((lowest, [label]) => Math.min(lowest, label), 2 ** 32)];
  const totals = { cases: 0, adverse: 0, state: 0 };
  for (const [label, { cases, state }] of present) {
    totals.cases += cases;
    if (bad.includes(label)) totals.adverse += cases;
    totals.state = (totals.state + Math.imul(state, bad.includes(label) ? 5 : 3)) >>> 0;
  }
  const { open, judged } = counts;
  const byLabel = new Map(present.map(([label, { cases }]) => [label, cases]));
  return { labels, endings: endingsOf(corpus, labels, bad), bad, byLabel, ...totals, open, judged, endedCases };
}

/** The cases of which a row was told to have ended otherwise than no news would say. */
function toldOtherwise(
  { known }: Corpus,
  parts: readonly (Counted & { base: number })[],
  presumed: number,
): Set<number> {
  const cases = new Set<number>();
  for (const { base, block, outcomes } of parts) {
    for (const row of block.outcomes.row) {
      const label = outcomes.labels[row]!;
      if (label > UNLABELLED && label !== presumed && known[base + row] === 1) cases.add(block.caseId[row]!);
    }
  }
  cases.delete(0);
  return cases;
}

function endingsOf(corpus: Corpus, labels: Uint32Array, bad: readonly number[]): Uint8Array {
  const [endings, { known }, [first], several] = [corpus.flags(), corpus, bad, bad.length > 1];
  for (let position = 0; position < endings.length; position++) {
    const label = labels[position]!;
    if (label > UNLABELLED && known[position] === 1)
      endings[position] = label === first || (several && bad.includes(label)) ? 2 : 1;
  }
  return endings;
}
