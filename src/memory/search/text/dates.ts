import type { CandidateQuery } from '../../../core/ports/search.js';
import { DAY_MS } from '../../../core/time.js';
import { type DateParts, replaceForeignDates } from './foreign-dates.js';

type DateRange = CandidateQuery['periods'][number];

const NEAR_MS = 6 * DAY_MS;
const SLOWER_AFTER = 5;
const MOST_PERIODS = 8;
/** A date with no year may be in any of this many, counting back. */
const YEARS_BACK = 4;
const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');
const MONTH =
  '(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)';
const DAY = String.raw`(\d{1,2})(?:st|nd|rd|th)?\b`;
const YEAR = String.raw`((?:19|20)\d\d)\b`;
const NAMED = new RegExp(
  [
    String.raw`\b${YEAR}-(\d\d)-(\d\d)(?!\d)`,
    String.raw`\b(in |during |since |of |last )?(?:${DAY} (?:of )?)?${MONTH}\b(?: ${DAY})?(?:,? ?${YEAR})?`,
    String.raw`\b(?:in|during) ${YEAR}`,
    String.raw`\b(today|yesterday|(?:last|this) (?:week|month|year))\b`,
  ].join('|'),
  'gi',
);

function days(year: number, month: number, first: number, count: number): DateRange {
  return { from: Date.UTC(year, month, first), to: Date.UTC(year, month, first + count) };
}

function months(year: number, first: number, count: number): DateRange {
  return { from: Date.UTC(year, first), to: Date.UTC(year, first + count) };
}

function relative(phrase: string, now: Date): DateRange {
  const [year, month, day] = [now.getUTCFullYear(), now.getUTCMonth(), now.getUTCDate()];
  const back = Number(/^(?:last|yesterday)/.test(phrase));
  if (phrase.endsWith('week')) return days(year, month, day - ((now.getUTCDay() + 6) % 7) - 7 * back, 7);
  if (phrase.endsWith('month')) return months(year, month - back, 1);
  return phrase.endsWith('year') ? months(year - back, 0, 12) : days(year, month, day - back, 1);
}

function matchedPeriods(match: string[], now: Date): DateRange[] {
  const [, isoYear, isoMonth, isoDay, preposition, dayBefore, name, dayAfter, year, yearAlone, phrase] = match;
  if (isoYear) return [days(Number(isoYear), Number(isoMonth) - 1, Number(isoDay), 1)];
  if (yearAlone) return [months(Number(yearAlone), 0, 12)];
  if (phrase) return [relative(phrase.toLowerCase(), now)];
  const day = dayBefore ?? dayAfter;
  // On its own, "may" or "march" is a verb.
  if (!preposition && !day && !year) return [];
  const month = MONTHS.indexOf(name!.slice(0, 3).toLowerCase());
  return periodsNamed({ year: Number(year), month, day: day === undefined ? day : Number(day) }, now);
}

function periodsNamed({ year, month, day }: DateParts, now: Date): DateRange[] {
  const years = year ? [year] : Array.from({ length: YEARS_BACK }, (_, i) => now.getUTCFullYear() - i);
  if (month === undefined) return years.map((each) => months(each, 0, 12));
  return years.map((each) => (day ? days(each, month, day, 1) : months(each, month, 1)));
}

/** The periods, in UTC, that a request names in words or in ISO 8601, and the request without them. */
export function extractDates(request: string, now: number): { periods: DateRange[]; rest: string } {
  const periods: DateRange[] = [];
  const takeOut = (text: string, named: DateRange[]): string => {
    if (named.length === 0 || periods.length >= MOST_PERIODS) return text;
    periods.push(...named);
    return ' ';
  };
  const rest = replaceForeignDates(
    request.replace(NAMED, (...match: string[]) => takeOut(match[0]!, matchedPeriods(match, new Date(now)))),
    (text, date) => takeOut(text, periodsNamed(date, new Date(now))),
  );
  return { periods, rest };
}

/** True if no time in the span has any nearness to the periods. */
export function isFarFrom(periods: readonly DateRange[], span: { earliest: number; latest: number }): boolean {
  return periods.every(({ from, to }) => from - span.latest > NEAR_MS || (span.earliest - to) / SLOWER_AFTER > NEAR_MS);
}

/** 1 inside a period. It fades slowly after one, since people tell of things days later, and quickly before. */
export function nearnessTo(periods: readonly DateRange[], at: number): number {
  let nearest = Number.POSITIVE_INFINITY;
  for (const { from, to } of periods) nearest = Math.min(nearest, Math.max(0, from - at, (at - to) / SLOWER_AFTER));
  return nearest > NEAR_MS ? 0 : 0.5 ** (nearest / DAY_MS);
}
