import { median } from 'd3-array';
import type { Link } from '../../core/domain/assessment.js';
import type { CategoryOptions } from '../../core/domain/category.js';
import { type Clock, rowEnding } from '../../core/domain/ending.js';
import type { Facts } from '../../core/domain/memory.js';
import { isPlaceholder } from '../../core/input/fact-value.js';
import type { StoredCaseRow } from '../../core/ports/cases.js';
import { comparableValue, outcomeAt } from '../../core/records/case-row.js';
import { DAY_MS } from '../../core/time.js';
import { getAmount, getFact, type LinkValue } from './values.js';

/** The windows over which velocity is counted. */
export const WINDOWS = { hour: DAY_MS / 24, day: DAY_MS, week: 7 * DAY_MS, month: 30 * DAY_MS };
export const WINDOW_NAMES = Object.keys(WINDOWS) as (keyof typeof WINDOWS)[];
/** Another machine's clock may be this far ahead. */
export const CLOCK_SKEW_MS = WINDOWS.hour;
/** The usual amount and a ring's members come from this many of a value's latest cases. */
export const LATEST = 40;
/** A streak of bad outcomes is followed back through this many known ones. */
export const LATEST_KNOWN = 20;

/** The name under which the subject appears among a ring's facts. */
export const SUBJECT = 'subjectId';

/** The different values of another fact among a link's latest cases, such as the customers behind one device. */
export interface LinkedValues {
  fact: string;
  members: string[];
}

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

export interface LinkTotals extends Pick<Link, 'total' | 'known' | 'adverse'> {
  velocity: Link['cases'];
}

/** One linked value's history in numbers. A run stores it, so every field survives JSON. */
export interface LinkFigures extends LinkTotals, Pick<Link, 'fact' | 'usualAmount' | 'others'> {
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

export function earlierCase(category: CategoryOptions, row: StoredCaseRow, clock: Clock): EarlierCase {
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

/**
 * Ranks a case's runs to pick its outcome: a label beats maturity, an ending an open label, and a bad ending any other.
 */
export function outcomeWeight({ labelled, knownAt, adverse }: EarlierCase): number {
  return labelled ? 1 + Number(Number.isFinite(knownAt)) + Number(adverse) : 0;
}

/** Merges two runs of one case: the later, with the outcome that ranks higher. */
export function mergeRuns(earlier: EarlierCase, later: EarlierCase): EarlierCase {
  const { knownAt, adverse, labelled } = outcomeWeight(earlier) >= Math.max(1, outcomeWeight(later)) ? earlier : later;
  return { ...later, knownAt, adverse, labelled };
}

/** `cases` are oldest first, each case once. Outcomes that became known after `knownBy` are left out. */
export function summarise(
  cases: readonly EarlierCase[],
  { now, knownBy = Number.MAX_VALUE }: Clock,
  amountFact?: string,
): Omit<LinkFigures, 'fact' | 'others'> {
  const velocity = { hour: 0, day: 0, week: 0, month: 0 };
  for (const { at } of cases) {
    if (now - at > WINDOWS.month || at - now > CLOCK_SKEW_MS) continue;
    for (const window of WINDOW_NAMES) if (now - at <= WINDOWS[window]) velocity[window]++;
  }
  const known = cases.filter(({ knownAt }) => knownAt <= knownBy);
  const adverse = known.filter((each) => each.adverse);
  const latest = cases.slice(-LATEST);
  const latestTen = known.slice(-10);
  const streak = Math.min(LATEST_KNOWN, known.length - 1 - known.findLastIndex((each) => !each.adverse));
  const date = (each?: EarlierCase): number | undefined => (each && Number.isFinite(each.at) ? each.at : undefined);
  return {
    velocity,
    total: cases.length,
    known: known.length,
    adverse: adverse.length,
    lastAdverseAt: date(adverse.at(-1)),
    latest: latest.length,
    usualAmount: usualAmount(latest, knownBy, amountFact),
    streak,
    streakBeganAt: date(known[known.length - streak]),
    recentAdverseShare: latestTen.filter((each) => each.adverse).length / (latestTen.length || 1),
  };
}

/** The median, without the cases that are known to have ended badly, unless they all did. */
function usualAmount(cases: readonly EarlierCase[], knownBy: number, amountFact?: string): number | undefined {
  if (amountFact === undefined) return undefined;
  const amount = ({ facts }: EarlierCase): number => getAmount(facts, amountFact);
  const honest = cases.filter(({ adverse, knownAt }) => !adverse || knownAt > knownBy);
  const usual = median(honest, amount) ?? median(cases, amount);
  // Fifteen digits hide the rounding error of the sum.
  return usual && Number(usual.toPrecision(15));
}

/** The facts that rings are made of: the links, or where there is only one, the subject. */
export function ringFacts({ links = [] }: CategoryOptions): readonly string[] {
  return links.length > 1 ? links : [SUBJECT];
}

export function ringsAround(category: CategoryOptions, link: string, cases: readonly EarlierCase[]): LinkedValues[] {
  const latest = cases.slice(-LATEST);
  return ringFacts(category)
    .filter((fact) => fact !== link)
    .map((fact) => ({ fact, members: [...new Set(latest.flatMap((each) => ringMember(each, fact) ?? []))] }))
    .filter(({ members }) => members.length > 0);
}

/** A list or a placeholder is no member. */
export function ringMember({ facts, subject }: EarlierCase, fact: string): string | undefined {
  if (fact === SUBJECT) return subject;
  const value = getFact(facts, fact);
  const isId = (typeof value === 'string' || typeof value === 'number') && !isPlaceholder(String(value));
  return isId ? comparableValue(value) : undefined;
}

/** Whether a case lacks this value, so that its bad outcome is no part of the value's own history. */
export function isElsewhere({ facts }: EarlierCase, { fact, value }: LinkValue): boolean {
  return ![getFact(facts, fact) ?? []].flat().some((own) => comparableValue(own) === comparableValue(value));
}
