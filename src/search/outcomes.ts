import type { Corpus } from './index/corpus.js';

/** The label of an outcome that says whether the decision was right, and not what happened. */
const UNLABELLED = 1;

export interface OutcomeRules {
  /** The labels that are bad news. */
  adverse?: number[];
  /** The hash of a case whose outcomes are left out. */
  blindTo?: number;
}

/** The outcomes that a query may see. */
export interface Outcomes {
  /** The label that stood for each row, or 0. */
  labels: Uint32Array;
  /** 1 where a known row ended well, 2 where it ended adversely, and otherwise 0. */
  endings: Uint8Array;
  cases: number;
  adverse: number;
  /** Changes whenever those rows or their endings do. */
  state: number;
}

export function outcomesOf(corpus: Corpus, { adverse: named = [], blindTo }: OutcomeRules): Outcomes {
  const parts = corpus.parts.filter(({ block }) => block.outcomes.at.length > 0);
  const none = { cases: 0, adverse: 0, state: 0 };
  if (parts.length === 0) return { labels: corpus.zeros(Uint32Array), endings: corpus.zeros(Uint8Array), ...none };
  const outcomes = { labels: corpus.integers(), endings: corpus.flags(), ...none };
  const { labels, endings } = outcomes;
  const { known, until } = corpus;
  let lowest = Number.POSITIVE_INFINITY;
  for (const { block, base } of parts) {
    const { at, row, label } = block.outcomes;
    for (let i = 0; i < at.length; i++) {
      const position = base + row[i]!;
      if (at[i]! > until || known[position] === 0 || block.caseId[row[i]!] === blindTo) continue;
      // A verdict with no label of its own leaves standing what is known to have happened.
      labels[position] = label[i] || labels[position] || UNLABELLED;
      if (label[i] !== 0 && label[i]! < lowest) lowest = label[i]!;
    }
  }
  // Where no label is named, one is set against the rest. With two labels it makes no difference which.
  const adverse = named.length > 0 ? named : [lowest];
  for (const { block, base } of parts) {
    const rows = block.outcomes.row;
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i]!;
      const label = labels[base + row]!;
      if (label <= UNLABELLED || endings[base + row] !== 0) continue;
      const ending = label === adverse[0] || (adverse.length > 1 && adverse.includes(label)) ? 2 : 1;
      endings[base + row] = ending;
      outcomes.cases++;
      outcomes.adverse += ending - 1;
      outcomes.state = (outcomes.state + Math.imul(block.keys[row * 4]! ^ block.signature[row]!, ending * 2 + 1)) >>> 0;
    }
  }
  return outcomes;
}
