import { HindsightError } from '../errors.js';
import { dateIn, parseIso } from './dates.js';
import { fitsIn, inKib, LIMITS, overLimit } from './limits.js';
import { invalid } from './schema.js';
import { optionMeant } from './spelling.js';

const LAST_YEAR = 9999;

export { dateIn, invalid };

export type Check<T> = (name: string, value: unknown) => T;

export function optional<T>(name: string, value: unknown, check: Check<T>): T | undefined {
  return value === undefined ? undefined : check(name, value);
}

export function checkObject(name: string, value: unknown): Record<string, unknown> {
  if (Object.prototype.toString.call(value) !== '[object Object]') throw invalid(name, 'an object', value);
  return value as Record<string, unknown>;
}

/** Refuses an option that does not exist, since a misspelt name would silently switch a safeguard off. */
export function checkKeys(name: string, value: unknown, known: readonly string[]): void {
  const unknown = Object.keys(checkObject(name, value))
    .find((key) => !known.includes(key))
    ?.slice(0, LIMITS.idLength);
  if (unknown === undefined) return;
  const meant = optionMeant(unknown, known);
  const cure = `${meant ? `Did you mean ${meant}? ` : ''}It has: ${known.join(', ')}.`;
  throw new HindsightError('invalid_argument', `${name} has no option "${unknown}". ${cure}`);
}

/**
 * The check of a group of settings, from the check of each. It gives a copy without those that are `undefined`, and
 * refuses that only for the `required` ones.
 */
export function fields<T, Required extends keyof T = never>(
  checks: { [Name in keyof T]: Check<T[Name]> },
  required: readonly Required[] = [],
): Check<Partial<T> & Pick<T, Required>> {
  return (name: string, value: unknown) => {
    checkKeys(name, value, Object.keys(checks));
    const given = value as T;
    const keys = (Object.keys(checks) as (Required & string)[]).filter(
      (key) => given[key] !== undefined || required.includes(key),
    );
    return Object.fromEntries(keys.map((key) => [key, checks[key](`${name}.${key}`, given[key])])) as T;
  };
}

export function oneOf<const T extends string>(...allowed: T[]): Check<T> {
  return (name: string, value: unknown): T => {
    if (allowed.includes(value as T)) return value as T;
    throw invalid(name, `"${allowed.slice(0, -1).join('", "')}" or "${allowed.at(-1)}"`, value);
  };
}

export function checkId(name: string, value: unknown): string {
  if (typeof value !== 'string' || value.trim() === '') throw invalid(name, 'a string that is not empty', value);
  if (value.length > LIMITS.idLength) throw overLimit(name, `${LIMITS.idLength} characters`, 'Use a shorter one.');
  return value;
}

export function checkIds(name: string, value: unknown): string[] {
  if (!Array.isArray(value)) throw invalid(name, 'an array of strings', value);
  return Array.from(value, (id, i) => checkId(`${name}[${i}]`, id));
}

export function checkSubjects(name: string, value: unknown): string | string[] {
  if (!Array.isArray(value)) return checkId(name, value);
  if (value.length > LIMITS.subjects) throw overLimit(name, `${LIMITS.subjects} people`, 'Split the case.');
  return checkIds(name, value);
}

export function checkText(name: string, value: unknown): string {
  if (typeof value !== 'string') throw invalid(name, 'a string', value);
  if (!fitsIn(value, LIMITS.textBytes)) throw overLimit(name, inKib(LIMITS.textBytes), 'Pass a summary, or split it.');
  return value;
}

export function checkBoolean(name: string, value: unknown): boolean {
  if (typeof value !== 'boolean') throw invalid(name, 'true or false', value);
  return value;
}

export function checkFunction(name: string, value: unknown): void {
  if (typeof value !== 'function') throw invalid(name, 'a function', value);
}

export function checkStore(name: string, value: unknown): void {
  const { apply, candidates } = Object(value) as Record<string, unknown>;
  if (typeof apply !== 'function' || typeof candidates !== 'function')
    throw invalid(name, 'a store, such as localStore()', value);
}

export function checkShare(name: string, value: unknown): number {
  if (typeof value !== 'number' || !(value >= 0 && value <= 1)) throw invalid(name, 'a number from 0 to 1', value);
  return value;
}

export function wholeNumber(least: number, most: number): (name: string, value: unknown) => number {
  return (name: string, value: unknown): number => {
    if (typeof value !== 'number' || !Number.isInteger(value) || value < least) {
      throw invalid(name, `a whole number from ${least} to ${most}`, value);
    }
    if (value > most) throw overLimit(name, String(most), 'Use a smaller number.');
    return value;
  };
}

/** Milliseconds. Text must be ISO 8601, and is UTC unless it says otherwise, so that every machine reads it alike. */
export function checkTime(name: string, value: unknown): number {
  const iso = typeof value === 'string' ? parseIso(value) : undefined;
  const date = dateIn(value);
  const time = date instanceof Date ? date.getTime() : iso && iso.precision !== 'month' ? iso.time : Number.NaN;
  const year = new Date(time).getUTCFullYear();
  if (!(year >= 0 && year <= LAST_YEAR))
    throw invalid(name, 'a valid Date or Timestamp, or ISO 8601 text such as "2026-03-01"', value);
  return time;
}
