import type { Facts, NestedFacts } from '../domain/memory.js';
import { parseIso } from './dates.js';
import { conform, type FactsSchema, pathOf, valueAt } from './fact-schema.js';
import { readText } from './fact-value.js';
import { factKey, nest } from './facts.js';
import { LIMITS } from './limits.js';

const FLAGS = new Map(Object.entries({ yes: true, y: true, 1: true, no: false, n: false, 0: false }));

/** A column, where the schema wants it, and the readings of its cell that are still to try. */
interface SchemaColumn {
  name: string;
  path?: string[];
  readings: unknown[];
}

/**
 * A row of a file as its category's schema wants it. `facts` are the row's columns as they were read without the schema,
 * and `cells` their text as it was written. A column that the schema lacks is refused, unless it `isDropped` anyway.
 */
export async function factsFromCells(...row: Parameters<typeof rowForSchema>): Promise<NestedFacts> {
  return conform(row[0], await rowForSchema(...row));
}

/** The same row before validation and transforms, for a call that will apply the schema itself. */
export async function rowForSchema(
  schema: FactsSchema,
  facts: Facts,
  cells: Readonly<Record<string, unknown>> = {},
  isDropped: (column: string) => boolean = () => false,
): Promise<NestedFacts> {
  const columns = new Map<string, SchemaColumn>();
  for (const [name, value] of Object.entries(facts))
    columns.set(factKey(name), { name, readings: readingsOf(value, cells[name]) });
  await schema['~standard'].validate(probe(columns, []));
  for (const [key, { name, path }] of columns) if (!path && isDropped(name)) columns.delete(key);
  for (;;) {
    const row = nest([...columns.values()].map(({ name, path = [name], readings }) => [path, readings[0]]));
    const { issues = [] } = await schema['~standard'].validate(row);
    const refused = new Map(issues.map(pathOf).map((path) => [factKey(path.join('')), path]));
    let hasMore = false;
    for (const [key, path] of refused) {
      const readings = columns.get(key)?.readings;
      // Where the schema wants something, empty cells are null, or an object with nothing in it.
      if (!readings && path.length > 0 && valueAt(row, path) === undefined)
        columns.set(key, { name: key, path, readings: [null, {}, undefined] });
      else if (readings && readings.length > 1) readings.shift();
      else continue;
      hasMore = true;
    }
    if (!hasMore) return row;
  }
}

function readingsOf(value: Facts[string], cell: unknown): unknown[] {
  if (typeof value === 'object') return Array.isArray(value) ? [value, value.map(readText)] : [value];
  const text = typeof cell === 'string' ? cell : String(value);
  const number = /^\d{1,15}$/.test(text) ? Number(text) : readText(text);
  const iso = parseIso(String(value));
  const date = iso && new Date(iso.time);
  const others = [text, number, FLAGS.get(text.toLowerCase()), date, [text]];
  // The original value is tried again last, so that an error is about the cell as it was read.
  return [...new Set([value, ...others.filter((other) => other !== undefined)]), value];
}

/** A Standard Schema cannot list its fields. This object notes which columns the schema asks for, and by what keys. */
function probe(columns: ReadonlyMap<string, SchemaColumn>, parent: string[]): object {
  const get = (_: object, key: string | symbol): unknown => {
    if (typeof key === 'symbol' || parent.length >= LIMITS.factsDepth) return undefined;
    const path = [...parent, key];
    const wanted = factKey(path.join(''));
    const column = columns.get(wanted);
    if (column) {
      column.path = path;
      return column.readings[0];
    }
    return [...columns.keys()].some((each) => each.startsWith(wanted)) ? probe(columns, path) : undefined;
  };
  return new Proxy({}, { get, has: (target: object, key: string | symbol): boolean => get(target, key) !== undefined });
}
