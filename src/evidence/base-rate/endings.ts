import type { Reading } from '../../core/ports/search.js';
import { KIND } from '../../memory/search/block-outcomes.js';
import type { Ranking, Reader } from '../../memory/search/rank.js';
import { kindsIn } from '../../memory/search/rank.js';
import { keyOf } from '../../memory/search/shortlist.js';
import { Seen } from '../links/seen.js';

/** How many of the closest cases a base rate is drawn from. */
const CASES = 25;
/** Labels past this many are counted and not named. */
export const MOST_LABELS = 4;

/** How the closest cases with a known outcome ended. */
export interface BaseRate {
  cases: number;
  /** By label, in lower case. */
  outcomes: Record<string, number>;
  /** How many ended in one of the category's `adverseOutcomes`; absent where it names none. */
  adverse?: number;
  /** Cases that are as close and have no outcome, so that the rate says nothing of them. */
  declined: number;
  open: number;
}

/** A base rate as the index knows it: by the hashes of its labels. */
export interface Endings extends Reading {
  /** The commonest first. `example` is the key of a record that has the label. */
  endings: { label: number; cases: number; example: string }[];
  declined: number;
  open: number;
  /** Of all the scope's cases: how many have each label, and how many went through and have none. */
  scope: { ended: ReadonlyMap<number, number>; open: number };
}

const seen = new Seen();

/** The scope's rows by label, less the repeats of a case among those that were ranked. An adverse row is the one kept. */
function casesByLabel({ corpus, inScope, outcomes: { byLabel, rated, labels } }: Ranking): Map<number, number> {
  const cases = new Map(byLabel);
  seen.reset(corpus.size);
  for (const ending of [2, 1]) {
    for (const { base, block } of corpus.parts) {
      for (let row = 0; row < block.size; row++) {
        const [id, position] = [block.caseId[row]!, base + row];
        if (id === 0 || rated[position] !== ending || inScope[position] === 0 || seen.raise(id, 1) === 0) continue;
        cases.set(labels[position]!, (cases.get(labels[position]!) ?? 1) - 1);
      }
    }
  }
  return cases;
}

export const endingsReader: Reader<Endings> = {
  neighbours: CASES,

  read(ranking: Ranking): Endings | undefined {
    const { neighbours, outcomes } = ranking;
    if (!neighbours) return undefined;
    const byLabel = new Map<number, Endings['endings'][number]>();
    for (const each of neighbours.closest()) {
      const label = outcomes.labels[each.position] ?? 0;
      const ending = byLabel.get(label) ?? { label, cases: 0, example: keyOf(each) };
      byLabel.set(label, { ...ending, cases: ending.cases + 1 });
    }
    const endings = [...byLabel.values()].sort((a, b) => b.cases - a.cases);
    const others = neighbours.others((part) => kindsIn(ranking, part));
    return {
      overAll: true,
      keys: endings.slice(0, MOST_LABELS).map(({ example }) => example),
      endings,
      declined: others[KIND.declined] ?? 0,
      open: (others[KIND.accepted] ?? 0) + (others[KIND.undecided] ?? 0) + (others[KIND.unknown] ?? 0),
      scope: { ended: casesByLabel(ranking), open: outcomes.open },
    };
  },
};
