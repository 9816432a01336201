import type { BlockOutcomes } from '../../search/block-outcomes.js';
import { type LinkHistory, labelsOf, type Moment, othersOf, type Past } from './history.js';
import { columnsOf, type Page } from './pages.js';

/** How many different values of another fact a link's latest cases had, and how many of those ended badly elsewhere. */
export interface Ring {
  fact: string;
  count: number;
  adverseElsewhere: number;
}

const adverseRows = new WeakMap<BlockOutcomes, { bad: string; rows: number[] }>();

function adverseIn({ outcomes }: Page, bad: readonly number[]): number[] {
  const known = adverseRows.get(outcomes);
  if (known?.bad === bad.join()) return known.rows;
  const rows = [...outcomes.labels.keys()].filter((row) => bad.includes(outcomes.labels[row]!));
  adverseRows.set(outcomes, { bad: bad.join(), rows });
  return rows;
}

type ByIdentity = Map<number, { page: Page; row: number }[]>;

/** Finds who else is behind a link. With `many`, it is made for many cases, and sorts all adverse ones once. */
export class Rings {
  private readonly sorted = new Map<string, ByIdentity>();

  constructor(
    private readonly history: LinkHistory,
    private readonly many = false,
  ) {}

  of(fact: string, value: string, { latest }: Past, moment: Moment): Ring[] {
    const { history } = this;
    const own = labelsOf(fact, value);
    return othersOf(history.rules, fact).flatMap((other, i) => {
      const members = new Set(latest.map(({ others }) => others[i]!).filter((identity) => !Number.isNaN(identity)));
      if (members.size === 0) return [];
      const adverse = this.sorted.get(other) ?? this.adverseBy(other, this.many ? undefined : members);
      if (this.many) this.sorted.set(other, adverse);
      const isElsewhere = ({ page, row }: { page: Page; row: number }): boolean =>
        history.isEarlier(page, row, moment) &&
        history.endingOf(page, row, moment) === 2 &&
        !own.some((label) => page.block.has(row, label));
      const tainted = [...members].filter((identity) => adverse.get(identity)?.some(isElsewhere));
      return { fact: other, count: members.size, adverseElsewhere: tainted.length };
    });
  }

  private adverseBy(fact: string, wanted?: ReadonlySet<number>): ByIdentity {
    const found: ByIdentity = new Map();
    for (const page of this.history.pages) {
      const rows = adverseIn(page, this.history.rules.bad);
      const identities = rows.length > 0 ? columnsOf(page.block, this.history.rules).identities.get(fact)! : [];
      for (const row of rows) {
        const identity = identities[row]!;
        if (wanted?.has(identity) === false) continue;
        if (!found.has(identity)) found.set(identity, []);
        found.get(identity)!.push({ page, row });
      }
    }
    return found;
  }
}
