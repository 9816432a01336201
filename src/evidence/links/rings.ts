import type { BlockOutcomes } from '../../memory/search/block-outcomes.js';
import { type LinkHistory, labelsOf, type Moment, othersOf, type Past } from './history.js';
import { columnsOf, type Page } from './pages.js';

/** How many different values of another fact a link's latest cases had, and how many of those ended badly elsewhere. */
export interface Ring {
  fact: string;
  count: number;
  adverseElsewhere: number;
}

/** The adverse rows of some pages, by their value of one fact. `place` is a page's among those. */
type ByIdentity = Map<number, { place: number; row: number }[]>;

type Remembered = Map<string, { members: BlockOutcomes[]; adverse: ByIdentity }>;

interface Group {
  first: number;
  adverse: ByIdentity;
}

const PAGES_IN_A_GROUP = 32;
/** By a group's first page. It stands for as long as the group has the same pages. */
const kept = new WeakMap<BlockOutcomes, Remembered>();

/** Finds who else is behind a link. With `many`, it is made for many cases, and sorts all adverse ones as one group. */
export class Rings {
  private readonly groups = new Map<string, Group[]>();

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
      const groups = this.groupsBy(other);
      const isElsewhere = (page: Page, row: number): boolean =>
        history.isEarlier(page, row, moment) &&
        history.endingOf(page, row, moment) === 2 &&
        !own.some((label) => page.block.has(row, label));
      const tainted = [...members].filter((identity) =>
        groups.some(({ first, adverse }) =>
          adverse.get(identity)?.some(({ place, row }) => isElsewhere(history.pages[first + place]!, row)),
        ),
      );
      return { fact: other, count: members.size, adverseElsewhere: tainted.length };
    });
  }

  /** Does in steps the sorting that the first `of` would do at once. */
  *prepare(): Generator<void> {
    const { rules } = this.history;
    for (const fact of new Set(rules.links.flatMap((link) => othersOf(rules, link)))) yield* this.grouping(fact);
  }

  private groupsBy(fact: string): Group[] {
    if (!this.groups.has(fact)) Array.from(this.grouping(fact));
    return this.groups.get(fact)!;
  }

  /** The last pages, which change with every write, are each a group of their own. */
  private *grouping(fact: string): Generator<void> {
    const { pages } = this.history;
    const groups: Group[] = this.many ? [{ first: 0, adverse: yield* this.adverseBy(fact, pages) }] : [];
    for (let first = 0, size = 0; !this.many && first < pages.length; first += size) {
      size = first + 2 * PAGES_IN_A_GROUP <= pages.length ? PAGES_IN_A_GROUP : 1;
      groups.push({ first, adverse: yield* this.remembered(fact, pages.slice(first, first + size)) });
    }
    this.groups.set(fact, groups);
  }

  private *remembered(fact: string, pages: readonly Page[]): Generator<void, ByIdentity> {
    const [members, name] = [pages.map(({ outcomes }) => outcomes), `${fact} ${this.history.rules.bad}`];
    const byFact: Remembered = kept.get(members[0]!) ?? new Map();
    kept.set(members[0]!, byFact);
    const known = byFact.get(name);
    if (known?.members.length === members.length && members.every((each, i) => each === known.members[i]))
      return known.adverse;
    const adverse = yield* this.adverseBy(fact, pages);
    byFact.set(name, { members, adverse });
    return adverse;
  }

  private *adverseBy(fact: string, pages: readonly Page[]): Generator<void, ByIdentity> {
    const { rules } = this.history;
    const found: ByIdentity = new Map();
    for (const [place, { block, outcomes }] of pages.entries()) {
      for (const label of rules.bad) {
        for (let row = outcomes.labels.indexOf(label); row >= 0; row = outcomes.labels.indexOf(label, row + 1)) {
          const identity = columnsOf(block, rules).identities.get(fact)![row]!;
          if (!found.has(identity)) found.set(identity, []);
          found.get(identity)!.push({ place, row });
        }
      }
      if (place % PAGES_IN_A_GROUP === PAGES_IN_A_GROUP - 1) yield;
    }
    return found;
  }
}
