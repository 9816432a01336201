import type { Facts, FactValue, NestedFacts } from '../domain/memory.js';
import { HindsightError } from '../errors.js';
import { fromTimestamp } from './dates.js';
import { flatName } from './fact-names.js';
import { inKib, LIMITS, overLimit } from './limits.js';
import { ID, invalid, OBJECT, parse, TIME } from './schema.js';

const VALUES = 'a string, a finite number, a boolean, null, a date, a list or a plain object';

/** One value among a case's facts, with the keys that lead to it and the name that it is stored under. */
export interface Fact {
  path: string[];
  name: string;
  value: FactValue;
}

/** "Annual Income", "annualIncome", "annual.income" and "annual_income" name one fact. Stored indexes depend on this. */
export function factKey(name: string): string {
  return name.toLowerCase().replace(/[\s_.-]/g, '');
}

export function factsByName(facts: readonly Fact[]): Facts {
  return Object.fromEntries(facts.map(({ name, value }) => [name, value]));
}

/**
 * Every defined value of the facts, however nested. It stops as soon as it passes a limit, since a small object with
 * shared references can expand to gigabytes.
 */
export function flattenFacts(label: string, given: unknown): Fact[] {
  const facts: Fact[] = [];
  let [objects, bytes] = [0, 1];
  const visit = (object: object, parent: string[]): void => {
    if (parent.length >= LIMITS.factsDepth) throw overLimit(label, `${LIMITS.factsDepth} levels`, 'Flatten it.');
    if (objects++ > LIMITS.facts) throw tooMany(label);
    for (const key of Object.keys(object)) {
      const part = (object as Record<string, unknown>)[key];
      if (part === undefined) continue;
      const path = [...parent, parse(`A name in ${label}`, ID, key)];
      const value = plainValue(`${label}.${path.join('.')}`, part);
      if (isNested(value)) {
        visit(value, path);
        continue;
      }
      const name = parse(`A name in ${label}`, ID, flatName(path));
      if (facts.push({ path, name, value }) > LIMITS.facts) throw tooMany(label);
      bytes += Buffer.byteLength(JSON.stringify([name, value])) - 1;
      if (bytes > LIMITS.factsBytes) throw tooLarge(label);
    }
  };
  visit(parse(label, OBJECT, given), []);
  if (objects > 1) checkDistinct(label, facts);
  return facts;
}

/** An object, or a list that holds one. Any other list is one value. */
function isNested(value: unknown): value is object & { length?: never } {
  const isObject = (part: unknown): boolean => typeof part === 'object' && part !== null;
  return Array.isArray(value) ? value.some(isObject) : isObject(value);
}

function plainValue(label: string, value: unknown): FactValue | (object & { length?: never }) {
  if ((typeof value === 'string' || Array.isArray(value)) && value.length > LIMITS.factsBytes) throw tooLarge(label);
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  if (typeof value === 'number' && Number.isFinite(value)) return value;
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object') throw invalid(label, VALUES, value);
  if (Array.isArray(value)) return isNested(value) ? value : listOf(label, value);
  const date = fromTimestamp(value);
  if (date !== value || date instanceof Date) return new Date(parse(label, TIME, date)).toISOString();
  const { toJSON } = value as Record<string, unknown>;
  if (isPlainObject(value)) return value;
  // A decimal, or a database's id. Other classes may hold a whole client, as a DocumentReference does.
  const json: unknown = typeof toJSON === 'function' ? toJSON.call(value) : undefined;
  if (typeof json === 'string') return json;
  throw invalid(label, VALUES, value);
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function listOf(label: string, items: readonly unknown[]): string[] {
  const list = Array.from(items, (item) => {
    if (typeof item === 'string' || typeof item === 'boolean' || Number.isFinite(item)) return String(item);
    throw invalid(`An item of ${label}`, 'a string, a finite number or a boolean', item);
  });
  // Checked before serialising: a short list that repeats one long string can expand to gigabytes.
  if (list.reduce((length, item) => length + item.length, 0) > LIMITS.factsBytes) throw tooLarge(label);
  return list;
}

function checkDistinct(label: string, facts: readonly Fact[]): void {
  const paths = new Map<string, string[]>();
  for (const { name, path } of facts) {
    const other = paths.get(factKey(name));
    if (other) {
      const both = `${label}.${other.join('.')} and ${label}.${path.join('.')}`;
      throw new HindsightError('invalid_argument', `${both} would be stored as one fact. Rename one.`);
    }
    paths.set(factKey(name), path);
  }
}

function tooMany(label: string): Error {
  return overLimit(label, `${LIMITS.facts} facts`, 'Keep the rest in metadata.');
}

function tooLarge(label: string): Error {
  return overLimit(label, inKib(LIMITS.factsBytes), 'Long text belongs in the request or the note.');
}

/** The object that has each value at its path. */
export function nest(values: readonly (readonly [path: readonly string[], value: unknown])[]): NestedFacts {
  const byKey = new Map<string, [string[], unknown][]>();
  for (const [[key = '', ...rest], value] of values) {
    if (value !== undefined) byKey.set(key, [...(byKey.get(key) ?? []), [rest, value]]);
  }
  const entries = [...byKey].map(([key, parts]) => {
    const inner = parts.filter(([rest]) => rest.length > 0);
    if (inner.length === 0) return [key, parts[0]?.[1]];
    const object = nest(inner);
    return [key, Object.keys(object).every((name, i) => name === String(i)) ? Object.values(object) : object];
  });
  return Object.fromEntries(entries);
}

/** A copy of facts that have been checked, in their own shape and with their own values, less those in `dropped`. */
export function without(facts: object, dropped: readonly Fact[]): NestedFacts {
  const paths = new Set(dropped.map(({ path }) => JSON.stringify(path)));
  const parents = new Set(dropped.flatMap(({ path }) => path.map((_, depth) => JSON.stringify(path.slice(0, depth)))));
  const copy = (value: unknown, path: string[]): unknown => {
    if (paths.has(JSON.stringify(path))) return undefined;
    if (path.length > 0 && !Array.isArray(value) && !isPlainObject(value)) return value;
    const parts = Object.entries(value as object).map(([key, part]) => [key, copy(part, [...path, key])]);
    const kept = parts.filter(([, part]) => part !== undefined);
    if (kept.length === 0 && parents.has(JSON.stringify(path))) return undefined;
    return Array.isArray(value) ? kept.map(([, part]) => part) : Object.fromEntries(kept);
  };
  return (copy(facts, []) ?? {}) as NestedFacts;
}
