import { rowEnding } from '../../../core/domain/ending.js';
import { type CheckedScope, memoriesTag, ownersOf, partitionOf } from '../../../core/domain/scope.js';
import type { CaseFilter, CaseRow } from '../../../core/ports/cases.js';
import { comparableValue, oneRowPerCase } from '../../../core/records/case-row.js';
import type { Category, Runtime } from '../../../core/runtime.js';
import { DAY_MS } from '../../../core/time.js';
import { SUBJECT } from '../../../evidence/links/rings.js';
import { type LinkValue, linkFacts, linkValues } from '../../../evidence/links/values.js';

export const RING_LIMITS = {
  /** A value's newest rows that are read. One with more is busy. */
  rows: 100,
  /** So is one that was seen with more values of one other link. */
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
export interface Member extends LinkValue {
  stop?: Stop;
}

export interface Found {
  /** By `memberKey`, nearest to the start first. */
  members: Map<string, Member>;
  /** Every run of the ring's cases. */
  rows: CaseRow[];
}

export function memberKey({ fact, value }: LinkValue): string {
  return JSON.stringify([fact, comparableValue(value)]);
}

/** Follows shared values from case to case. It reads shared cases only, so no private memory joins a ring. */
export class RingSearch {
  readonly shared: CaseFilter;
  readonly now: number;
  private readonly read = new Map<string, CaseRow[]>();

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
  membersOf({ facts, subjects }: CaseRow): LinkValue[] {
    const links = linkValues(this.category, facts);
    const named = ownersOf({ tenantId: this.scope.tenantId, subjectId: links.map(({ value }) => value) });
    return [...links, ...subjects.filter((each) => !named.includes(each)).map((value) => ({ fact: SUBJECT, value }))];
  }

  filterFor({ fact, value }: LinkValue): CaseFilter {
    return {
      ...this.shared,
      ...(fact === SUBJECT ? { subjects: [value] } : { fact: { name: fact, values: [value] } }),
    };
  }

  newest(filter: CaseFilter, limit: number): Promise<CaseRow[]> {
    return this.runtime.store.cases({ ...filter, order: 'newest', limit, withFacts: linkFacts(this.category) });
  }

  /** One row more than the limit shows that there are more. */
  async rowsOf(link: LinkValue): Promise<CaseRow[]> {
    const rows = this.read.get(memberKey(link)) ?? (await this.newest(this.filterFor(link), RING_LIMITS.rows + 1));
    this.read.set(memberKey(link), rows);
    return rows;
  }

  /** Breadth first, so that what a limit leaves out is what lies furthest from the start. */
  async around(start: readonly LinkValue[]): Promise<Found> {
    const members = new Map<string, Member>(start.map((link) => [memberKey(link), { ...link, stop: 'unread' }]));
    const rows = new Map<string, CaseRow>();
    const cases = new Set<string>();
    for (let done = 0; done < members.size && cases.size < RING_LIMITS.cases; ) {
      let left = RING_LIMITS.lookUps - this.read.size;
      const step = [...members.values()].slice(done).filter((each) => this.read.has(memberKey(each)) || left-- > 0);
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
            if (!members.has(memberKey(link))) members.set(memberKey(link), { ...link, stop: 'unread' });
        }
      }
    }
    return { members, rows: [...rows.values()] };
  }

  /** Whether sharing this value says little, as of a shop's terminal or an office's address. */
  private isBusy(rows: readonly CaseRow[]): boolean {
    const cases = oneRowPerCase(rows);
    const bad = cases.filter((row) => rowEnding(this.category, row, { now: this.now })?.adverse).length;
    if (bad >= RING_LIMITS.badShare * cases.length) return false;
    const others = new Map(rows.flatMap((row) => this.membersOf(row)).map((link) => [memberKey(link), link]));
    return rows.length > RING_LIMITS.rows || Math.max(...countByFact(others.values()).values()) > RING_LIMITS.spread;
  }
}

export function countByFact(members: Iterable<LinkValue>): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { fact } of members) counts.set(fact, (counts.get(fact) ?? 0) + 1);
  return counts;
}
