// Each input is declared once, as a Valibot schema, which gives its type and its check. An issue's message is the rest
// of a sentence that begins with the input's name. Valibot's own messages are never used, since they quote the value.
import * as v from 'valibot';
import { HindsightError } from '../errors.js';
import { fromTimestamp, parseIso } from './dates.js';
import { fitsIn, inKib, LIMITS, OVER_LIMIT } from './limits.js';
import { optionMeant } from './spelling.js';

const LAST_YEAR = 9999;
const EXPECTED: Record<string, string> = {
  string: 'a string',
  number: 'a number',
  boolean: 'true or false',
  Array: 'an array',
  Object: 'an object',
  // What Valibot expects of a custom schema, which in a union is a group of options.
  unknown: 'an object',
};

type Issue = v.BaseIssue<unknown>;
/** A Date, ISO 8601 text or a Firestore Timestamp. */
export type GivenTime = Date | string | { toDate(): Date };
export type Schema<Given, Checked = Given> = v.GenericSchema<Given, Checked>;
/** What a caller may pass. */
export type Input<S extends v.GenericSchema> = v.InferInput<S>;
/** What `parse` gives, with defaults filled in. */
export type Parsed<S extends v.GenericSchema> = v.InferOutput<S>;

export interface Options<Entries extends v.ObjectEntries>
  extends Schema<Input<v.ObjectSchema<Entries, undefined>>, Parsed<v.ObjectSchema<Entries, undefined>>> {
  readonly entries: Entries;
}

/** Checks one value. Errors name it, or a part of it: "budget.usd must be …". */
export function parse<S extends v.GenericSchema>(name: string, schema: S, value: unknown): Parsed<S> {
  const { issues, output } = v.safeParse(schema, value, CONFIG);
  if (issues) throw errorFor(issues[0], (path) => name + path);
  return output as Parsed<S>;
}

/** Checks the options of a call. Errors name an option by itself: "limit must be …". */
export function parseOptions<S extends v.GenericSchema>(call: string, schema: S, value: unknown): Parsed<S> {
  if (!isObject(value)) throw invalid(`The argument of ${call}`, 'an object', value);
  const { issues, output } = v.safeParse(schema, value, CONFIG);
  if (issues) throw errorFor(issues[0], (path) => path.slice(1) || call);
  return output as Parsed<S>;
}

const CONFIG: v.Config<Issue> = {
  abortEarly: true,
  message: ({ expected, input }: Issue): string => {
    const choices = String(expected)
      .replace(/^\((.*)\)$/, '$1')
      .split(' | ')
      .map((choice) => EXPECTED[choice] ?? choice);
    return mustBe(choices.join(', ').replace(/, (?=[^,]*$)/, ' or '))({ input });
  },
};

function errorFor(issue: Issue, nameAt: (path: string) => string): HindsightError {
  const path = (issue.path ?? []).map(({ type, key }) => (type === 'array' ? `[${key}]` : `.${key}`)).join('');
  // Of a union's alternatives, the one that matched furthest gives the best message.
  const inner = issue.issues?.find((each) => each.path || each.kind === 'validation');
  if (inner) return errorFor(inner, (rest) => nameAt(path + rest));
  const code = issue.message.startsWith(OVER_LIMIT) ? 'limit_exceeded' : 'invalid_argument';
  return new HindsightError(code, `${nameAt(path)} ${issue.message}`);
}

/** Describes a wrong value without quoting it, since it may be someone's words. */
function describeValue(value: unknown): string {
  if (value === undefined) return 'missing';
  if (typeof value === 'string') return value.trim() === '' ? 'an empty string' : 'another string';
  if (value === null || typeof value === 'number') return String(value);
  if (typeof value === 'object') return Array.isArray(value) ? 'an array' : `an object (${value.constructor?.name})`;
  return `a ${typeof value}`;
}

/** The message of a schema or a check: `v.array(ID, mustBe('an array of strings'))`. */
export function mustBe(expected: string): (issue: { input: unknown }) => string {
  return ({ input }: { input: unknown }): string => `must be ${expected}, and is ${describeValue(input)}.`;
}

/** The message of a check that fails with `limit_exceeded`: `v.maxLength(8, tooMuch('8 links', 'Keep fewer.'))`. */
export function tooMuch(limit: string, cure: string): string {
  return `${OVER_LIMIT} ${limit}. ${cure}`;
}

export function invalid(name: string, expected: string, value: unknown): HindsightError {
  return new HindsightError('invalid_argument', `${name} ${mustBe(expected)({ input: value })}`);
}

/** A value of type `T`, as far as `test` can tell. It is passed on as it is. */
export function satisfying<T>(expected: string, test: (value: T) => boolean): Schema<T> {
  return v.custom<T>((value) => test(value as T), mustBe(expected));
}

/** A value that is typed here, and checked where it is used or not at all. */
export function unchecked<T>(): Schema<T> {
  return v.any();
}

function isObject(value: unknown): boolean {
  return Object.prototype.toString.call(value) === '[object Object]';
}

export const OBJECT: Schema<Record<string, unknown>> = v.custom(isObject, mustBe('an object'));

/**
 * A group of options. One that does not exist is refused, since a misspelt name would silently switch a safeguard off.
 * The result has no key whose value is `undefined`.
 */
export function options<Entries extends v.ObjectEntries>(entries: Entries): Options<Entries> {
  const known = Object.keys(entries);
  const unknownKey = (given: object): string | undefined => Object.keys(given).find((key) => !known.includes(key));
  const noSuchOption = ({ input }: { input: object }): string => {
    const key = String(unknownKey(input)).slice(0, LIMITS.idLength);
    const meant = optionMeant(key, known);
    return `has no option "${key}". ${meant ? `Did you mean ${meant}? ` : ''}It has: ${known.join(', ')}.`;
  };
  const schema = v.pipe(
    OBJECT,
    v.check((given) => unknownKey(given) === undefined, noSuchOption),
    objectOf(entries),
    v.transform(definedOnly),
  );
  return { ...schema, entries } as unknown as Options<Entries>;
}

/** A group of which only these keys are read. Any other is dropped. */
export function picking<Entries extends v.ObjectEntries>(entries: Entries): Options<Entries> {
  return { ...v.pipe(OBJECT, objectOf(entries)), entries } as unknown as Options<Entries>;
}

/** A live object, such as an embedder. These members are checked, and the object itself is passed on. */
export function having<T>(expected: string, members: v.ObjectEntries): Schema<T> {
  const shape = objectOf(members);
  return v.pipe(
    satisfying<T>(expected, (value) => typeof value === 'object' && value !== null),
    v.rawCheck(({ dataset, addIssue }) => {
      const [issue] = v.safeParse(shape, dataset.value, CONFIG).issues ?? [];
      if (issue && dataset.typed) addIssue({ message: issue.message, path: issue.path });
    }),
  );
}

/** A key that is absent gets the message that its schema has for `undefined`. */
function objectOf(entries: v.ObjectEntries): Schema<Record<string, unknown>> {
  return v.object(entries, ({ path }) => {
    const entry = entries[String(path?.[0].key)];
    return (entry && v.safeParse(entry, undefined, CONFIG).issues?.[0].message) ?? 'is missing.';
  });
}

export function definedOnly<T extends object>(value: T): T {
  const defined: Partial<T> = {};
  for (const key in value) if (value[key] !== undefined) defined[key] = value[key];
  return defined as T;
}

/** An object with any keys. `v.record` would take an array or a Map, and drop a key such as "constructor". */
export function recordOf<S extends v.GenericSchema>(
  item: S,
): Schema<Record<string, Input<S>>, Record<string, Parsed<S>>> {
  return v.pipe(
    OBJECT,
    v.transform((given) => new Map(Object.entries(given))),
    v.map(v.string(), item as v.GenericSchema),
    v.transform((checked) => Object.fromEntries(checked)),
  ) as Schema<Record<string, Input<S>>, Record<string, Parsed<S>>>;
}

export function callback<T>(): Schema<T> {
  return satisfying<T>('a function', (value) => typeof value === 'function');
}

export function wholeNumber(least: number, most: number): Schema<number> {
  const message = mustBe(`a whole number from ${least} to ${most}`);
  const limit = v.maxValue<number, number, string>(most, tooMuch(String(most), 'Use a smaller number.'));
  return v.pipe(v.number(message), v.integer(message), v.minValue(least, message), limit);
}

export const ID: Schema<string> = v.pipe(
  satisfying<string>('a string that is not empty', (value) => typeof value === 'string' && value.trim() !== ''),
  v.maxLength(LIMITS.idLength, tooMuch(`${LIMITS.idLength} characters`, 'Use a shorter one.')),
);

export const IDS: Schema<string[]> = v.array(ID, mustBe('an array of strings'));

const SEVERAL_SUBJECTS = v.pipe(
  IDS,
  v.maxLength(LIMITS.subjects, tooMuch(`${LIMITS.subjects} people`, 'Split the case.')),
);
export const SUBJECTS: Schema<string | string[]> = v.lazy((value) => (Array.isArray(value) ? SEVERAL_SUBJECTS : ID));

export const TEXT: Schema<string> = v.pipe(
  v.string(),
  v.check((text) => fitsIn(text, LIMITS.textBytes), tooMuch(inKib(LIMITS.textBytes), 'Pass a summary, or split it.')),
);

export const SHARE: Schema<number> = satisfying(
  'a number from 0 to 1',
  (value) => typeof value === 'number' && value >= 0 && value <= 1,
);

export const AMOUNT: Schema<number> = satisfying('a number from 0 up', (value) => Number.isFinite(value) && value >= 0);

export const SIGNAL: Schema<AbortSignal> = satisfying(
  'an AbortSignal',
  (value) => typeof value?.throwIfAborted === 'function',
);

/** Gives milliseconds. Text must be ISO 8601, and is UTC unless it says otherwise, so that every machine reads it alike. */
export const TIME: Schema<GivenTime, number> = v.pipe(
  unchecked<GivenTime>(),
  v.rawTransform(({ dataset: { value }, addIssue }) => {
    const time = millisecondsOf(value);
    const year = new Date(time).getUTCFullYear();
    if (!(year >= 0 && year <= LAST_YEAR))
      addIssue({ message: mustBe('a valid Date or Timestamp, or ISO 8601 text such as "2026-03-01"') });
    return time;
  }),
);

function millisecondsOf(value: GivenTime): number {
  const iso = typeof value === 'string' ? parseIso(value) : undefined;
  if (iso) return iso.precision === 'month' ? Number.NaN : iso.time;
  const date = fromTimestamp(value);
  return date instanceof Date ? date.getTime() : Number.NaN;
}
