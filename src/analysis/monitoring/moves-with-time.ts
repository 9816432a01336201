import { hasIdName } from '../../core/domain/identifiers.js';
import { parseIso } from '../../core/input/dates.js';
import { wordsOfName } from '../../core/input/fact-names.js';
import { DAY_MS } from '../../core/time.js';
import type { Value } from './bins.js';

const CALENDAR = /^(?:hour|day|weekday|dow|week|month|quarter|season|year|date|time|timestamp|period|vintage)$/;
/** "late_payments_last_year" is no date. */
const SPAN = /^(?:per|last|past|prior|previous|this|in)$/;
/** A running number is higher a tenth of the cases later, in this share of them. Runs may finish out of turn. */
const RISING = 0.95;

/** Whether a fact is a date or a sequence number, which would always drift. The runs are in time order. */
export function movesWithTime(fact: string, runs: readonly { value: Value; at: number }[]): boolean {
  const values = runs.map(({ value }) => value);
  const dates = values.filter((value) => typeof value === 'string' && parseIso(value.trim()));
  if (dates.length * 2 > values.length || countsUp(values)) return true;

  const words = wordsOfName(fact).filter((word) => word !== 'of');
  if (words.length > 0 && words.every((word) => CALENDAR.test(word))) return true;
  const namesDate = words.some((word) => CALENDAR.test(word)) && !words.some((word) => SPAN.test(word));
  // "issue_month" and "batch_id" change once a day at most, and "vehicle_year" from case to case.
  const changes = values.filter((value, i) => i > 0 && value !== values[i - 1]).length;
  const days = new Set(runs.map(({ at }) => Math.floor(at / DAY_MS))).size;
  return (namesDate || hasIdName(fact)) && runs.length > 0 && changes <= Math.min(days, runs.length / 4);
}

function countsUp(values: readonly Value[]): boolean {
  const numbers = values.filter((value): value is number => Number.isInteger(value));
  const lag = Math.floor(numbers.length / 10);
  const later = numbers.slice(lag);
  return lag > 0 && later.filter((number, i) => number > numbers[i]!).length >= RISING * later.length;
}
