import type { Facts } from '../../core/domain/memory.js';
import { HindsightError } from '../../core/errors.js';
import { rowForSchema } from '../../core/input/fact-cells.js';
import { pathOf } from '../../core/input/fact-schema.js';
import { type Fact, factKey, flattenFacts, isPlainObject, without } from '../../core/input/facts.js';
import { invalid } from '../../core/input/schema.js';
import type { Category, Runtime } from '../../core/runtime.js';

/** A tool's arguments with their facts as an object, from either shape that `toolSchema` offers. */
export async function withToolFacts<Given extends object>(runtime: Runtime, given: Given): Promise<Given> {
  const { category, facts, where } = given as Record<string, unknown>;
  const filter = isPlainObject(where) && Array.isArray(where.facts) && { ...where, facts: rowOf(where.facts) };
  return {
    ...given,
    ...(facts !== undefined && { facts: await factsIn(facts, runtime.categories.get(String(category))) }),
    ...(filter && { where: filter }),
  };
}

async function factsIn(given: unknown, category?: Category): Promise<unknown> {
  const row = Array.isArray(given) ? rowOf(given) : given;
  if (!category?.facts || !isPlainObject(row)) return row;
  // First, since it holds the facts to their limits.
  const nulls = nullsIn(row);
  if (Array.isArray(given)) {
    const typed = await rowForSchema(category.facts, row as Facts, row, (name) => !category.allows(name));
    // It fills a gap with null, which a schema might read as 0.
    return without(typed, nullsIn(typed));
  }
  // A strict client sends null for what it leaves out.
  const { issues = [] } = await category.facts['~standard'].validate(row);
  const refused = new Set(issues.map((issue) => pathOf(issue).join('.')));
  const absent = nulls.filter(({ path }) => refused.has(path.join('.')));
  return without(row, absent);
}

function nullsIn(facts: object): Fact[] {
  return flattenFacts('facts', facts).filter(({ value }) => value === null);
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
