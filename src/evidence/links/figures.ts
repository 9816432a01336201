import type { Link } from '../../core/domain/assessment.js';
import type { CategoryOptions } from '../../core/domain/category.js';
import { type Clock, rowEnding } from '../../core/domain/ending.js';
import type { Facts } from '../../core/domain/memory.js';
import type { CaseRow } from '../../core/ports/cases.js';
import { outcomeAt } from '../../core/records/case-row.js';
import { DAY_MS } from '../../core/time.js';
import { amountIn } from './values.js';

/** The windows over which velocity is counted. */
export const WINDOWS = { hour: DAY_MS / 24, day: DAY_MS, week: 7 * DAY_MS, month: 30 * DAY_MS };
/** Another machine's clock may be this far ahead. */
export const CLOCK_SKEW_MS = WINDOWS.hour;
/** The usual amount and a ring's members come from this many of a value's latest cases. */
export const LATEST = 40;
/** A streak of bad outcomes is followed back through this many known ones. */
export const LATEST_KNOWN = 20;

/** What a link's figures need of an earlier case. */
export interface EarlierCase {
  caseKey: string;
  /** Minus infinity where only the time of its import is known. */
  at: number;
  /** When its ending became known, or infinity. */
  knownAt: number;
  adverse: boolean;
  /** Whether it was given a label, even one that is no ending. */
  labelled: boolean;
  subject?: string;
  facts?: Facts;
}

export interface Totals extends Pick<Link, 'total' | 'known' | 'adverse'> {
  velocity: Link['cases'];
}

/** One linked value's history in numbers. A run stores it, so every field survives JSON. */
export interface LinkFigures extends Totals, Pick<Link, 'fact' | 'usualAmount' | 'others'> {
  lastAdverseAt?: number;
  /** How many cases `usualAmount` and `others` were drawn from. */
  latest: number;
  /** How many of the latest known outcomes in a row were adverse, and the time of the first such case. */
  streak: number;
  streakBeganAt?: number;
  /** The share of the latest ten known outcomes that were adverse. */
  recentAdverseShare: number;
}

/** What a run keeps for training: its links as it saw them, and a digest of the settings that gave them meaning. */
export interface StoredFigures {
  settings: string;
  links: LinkFigures[];
}

export function earlierCase(category: CategoryOptions, row: CaseRow, clock: Clock): EarlierCase {
  const ending = rowEnding(category, row, clock);
  return {
    caseKey: row.caseKey,
    at: row.undated ? Number.NEGATIVE_INFINITY : row.at,
    knownAt: ending?.knownAt ?? Number.POSITIVE_INFINITY,
    adverse: ending?.adverse ?? false,
    labelled: outcomeAt(row, clock.knownBy)?.label !== undefined,
    subject: row.subjects[0],
    facts: row.facts,
  };
}

/** Two runs of one case as one: the later, with the weightier outcome. A label outweighs maturity, and a bad one any other. */
export function mergeRuns(earlier: EarlierCase, later: EarlierCase): EarlierCase {
  const weight = ({ labelled, knownAt, adverse }: EarlierCase): number =>
    labelled ? 1 + Number(Number.isFinite(knownAt)) + Number(adverse) : 0;
  const { knownAt, adverse, labelled } = weight(earlier) >= Math.max(1, weight(later)) ? earlier : later;
  return { ...later, knownAt, adverse, labelled };
}

/** `cases` are oldest first, each case once. Outcomes that became known after `knownBy` are left out. */
export function summarise(
  cases: readonly EarlierCase[],
  { now, knownBy = Number.MAX_VALUE }: Clock,
  amountFact?: string,
): Omit<LinkFigures, 'fact' | 'others'> {
  const velocity = { hour: 0, day: 0, week: 0, month: 0 };
  const known: EarlierCase[] = [];
  for (const each of cases) {
    if (each.knownAt <= knownBy) known.push(each);
    const age = now - each.at;
    if (age > WINDOWS.month || age < -CLOCK_SKEW_MS) continue;
    velocity.month++;
    if (age <= WINDOWS.week) velocity.week++;
    if (age <= WINDOWS.day) velocity.day++;
    if (age <= WINDOWS.hour) velocity.hour++;
  }
  const adverse = known.filter((each) => each.adverse);
  const latest = cases.slice(-LATEST);
  const latestTen = known.slice(-10);
  const streak = Math.min(LATEST_KNOWN, known.length - 1 - known.findLastIndex((each) => !each.adverse));
  const dateOf = (each?: EarlierCase): number | undefined => (each && Number.isFinite(each.at) ? each.at : undefined);
  return {
    velocity,
    total: cases.length,
    known: known.length,
    adverse: adverse.length,
    lastAdverseAt: dateOf(adverse.at(-1)),
    latest: latest.length,
    usualAmount: usualAmount(latest, knownBy, amountFact),
    streak,
    streakBeganAt: dateOf(known[known.length - streak]),
    recentAdverseShare: latestTen.filter((each) => each.adverse).length / (latestTen.length || 1),
  };
}

/** The median, without the cases that are known to have ended badly, unless they all did. */
function usualAmount(cases: readonly EarlierCase[], knownBy: number, amountFact?: string): number | undefined {
  const all: number[] = [];
  const honest: number[] = [];
  for (const { facts, adverse, knownAt } of amountFact === undefined ? [] : cases) {
    const amount = amountIn(facts, amountFact);
    if (Number.isNaN(amount)) continue;
    all.push(amount);
    if (!adverse || knownAt > knownBy) honest.push(amount);
  }
  const amounts = Float64Array.from(honest.length > 0 ? honest : all).sort();
  const [low, high] = [amounts[(amounts.length - 1) >> 1], amounts[amounts.length >> 1]];
  // Fifteen digits hide the rounding error of the sum.
  return low === undefined || high === undefined ? undefined : Number((low / 2 + high / 2).toPrecision(15));
}
