import { vocabulary } from '../../core/domain/vocabulary.js';
import type { CaseFilter, StoredCaseRow } from '../../core/ports/cases.js';
import { isRemote } from '../../core/ports/forwarding.js';
import { caseKey } from '../../core/records/case-row.js';
import { byTime } from '../../core/records/pages.js';
import { type EarlierCases, earlierCases } from '../earlier-cases.js';
import type { Inquiry } from '../source.js';
import { type Counted, countCases, countOutcomes, maturedFilters, maturesBadly } from './busy.js';
import {
  CLOCK_SKEW_MS,
  type EarlierCase,
  earlierCase,
  isElsewhere,
  LATEST,
  LATEST_KNOWN,
  type LinkedValues,
  type LinkFigures,
  type LinkTotals,
  mergeRuns,
  ringMember,
  ringsAround,
  SUBJECT,
  summarise,
  WINDOW_NAMES,
  WINDOWS,
} from './figures.js';
import { runsUnderWay } from './under-way.js';
import { type LinkValue, linkFacts, linkValues } from './values.js';

/**
 * So many of a value's `newest` rows are read, and the database counts those of a busier one. A `ring`'s bad cases are
 * paged from that size up. A remote store bills for each count, and for each row that is outside its pages.
 */
export const ROWS = { local: { newest: 100, ring: 32 }, remote: { newest: 500, ring: 4 } };
const MOST_ROWS = 500;

export type Linked = LinkFigures & LinkValue;

/** A value with too many rows to read. */
interface Busy {
  /** Its newest rows, with those older ones that its figures depend on. */
  rows: StoredCaseRow[];
  totals: Counted & LinkTotals;
}

const histories = new WeakMap<Inquiry, Promise<Linked[]>>();

/** The history of the values that a case names, read once for all sources. It throws rather than answer from part of it. */
export function readLinks(inquiry: Inquiry): Promise<Linked[]> {
  const read = (link: LinkValue): Promise<Linked> => new LinkHistory(inquiry).of(link);
  const history = histories.get(inquiry) ?? Promise.all(linkValues(inquiry.category, inquiry.query.facts).map(read));
  histories.set(inquiry, history);
  return history;
}

class LinkHistory {
  /** The time from which velocity is counted back. */
  private readonly now: number;
  private readonly earlier: EarlierCases;
  private readonly rows: typeof ROWS.local;
  /** A case is not among its own earlier cases, and nor is a retry's first attempt. */
  private readonly ownKeys: string[];

  constructor(private readonly inquiry: Inquiry) {
    const { runtime, query } = inquiry;
    this.rows = isRemote(runtime.store) ? ROWS.remote : ROWS.local;
    this.earlier = earlierCases(inquiry);
    this.now = query.at ?? this.earlier.clock.now;
    const cases = [query.caseId, query.blindTo].map((caseId) => caseId && caseKey(query, caseId));
    this.ownKeys = [...cases, query.except].filter((key) => key !== undefined);
  }

  async of(link: LinkValue, limit = this.rows.newest): Promise<Linked> {
    const filters = this.earlier.filters.map((each) => ({ ...each, fact: { name: link.fact, values: [link.value] } }));
    // In this order, a run that ends in between is seen twice, and never missed.
    const underWay = await this.underWay(link);
    const pages = await Promise.all(filters.map((filter) => this.newest(filter, limit)));
    const newest = pages.flat();
    const busy = pages.some(({ length }) => length === limit) && (await this.readBusy(filters, newest, limit));
    if (busy && limit < MOST_ROWS && this.needsMoreRows(newest, busy.totals)) return this.of(link, MOST_ROWS);
    const rows = busy ? busy.rows : newest;
    const cases = this.asCases(
      rows.filter((row) => this.isAnother(row)),
      underWay.filter(({ caseKey }) => !rows.some((row) => row.caseKey === caseKey)),
    );
    const figures = summarise(cases, { now: this.now }, this.inquiry.category.amountFact);
    if (busy) addDifference(figures, busy.totals, summarise(this.asCases(rows), { now: this.now }));
    const others = ringsAround(this.inquiry.category, link.fact, cases).map(async (ring) => ({
      fact: ring.fact,
      count: ring.members.length,
      adverseElsewhere: await this.adverseElsewhere(ring, link),
    }));
    return { ...link, ...figures, others: await Promise.all(others) };
  }

  private async underWay(link: LinkValue): Promise<EarlierCase[]> {
    const { runtime, query, announcement } = this.inquiry;
    const [{ partitions = [], until = Number.POSITIVE_INFINITY } = {}] = this.earlier.filters;
    return (await runsUnderWay(runtime, query, link, announcement))
      .filter((run) => partitions.includes(run.partition) && run.at <= until && this.isAnother(run))
      .map((run) => ({ ...run, knownAt: Number.POSITIVE_INFINITY, adverse: false, labelled: false }));
  }

  /** Where cases were run several times, a page holds fewer of them, and a count sees only one run of each. */
  private needsMoreRows(newest: readonly StoredCaseRow[], { rows, total }: Counted): boolean {
    if (rows === total) return false;
    return rows <= MOST_ROWS || this.asCases(newest.filter((row) => this.isAnother(row))).length < LATEST;
  }

  private async readBusy(filters: CaseFilter[], newest: StoredCaseRow[], pageSize: number): Promise<Busy> {
    const { runtime, category } = this.inquiry;
    const { now } = this.earlier.clock;
    const dated = { ...(filters[0] as CaseFilter), undated: false };
    const held = summarise(this.asCases(newest), { now: this.now });
    const totals = { rows: 0, total: 0, known: 0, adverse: 0, velocity: held.velocity };
    const rows = [...newest];
    const read = async (filter: CaseFilter, limit: number): Promise<unknown> =>
      rows.push(...(await this.newest(filter, limit)));
    await Promise.all([
      ...filters.map(async (filter) => {
        const counts = await countOutcomes(runtime.store, category, filter, now);
        for (const name of ['rows', 'total', 'known', 'adverse'] as const) totals[name] += counts[name];
      }),
      ...WINDOW_NAMES.map(async (window) => {
        const since = Math.max(this.now - WINDOWS[window], dated.since ?? Number.NEGATIVE_INFINITY);
        if (newest.some(({ at, undated }) => at < since && !undated)) return;
        const until = Math.min(this.now + CLOCK_SKEW_MS, dated.until ?? Number.POSITIVE_INFINITY);
        totals.velocity[window] = await countCases(runtime.store, { ...dated, since, until });
      }),
      ...filters.map((filter) => this.ownKeys.length > 0 && read({ ...filter, caseKeys: this.ownKeys }, MOST_ROWS)),
      // An import with no dates is newest by its own date alone.
      filters.length === 1 && newest.some(({ undated }) => undated) && read(dated, pageSize),
    ]);
    if (totals.adverse === 0) return { rows, totals };
    const { adverse, good } = vocabulary(category).labels;
    const ended = [{ ...dated, labels: [...adverse, ...good] }, ...maturedFilters(category, dated, now)];
    const readEnded = (limit: number): Promise<unknown> => Promise.all(ended.map((filter) => read(filter, limit)));
    await Promise.all([
      held.lastAdverseAt === undefined && read({ ...dated, labels: [...adverse] }, 1),
      held.known < LATEST_KNOWN && readEnded(LATEST_KNOWN / 2),
    ]);
    // The rest are needed only for a streak that is still unbroken, or where cases have several rows.
    const { known, streak } = summarise(this.asCases(rows), { now: this.now });
    if (known < LATEST_KNOWN && (known < LATEST_KNOWN / 2 || streak >= LATEST_KNOWN / 2)) await readEnded(LATEST_KNOWN);
    return { rows, totals };
  }

  /** How many of a ring's members ended badly on a case without the link's value. */
  private async adverseElsewhere({ fact, members }: LinkedValues, link: LinkValue): Promise<number> {
    const { category } = this.inquiry;
    const labels = [...vocabulary(category).labels.adverse, ...(maturesBadly(category) ? [null] : [])];
    const clean = new Set(members);
    for (const filter of labels.length > 0 ? this.earlier.filters : []) {
      let after: StoredCaseRow | undefined;
      // One row settles a member, so the pages start small and leave the settled ones out.
      for (let limit = this.rows.ring; clean.size > 0; limit = Math.min(2 * limit, MOST_ROWS)) {
        const among = fact === SUBJECT ? { subjects: [...clean] } : { fact: { name: fact, values: [...clean] } };
        const rows = await this.newest({ ...filter, ...among, labels }, limit, after);
        for (const row of rows.filter((each) => this.isAnother(each))) {
          const other = earlierCase(category, row, this.earlier.clock);
          if (other.adverse && isElsewhere(other, link)) clean.delete(ringMember(other, fact) ?? '');
        }
        if (rows.length < limit) break;
        after = rows.at(-1);
      }
    }
    return members.length - clean.size;
  }

  private newest(filter: CaseFilter, limit: number, last?: StoredCaseRow): Promise<StoredCaseRow[]> {
    const { runtime, category } = this.inquiry;
    const after = last && { at: last.at, revision: last.revision };
    return runtime.store.cases({ ...filter, order: 'newest', limit, after, withFacts: linkFacts(category) });
  }

  private isAnother({ key, caseKey }: Pick<StoredCaseRow, 'key' | 'caseKey'>): boolean {
    return !this.ownKeys.includes(caseKey) && !this.ownKeys.includes(key);
  }

  /** Oldest first, each case once. */
  private asCases(rows: readonly StoredCaseRow[], underWay: readonly EarlierCase[] = []): EarlierCase[] {
    const runs = rows.toSorted(byTime).map((row) => earlierCase(this.inquiry.category, row, this.earlier.clock));
    const cases = new Map<string, EarlierCase>();
    for (const run of [...runs, ...underWay]) {
      const before = cases.get(run.caseKey);
      cases.set(run.caseKey, before ? mergeRuns(before, run) : run);
    }
    return [...cases.values()].sort((a, b) => Number(a.at > b.at) - Number(a.at < b.at));
  }
}

/** Adds the cases that the database counted and that were not read. */
function addDifference(figures: LinkTotals, counted: LinkTotals, read: LinkTotals): void {
  for (const name of ['total', 'known', 'adverse'] as const) figures[name] += Math.max(0, counted[name] - read[name]);
  for (const window of WINDOW_NAMES)
    figures.velocity[window] += Math.max(0, counted.velocity[window] - read.velocity[window]);
}
