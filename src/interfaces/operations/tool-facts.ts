import type { Facts } from '../../core/domain/memory.js';
import { HindsightError } from '../../core/errors.js';
import { invalid } from '../../core/input/arguments.js';
import { rowForSchema } from '../../core/input/fact-cells.js';
import { factKey, flattenFacts, isPlainObject, without } from '../../core/input/facts.js';
import type { Category, Runtime } from '../../core/runtime.js';

/** A tool's arguments with their facts as an object, from either shape that `toolSchema` offers. */
export async function withToolFacts<Given extends object>(
  runtime: Runtime,
  given: Given,
  writes = false,
): Promise<Given> {
  const { category, facts, where } = given as Record<string, unknown>;
  const settings = runtime.categories.get(String(category));
  const filter = isPlainObject(where) && where.facts ? { ...where, facts: await factsIn(where.facts) } : undefined;
  return {
    ...given,
    ...(facts !== undefined && { facts: await factsIn(facts, settings, writes) }),
    ...(filter && { where: filter }),
  };
}

async function factsIn(given: unknown, category?: Category, writes = false): Promise<unknown> {
  const row = Array.isArray(given) ? rowOf(given) : given;
  if (!isPlainObject(row)) return row;
  // Before a schema does any work, this holds the facts to their limits.
  flattenFacts('facts', row);
  const isText = row !== given && category?.facts;
  const facts = isText ? await rowForSchema(isText, row as Facts, row, (name) => !category.allows(name)) : row;
  if (writes) return facts;
  // A strict client sends null for what it does not know, which a schema might refuse, or read as 0.
  const unknown = flattenFacts('facts', facts).filter(({ value }) => value === null);
  return without(facts, unknown);
}

function rowOf(list: readonly unknown[]): Record<string, unknown> {
  const row = new Map<string, [string, unknown]>();
  for (const item of list) {
    if (!isPlainObject(item) || typeof item.name !== 'string' || !('value' in item))
      throw invalid('An item of facts', 'a name and a value, such as {"name": "income", "value": "41000"}', item);
    if (row.has(factKey(item.name)))
      throw new HindsightError('invalid_argument', `facts has "${item.name.slice(0, 100)}" twice. Give it once.`);
    row.set(factKey(item.name), [item.name, item.value]);
  }
  return Object.fromEntries(row.values());
}
