import type { Reading } from '../../core/ports/search.js';
import type { Ranking, Reader } from '../../search/rank.js';
import { keyOf } from '../../search/shortlist.js';
import { DECIDED } from '../../search/text/features.js';

/** How many of the closest cases a base rate is drawn from. */
const CASES = 25;
/** Labels past this many are counted and not named. */
export const MOST_LABELS = 4;

/** A base rate as the index knows it: by the hashes of its labels. */
export interface Endings extends Reading {
  /** The commonest first. `example` is the key of a record that has the label. */
  endings: { label: number; cases: number; example: string }[];
  declined: number;
  open: number;
}

/** `declining` are the labels of the decisions that leave no outcome. */
export function endingsReader(declining: number[]): Reader<Endings> {
  const read = ({ neighbours, outcomes }: Ranking): Endings | undefined => {
    if (!neighbours) return undefined;
    const byLabel = new Map<number, Endings['endings'][number]>();
    for (const each of neighbours.closest()) {
      const label = outcomes.labels[each.position] ?? 0;
      const ending = byLabel.get(label) ?? { label, cases: 0, example: keyOf(each) };
      byLabel.set(label, { ...ending, cases: ending.cases + 1 });
    }
    const endings = [...byLabel.values()].sort((a, b) => b.cases - a.cases);
    const [declined = 0, open = 0] = neighbours.unended(declining, [DECIDED]);
    return {
      overAll: true,
      keys: endings.slice(0, MOST_LABELS).map(({ example }) => example),
      endings,
      declined,
      open,
    };
  };
  return { neighbours: CASES, read };
}
