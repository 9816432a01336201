import { KIND, type OutcomeRules, UNLABELLED } from './block-outcomes.js';
import { type Counted, count, sumOf } from './census.js';
import type { Corpus } from './index/corpus.js';

/** The outcomes that a query may see. The arrays are by position in its corpus. */
export interface Outcomes {
  /** The label that stood for each row, or 0. */
  labels: Uint32Array;
  /** 1 where a known row ended well, 2 where it ended adversely, and otherwise 0. */
  endings: Uint8Array;
  /** `endings` without the cases that would skew a rate: where good news is mostly presumed, young ones can only be bad. */
  rated: Uint8Array;
  /** The labels that are bad news. */
  bad: readonly number[];
  /** The rest is of the whole scope. `byLabel` counts the `rated` cases. */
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
  const counts = sumOf(census);
  if (counts.ended.size + counts.judged === 0) {
    const none = { bad: named, byLabel: new Map(), cases: 0, adverse: 0, open: counts.open, judged: 0, state: 0 };
    return {
      labels: corpus.zeros(Uint32Array),
      endings: corpus.zeros(Uint8Array),
      rated: corpus.zeros(Uint8Array),
      ...none,
    };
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
  const skips = present.reduce((sum, [, { presumed }]) => sum + presumed, 0) * 2 > totals.cases - totals.adverse;
  const byLabel = new Map(present.map(([label, { cases, young }]) => [label, skips ? cases - young : cases]));
  const endings = endingsOf(corpus, labels, bad);
  const rated = skips ? corpus.flags() : endings;
  for (const {
    base,
    outcomes: { young },
  } of skips ? parts : [])
    for (let row = 0; row < young.length; row++) if (young[row] === 0) rated[base + row] = endings[base + row]!;
  return { labels, endings, rated, bad, byLabel, ...totals, open, judged, endedCases };
}

/** The cases of which a row has another label than no news would give it, or was later not accepted. */
function toldOtherwise(
  { known }: Corpus,
  parts: readonly (Counted & { base: number })[],
  presumed: number,
): Set<number> {
  const cases = new Set<number>();
  for (const { base, block, outcomes } of parts) {
    for (const row of block.outcomes.row) {
      const label = outcomes.labelAt(row);
      if (label > UNLABELLED && label !== presumed && known[base + row] === 1) cases.add(block.caseId[row]!);
    }
  }
  const refusedAt = new Map<number, number>();
  for (const {
    base,
    block,
    outcomes: { kinds },
  } of parts) {
    for (let row = 0; row < block.size; row++) {
      if (kinds[row]! > KIND.accepted && known[base + row] === 1)
        refusedAt.set(block.caseId[row]!, Math.max(block.tick[row]!, refusedAt.get(block.caseId[row]!) ?? 0));
    }
  }
  for (const { base, block, outcomes } of refusedAt.size > 0 ? parts : []) {
    for (let row = 0; row < block.size; row++) {
      if (outcomes.presumed[row]! & known[base + row]! && block.tick[row]! < (refusedAt.get(block.caseId[row]!) ?? 0))
        cases.add(block.caseId[row]!);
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
