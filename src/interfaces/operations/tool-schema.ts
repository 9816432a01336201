import type { z } from 'zod';
import type { FactsSchema } from '../../core/input/fact-schema.js';
import type { Category } from '../../core/runtime.js';
import { jsonSchemaOf } from './operation.js';

type JsonSchema = {
  type?: string | string[];
  description?: string;
  properties?: Record<string, JsonSchema>;
  required?: string[];
  items?: JsonSchema;
  anyOf?: JsonSchema[];
  enum?: unknown[];
  [keyword: string]: unknown;
};

/** What to show in place of a field's schema: another, or `false` for nothing. */
type Choice = (path: string[], plain: JsonSchema | undefined) => JsonSchema | false | undefined;

const SCALARS = ['string', 'number', 'integer', 'boolean'];
/** Some provider drops or refuses each of these keywords, so they move into the description. */
const TOLD = ['format', 'pattern', 'minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'];
/** Gemini's rule for a parameter's name. */
const NAME = /^[A-Za-z_]\w{0,63}$/;
const FACT_LIST: JsonSchema = {
  type: 'array',
  description: 'The fields of the case. Leave out any that you do not know.',
  items: {
    type: 'object',
    properties: {
      name: { type: 'string', description: 'Such as "income", or "employer.years" for a nested one.' },
      value: { type: 'string', description: 'Such as "41000", "true" or "nurse".' },
    },
    required: ['name', 'value'],
    additionalProperties: false,
  },
};

/**
 * A tool's arguments in the part of JSON Schema that Gemini, OpenAI and MCP clients all read. An argument that has no
 * such form, as free metadata has none, is not offered. `withToolFacts` reads the facts that come back.
 */
export function toolSchema(input: z.ZodTypeAny, category?: Category): Record<string, unknown> {
  const facts = (category && ownFacts(category)) ?? FACT_LIST;
  const choose: Choice = (path, field) => {
    if (path.at(-1) !== 'facts') return field ?? false;
    // In a filter, a strict client's null for each other fact would be a condition.
    return path.length === 1 ? facts : FACT_LIST;
  };
  return plain(jsonSchemaOf(input), [], choose) ?? {};
}

/** None is required: a model that must give a fact makes one up. */
function ownFacts({ facts, allows }: Category): JsonSchema | undefined {
  const whole = facts && converted(facts);
  const choose: Choice = (path, field) => {
    const isParent = (field?.items ?? field)?.type === 'object';
    if (isParent) return Object.keys((field?.items ?? field)?.properties ?? {}).length > 0 && optional(field);
    return allows(path.join('.')) && field;
  };
  const own = whole && plain(whole, [], choose);
  return Object.keys(own?.properties ?? {}).length > 0
    ? { ...optional(own), description: FACT_LIST.description }
    : undefined;
}

function optional({ required: _required, items, ...rest }: JsonSchema = {}): JsonSchema {
  return { ...rest, ...(items && { items: optional(items) }) };
}

function converted(schema: FactsSchema): JsonSchema | undefined {
  const { vendor, jsonSchema } = schema['~standard'] as {
    vendor?: string;
    jsonSchema?: { input(options: object): JsonSchema };
  };
  try {
    if (jsonSchema) return jsonSchema.input({ target: 'draft-07' });
    // Zod 3 is older than https://standardschema.dev/json-schema.
    return vendor === 'zod' ? jsonSchemaOf(schema as z.ZodTypeAny, { dateStrategy: 'integer' }) : undefined;
  } catch {
    // That is how a library says that JSON Schema cannot express a schema.
    return undefined;
  }
}

/** Undefined where the schema, or a field that is chosen, has no plain form. */
function plain(given: JsonSchema, path: string[], choose: Choice): JsonSchema | undefined {
  const schema = oneForm(given);
  const { type, properties = {}, required = [], items } = schema;
  // Zod 3's marks of a Date and a BigInt, which no JSON is.
  if (schema.format === 'unix-time' || schema.format === 'int64') return undefined;
  const values = (schema.enum ?? ('const' in schema ? [schema.const] : undefined))?.filter((each) => each !== null);
  const told = TOLD.filter((key) => key in schema).map((key) => `(${key}: ${schema[key]})`);
  if (values && type !== 'string') told.push(`(one of: ${values.join(', ')})`);
  const description = [schema.description ?? [], told].flat().join(' ');
  const base = { type, ...(description && { description }) };
  if (SCALARS.includes(String(type))) return { ...base, ...(values && type === 'string' && { enum: values }) };
  if (type === 'array') {
    const item = items && plain(items, path, choose);
    return item && { ...base, items: item };
  }
  if (type !== 'object' || Object.keys(properties).length === 0) return undefined;
  const shown: Record<string, JsonSchema> = {};
  for (const [name, each] of Object.entries(properties)) {
    const field = choose([...path, name], plain(each, [...path, name], choose));
    if (field === false) continue;
    if (!field || !NAME.test(name)) return undefined;
    shown[name] = field;
  }
  return {
    ...base,
    properties: shown,
    required: required.filter((name) => name in shown),
    additionalProperties: false,
  };
}

/** Simplifies "value or null", and "value or list of such values", to the value. */
function oneForm({ anyOf, ...schema }: JsonSchema): JsonSchema {
  const types = Array.isArray(schema.type) ? schema.type.map((type): JsonSchema => ({ type })) : undefined;
  // Zod 3 writes "or absent" as `not: {}`.
  const [first, ...others] = (anyOf ?? types ?? []).filter((form) => form.type !== 'null' && !form.not);
  const isOne = first && others.every(({ items }) => items && items.type === first.type);
  return isOne ? oneForm({ ...schema, ...first }) : schema;
}
