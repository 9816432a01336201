import type { NestedFacts } from '../domain/memory.js';
import { HindsightError } from '../errors.js';
import { flattenFacts, isPlainObject } from './facts.js';
import { type Schema, satisfying } from './schema.js';

const MOST_NAMED = 5;

interface SchemaIssue {
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Validation =
  { readonly value: unknown; readonly issues?: undefined } | { readonly issues: readonly SchemaIssue[] };

/** A schema of Zod, Valibot, ArkType or any other library that follows https://standardschema.dev. */
export interface FactsSchema<Input = unknown, Output = unknown> {
  readonly '~standard': {
    readonly validate: (value: unknown) => Validation | Promise<Validation>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

export const FACTS_SCHEMA: Schema<FactsSchema> = satisfying(
  'a Standard Schema, such as z.object({ income: z.number() })',
  (schema) => typeof schema?.['~standard']?.validate === 'function',
);

export function pathOf({ path = [] }: SchemaIssue): string[] {
  return path.map((step) => String(typeof step === 'object' ? step.key : step));
}

export function valueAt(facts: unknown, path: readonly string[]): unknown {
  return path.reduce((part, key) => (Object.hasOwn(Object(part), key) ? Object(part)[key] : undefined), facts);
}

/**
 * Validates and transforms facts by the schema. With `partial`, as in a search, any may be missing. A schema's own
 * messages are never passed on, since they may quote a value.
 */
export async function conform(schema: FactsSchema, given: unknown, partial = false): Promise<NestedFacts> {
  // The limits hold before the schema does any work.
  const facts = flattenFacts('facts', given);
  const result = await schema['~standard'].validate(given);
  if (!result.issues) {
    // Most object schemas drop a key that they do not know, and say nothing.
    const dropped = facts.filter(({ path }) => isDropped(result.value, path));
    if (dropped.length === 0) return result.value as NestedFacts;
    throw refusal(dropped.map(({ path }) => `${nameOf(path)} is not in it`));
  }
  const issues = result.issues.filter((issue) => !partial || isAboutValue(given, issue));
  if (issues.length === 0 && partial) return given as NestedFacts;
  throw refusal(issues.flatMap((issue) => describe(given, issue)));
}

/** Like `conform`, for the partial facts that a model supplies. Each is still transformed, so that its units match. */
export async function conformKnown(schema: FactsSchema, given: unknown): Promise<NestedFacts> {
  const validate = (value: unknown): Promise<Validation> => validateKnown(schema, value);
  return conform({ '~standard': { validate } }, given);
}

/** A schema returns no value if a fact is missing, so each field is validated alone, where the fields can be listed. */
async function validateKnown(schema: FactsSchema, given: unknown): Promise<Validation> {
  const whole = await schema['~standard'].validate(given);
  const fields = fieldsOf(schema);
  if (!whole.issues || !fields || !isPlainObject(given)) return whole;
  const refused = whole.issues.filter((issue) => valueAt(given, pathOf(issue)) !== undefined);
  if (refused.length > 0) return { issues: refused };
  const value: Record<string, unknown> = {};
  for (const [name, field] of Object.entries(fields)) {
    const own = valueAt(given, [name]);
    const result = await validateKnown(field, own);
    if (!result.issues && result.value !== undefined) value[name] = result.value;
    if (result.issues && own !== undefined)
      return { issues: result.issues.map((issue) => ({ ...issue, path: [name, ...pathOf(issue)] })) };
  }
  return { value };
}

/** An object schema's fields, from Zod's or Valibot's internals: Standard Schema cannot list them. */
function fieldsOf(schema: FactsSchema): Record<string, FactsSchema> | undefined {
  const { shape, entries, pipe, wrapped, _def: zod } = Object(schema);
  if (Array.isArray(pipe)) return undefined;
  const inner = wrapped ?? zod?.innerType ?? (zod?.effect?.type === 'refinement' && zod.schema);
  return inner ? fieldsOf(inner) : (shape ?? entries);
}

function isDropped(output: unknown, path: readonly string[]): boolean {
  return path.some((key, depth) => {
    const parent = valueAt(output, path.slice(0, depth));
    return isPlainObject(parent) && !Object.hasOwn(parent, key);
  });
}

function isAboutValue(given: unknown, issue: SchemaIssue): boolean {
  const value = valueAt(given, pathOf(issue));
  return value !== undefined && !isPlainObject(value);
}

function describe(given: unknown, issue: SchemaIssue): string[] {
  const path = pathOf(issue);
  // Zod's strict objects name their unknown keys here.
  const { keys } = issue as { keys?: unknown };
  if (Array.isArray(keys)) return keys.map((key) => `${nameOf([...path, key])} is not in it`);
  const value = valueAt(given, path);
  if (value === undefined) return [`${nameOf(path)} is missing`];
  const kind = value === null ? 'null' : Array.isArray(value) ? 'list' : typeof value;
  return [`it refuses the ${kind} in ${nameOf(path)}`];
}

function nameOf(path: readonly string[]): string {
  return ['facts', ...path].join('.');
}

function refusal(problems: readonly string[]): HindsightError {
  const distinct = [...new Set(problems)];
  const more = distinct.length > MOST_NAMED ? `; and ${distinct.length - MOST_NAMED} more` : '';
  return new HindsightError(
    'invalid_argument',
    `The facts do not fit the category's schema: ${distinct.slice(0, MOST_NAMED).join('; ')}${more}. Correct the facts, or the schema.`,
  );
}
