import { group } from 'd3-array';
import { rowEnding } from '../../../core/domain/ending.js';
import { type CheckedScope, memoriesTag, ownersOf, partitionOf } from '../../../core/domain/scope.js';
import { decisionMeaning } from '../../../core/domain/vocabulary.js';
import type { CaseFilter, StoredCaseRow } from '../../../core/ports/cases.js';
import { comparableValue, finalRows, oneRowPerCase } from '../../../core/records/case-row.js';
import { byTime } from '../../../core/records/pages.js';
import type { Category, Runtime } from '../../../core/runtime.js';
import { DAY_MS } from '../../../core/time.js';
import { SUBJECT } from '../../../evidence/links/figures.js';
import { getAmount, type LinkValue, linkFacts, linkValues } from '../../../evidence/links/values.js';

export const RING_LIMITS = {
  /** The most rows read for a value. One with more is "busy". */
  rows: 100,
  /** A value seen with more than this many values of one other link is busy too. */
  spread: 20,
  /** A busy value is followed all the same where this share of its cases ended badly. */
  badShare: 0.25,
  cases: 200,
  /** Look-ups in the store, for all the rings of one search. */
  lookUps: 80,
};

/** `busy`: its cases were left out. `cut`: only its newest are in. `unread`: the search ended before it. */
export type Stop = 'busy' | 'cut' | 'unread';

/** A card, a device or a customer. A subject's `value` is its digest. */
export interface RingMember extends LinkValue {
  key: string;
  stop?: Stop;
}

/** `open` was accepted or waits for a person, and has not ended. `refused` was turned down, however it ended. */
export type RingCaseStatus = 'bad' | 'open' | 'good' | 'refused';

export interface RingCase {
  /** The case's representative row. */
  row: StoredCaseRow;
  /** The final decision. */
  decision?: string;
  label?: string;
  adverse: boolean;
  standing: RingCaseStatus;
  amount?: number;
  /** The keys of the ring members that it names. */
  members: string[];
}

export interface Ring {
  /** Newest first. */
  cases: RingCase[];
  /** Nearest to the start first. */
  members: RingMember[];
  /** How many different values it has of each link, without the busy ones. */
  sizes: Map<string, number>;
  adverse: number;
  /** Absent where no case has an amount. */
  amounts?: Record<RingCaseStatus | 'total', number> & { casesWithout: number };
  /** False where a limit ended the search, so that every figure is a lower bound. */
  isWhole: boolean;
}

export function asMember({ fact, value }: LinkValue): RingMember {
  return { fact, value, key: JSON.stringify([fact, comparableValue(value)]) };
}

/** Follows shared values from case to case. It reads shared cases only, so no private memory joins a ring. */
export class RingSearch {
  readonly shared: CaseFilter;
  readonly now: number;
  private readonly read = new Map<string, StoredCaseRow[]>();

  constructor(
    private readonly runtime: Runtime,
    private readonly scope: CheckedScope,
    readonly category: Category,
  ) {
    const { expireAfterDays } = category;
    this.now = runtime.now();
    this.shared = {
      category: memoriesTag(scope.tenantId, scope.category),
      partitions: [partitionOf({ tenantId: scope.tenantId, category: scope.category })],
      since: expireAfterDays && this.now - expireAfterDays * DAY_MS,
    };
  }

  get isSpent(): boolean {
    return this.read.size >= RING_LIMITS.lookUps;
  }

  /** The things that a case names. Its subject is one, unless a link has that id already. */
  membersOf({ facts, subjects }: StoredCaseRow): RingMember[] {
    const links = linkValues(this.category, facts);
    const named = ownersOf({ tenantId: this.scope.tenantId, subjectId: links.map(({ value }) => value) });
    const people = subjects.filter((each) => !named.includes(each)).map((value) => ({ fact: SUBJECT, value }));
    return [...links, ...people].map(asMember);
  }

  filterFor({ fact, value }: LinkValue): CaseFilter {
    return {
      ...this.shared,
      ...(fact === SUBJECT ? { subjects: [value] } : { fact: { name: fact, values: [value] } }),
    };
  }

  newest(filter: CaseFilter, limit: number): Promise<StoredCaseRow[]> {
    return this.runtime.store.cases({ ...filter, order: 'newest', limit, withFacts: linkFacts(this.category) });
  }

  /** One row more than the limit shows that there are more. */
  async rowsOf(link: RingMember): Promise<StoredCaseRow[]> {
    const rows = this.read.get(link.key) ?? (await this.newest(this.filterFor(link), RING_LIMITS.rows + 1));
    this.read.set(link.key, rows);
    return rows;
  }

  /** Breadth first, so that what a limit leaves out is what lies furthest from the start. */
  async around(start: readonly RingMember[]): Promise<Ring> {
    const members = new Map(start.map((member): [string, RingMember] => [member.key, { ...member, stop: 'unread' }]));
    const rows = new Map<string, StoredCaseRow>();
    const cases = new Set<string>();
    for (let done = 0; done < members.size && cases.size < RING_LIMITS.cases; ) {
      let left = RING_LIMITS.lookUps - this.read.size;
      const step = [...members.values()].slice(done).filter((each) => this.read.has(each.key) || left-- > 0);
      done = members.size;
      const pages = await Promise.all(step.map(async (member) => ({ member, own: await this.rowsOf(member) })));
      for (const { member, own } of pages) {
        if (this.isBusy(own)) member.stop = 'busy';
        const joined = new Set([...cases, ...own.map(({ caseKey }) => caseKey)]);
        if (member.stop === 'busy' || joined.size > RING_LIMITS.cases) continue;
        member.stop = own.length > RING_LIMITS.rows ? 'cut' : undefined;
        for (const row of own) {
          rows.set(row.key, row);
          cases.add(row.caseKey);
          for (const link of this.membersOf(row))
            if (!members.has(link.key)) members.set(link.key, { ...link, stop: 'unread' });
        }
      }
    }
    return summed([...members.values()], this.cases([...rows.values()]));
  }

  /** Each case once, however many runs it had. */
  cases(rows: readonly StoredCaseRow[]): RingCase[] {
    const { category, now } = this;
    const finals = new Map([...finalRows(rows)].map((row) => [row.caseKey, row]));
    return oneRowPerCase(rows.toSorted(byTime).reverse()).map((row) => {
      const { decision, facts } = finals.get(row.caseKey) ?? row;
      const runs = rows.filter(({ caseKey }) => caseKey === row.caseKey);
      const ending = rowEnding(category, row, { now });
      const isRefused = decision !== undefined && decisionMeaning(category, decision) === 'adverse';
      const ended = ending?.adverse ? 'bad' : 'good';
      return {
        row,
        decision,
        label: ending?.label ?? row.outcomes.at(-1)?.label,
        adverse: ending?.adverse ?? false,
        standing: isRefused ? 'refused' : ending ? ended : 'open',
        amount: [facts, row.facts].map((each) => getAmount(each, category.amountFact)).find(Number.isFinite),
        members: [...new Set(runs.flatMap((run) => this.membersOf(run)).map(({ key }) => key))],
      };
    });
  }

  /** Whether sharing this value says little, as of a shop's terminal or an office's address. */
  private isBusy(rows: readonly StoredCaseRow[]): boolean {
    const cases = oneRowPerCase(rows);
    const bad = cases.filter((row) => rowEnding(this.category, row, { now: this.now })?.adverse).length;
    if (bad >= RING_LIMITS.badShare * cases.length) return false;
    const others = new Map(rows.flatMap((row) => this.membersOf(row)).map((link) => [link.key, link]));
    return rows.length > RING_LIMITS.rows || Math.max(...countByFact(others.values()).values()) > RING_LIMITS.spread;
  }
}

function countByFact(members: Iterable<LinkValue>): Map<string, number> {
  const byFact = group(members, ({ fact }) => fact);
  return new Map([...byFact].map(([fact, own]) => [fact, own.length]));
}

function summed(members: RingMember[], cases: RingCase[]): Ring {
  const amounts = { total: 0, bad: 0, open: 0, good: 0, refused: 0, casesWithout: 0 };
  for (const { standing, amount } of cases) {
    amounts.total += amount ?? 0;
    amounts[standing] += amount ?? 0;
    amounts.casesWithout += Number(amount === undefined);
  }
  return {
    cases,
    members,
    sizes: countByFact(members.filter(({ stop }) => stop !== 'busy')),
    adverse: cases.filter(({ adverse }) => adverse).length,
    amounts: amounts.casesWithout < cases.length ? amounts : undefined,
    isWhole: members.every(({ stop }) => stop === undefined || stop === 'busy'),
  };
}
