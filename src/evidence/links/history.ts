import { DAY_MS } from '../../core/time.js';
import { UNLABELLED } from '../../memory/search/block-outcomes.js';
import { featureOf, SUBJECT_COLUMN, storedLabels } from '../../memory/search/text/features.js';
import { type Columns, columnsOf, type Page } from './pages.js';
import { Seen } from './seen.js';

export const WINDOWS = { hour: DAY_MS / 24, day: DAY_MS, week: 7 * DAY_MS, month: 30 * DAY_MS };
/** The usual amount and a ring's members are read off this many of a value's latest cases. */
const LATEST = 40;
const LATEST_KNOWN = 20;

/** What counts as earlier. */
export interface Moment {
  /** The time from which windows are reckoned back. */
  now: number;
  /** Cases after `until`, or at it and from `tick` on, are later. So are outcomes after it. */
  until: number;
  tick: number;
  /** The case's own time, where that is before `until`. Dated cases after it are later, and outcomes still count. */
  caseAt?: number;
  /** The hash of the case itself, or 0. */
  caseId: number;
}

export interface Rules {
  links: readonly string[];
  amountFact?: string;
  /** The labels that are bad news. */
  bad: readonly number[];
  /** Older cases have expired. */
  since?: number;
}

/** An earlier case. Its `ending` is 0 while unknown, 1 if good and 2 if adverse. */
export interface Earlier {
  at: number;
  ending: number;
  amount: number;
  /** By `othersOf`: its `identityOf` that fact, or NaN. */
  others: number[];
}

/** The earlier cases of one value. */
export interface Past {
  total: number;
  cases: Record<keyof typeof WINDOWS, number>;
  known: number;
  adverse: number;
  firstAt: number;
  lastAdverseAt: number;
  /** Each newest first. */
  latest: Earlier[];
  latestKnown: Pick<Earlier, 'at' | 'ending'>[];
}

interface Postings {
  page: Page;
  rows: Uint16Array;
  columns: Columns;
}

const seen = new Seen();

/** The facts whose different values are counted for a link: the other links, or where it is alone, the subject. */
export function othersOf({ links }: Pick<Rules, 'links'>, fact: string): string[] {
  return links.length > 1 ? links.filter((link) => link !== fact) : [SUBJECT_COLUMN];
}

/** Reads the history of linked values off the index, as it stood at any moment. */
export class LinkHistory {
  private readonly postings = new Map<string, Postings[]>();

  constructor(
    readonly pages: readonly Page[],
    readonly rules: Rules,
  ) {}

  /** A case counts once, whatever its runs. */
  pastOf(fact: string, value: string, moment: Moment): Past {
    const cases = { hour: 0, day: 0, week: 0, month: 0 };
    const past: Past = {
      total: 0,
      cases,
      known: 0,
      adverse: 0,
      firstAt: Infinity,
      lastAdverseAt: -Infinity,
      latest: [],
      latestKnown: [],
    };
    const { latest, latestKnown } = past;
    const others = othersOf(this.rules, fact);
    const postings = this.postingsOf(fact, value);
    seen.reset(postings.reduce((sum, { rows }) => sum + rows.length, 0));
    for (const { page, rows, columns } of postings) {
      const { at: times, caseId } = page.block;
      if (page.block.totals.earliest > moment.until) continue;
      for (let i = rows.length - 1; i >= 0; i--) {
        const row = rows[i]!;
        if (!this.isEarlier(page, row, moment)) continue;
        const ending = this.endingOf(page, row, moment);
        const before = caseId[row] === 0 ? 0 : seen.raise(caseId[row]!, ending + 1);
        // An import's date says nothing of when a case happened.
        const at = columns.undated?.[row] === 1 ? -Infinity : times[row]!;
        if (before === 0) count(past, at, moment.now);
        if (before === 0 && isAmong(latest, at)) {
          const amount = columns.amounts ? Math.sinh(columns.amounts[row]!) : Number.NaN;
          keep(latest, { at, ending, amount, others: others.map((other) => columns.identities.get(other)![row]!) });
        }
        if (ending === 0 || before > ending) continue;
        if (before <= 1) past.known++;
        if (before <= 1 && isAmong(latestKnown, at, LATEST_KNOWN)) keep(latestKnown, { at, ending }, LATEST_KNOWN);
        if (ending !== 2) continue;
        past.adverse++;
        past.lastAdverseAt = Math.max(past.lastAdverseAt, at);
      }
    }
    return past;
  }

  /** Whether the latest `pastOf` counted this case. */
  hasCounted(caseId: string): boolean {
    return seen.raise(featureOf('case', caseId), 0) !== 0;
  }

  isEarlier({ block, gone }: Page, row: number, { until, tick, caseId, caseAt = until }: Moment): boolean {
    const at = block.at[row]!;
    if (at > caseAt && columnsOf(block, this.rules).undated?.[row] !== 1) return false;
    if (gone[row] === 1 || at < (this.rules.since ?? at) || (caseId !== 0 && block.caseId[row] === caseId))
      return false;
    return at < until || (at === until && block.tick[row]! < tick);
  }

  endingOf({ outcomes }: Page, row: number, { until }: Pick<Moment, 'until'>): number {
    const label = outcomes.labels[row]!;
    if (label <= UNLABELLED || outcomes.since[row]! > until) return 0;
    return this.rules.bad.includes(label) ? 2 : 1;
  }

  /** Newest block first. */
  private postingsOf(fact: string, value: string): Postings[] {
    const name = `${fact}\0${value}`;
    let found = this.postings.get(name);
    if (found) return found;
    const labels = labelsOf(fact, value);
    found = [];
    for (let i = this.pages.length - 1; i >= 0; i--) {
      const page = this.pages[i]!;
      for (const label of labels) {
        const rows = page.block.rowsWith(label);
        if (rows.length > 0) found.push({ page, rows, columns: columnsOf(page.block, this.rules) });
      }
    }
    this.postings.set(name, found);
    return found;
  }
}

/** A file's reader makes 4316 a number, where a program may pass "4316". */
export function labelsOf(fact: string, value: string): number[] {
  const isNumber = String(Number(value)) === value;
  const typed = isNumber ? Number(value) : { true: true, false: false }[value];
  const forms = [value.trim().toLowerCase(), ...(isNumber || typeof typed === 'boolean' ? [typed!] : [])];
  return forms.flatMap((form) => storedLabels(fact, form));
}

export function count(past: Pick<Past, 'total' | 'cases' | 'firstAt'>, at: number, now: number): void {
  const { cases } = past;
  const age = now - at;
  past.total++;
  if (at < past.firstAt) past.firstAt = at;
  // Another machine's clock may be a little ahead.
  if (age > WINDOWS.month || age < -WINDOWS.hour) return;
  cases.month++;
  if (age <= WINDOWS.week) cases.week++;
  if (age <= WINDOWS.day) cases.day++;
  if (age <= WINDOWS.hour) cases.hour++;
}

function isAmong(newest: readonly { at: number }[], at: number, most = LATEST): boolean {
  return newest.length < most || at > newest[most - 1]!.at;
}

/** Puts an item in its place among the newest. */
export function keep<T extends { at: number }>(newest: T[], item: T, most = LATEST): void {
  let place = newest.length;
  for (; place > 0 && newest[place - 1]!.at < item.at; place--) if (place < most) newest[place] = newest[place - 1]!;
  if (place < most) newest[place] = item;
}
