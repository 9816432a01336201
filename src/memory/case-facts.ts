import type { CategoryOptions } from '../core/domain/category.js';
import type { Facts, FactValue } from '../core/domain/memory.js';
import { pastCase } from '../core/horizon.js';
import { conform, conformKnown } from '../core/input/fact-schema.js';
import { readFact, readText } from '../core/input/fact-value.js';
import { type Fact, factKey, factsByName } from '../core/input/facts.js';
import type { Category, Redactor, Runtime } from '../core/runtime.js';

/** The facts that a category keeps of a case. They are redacted first, so that a redaction hook sees digits as text. */
export function storedFacts(facts: Fact[], category: Category, redact: Redactor): Facts {
  const kept = Object.entries(redact(factsByName(category.admit(facts))));
  return Object.fromEntries(
    kept.map(([name, value]) => [name, staysText(name, value, category) ? value : readFact(name, value)]),
  );
}

export function protectedAmong(facts: readonly Fact[], { protects }: Category): string[] {
  return facts.filter(({ path }) => protects(path.join('.'))).map(({ name }) => name);
}

/** Earlier releases stored "100" as text. This gives such facts as they would be stored today. */
export function rereadFacts(facts: Facts, category: CategoryOptions): Facts {
  const reread = (name: string, value: FactValue): FactValue =>
    staysText(name, value, category) || (typeof value === 'string' && readText(value) === undefined)
      ? value
      : readFact(name, value);
  return Object.fromEntries(Object.entries(facts).map(([name, value]) => [name, reread(name, value)]));
}

/** A schema has said what each fact is. A link is an id, so "1.10" and "1.1" are two. */
function staysText(name: string, value: FactValue, { facts: schema, links = [] }: CategoryOptions): boolean {
  if (typeof value !== 'string') return false;
  if (schema) return true;
  return links.some((link) => factKey(link) === factKey(name)) && String(readText(value)) !== value;
}

/**
 * How a call uses its facts: a "run" or "case" needs all the required ones, a "note" may have none, and a "search"
 * some.
 */
type Use = 'run' | 'case' | 'note' | 'search';

/**
 * Makes the call once the store's keys are known, with what the category's schema makes of its facts. Those that come
 * `fromModel` may lack any: it is not shown the excluded ones, and would make up one that it had to give.
 */
export function withSchema<Given extends { category: string; facts?: unknown; readOnly?: boolean }, Result>(
  runtime: Runtime,
  given: Given,
  use: Use,
  call: (given: Given) => Result,
  fromModel = false,
): Result | Promise<Awaited<Result>> {
  const conformed = (): Result | Promise<Awaited<Result>> => {
    const schema = runtime.categories.get(given?.category)?.facts;
    if (!schema || (given.facts === undefined && (use === 'note' || use === 'search' || given.readOnly)))
      return call(given);
    const { facts: unchecked = {}, ...rest } = given;
    // A past case lacks the facts that were never stored.
    const partial = use === 'search' || pastCase() !== undefined;
    const checked = fromModel ? conformKnown(schema, unchecked) : conform(schema, unchecked, partial);
    return checked.then((facts) => call({ ...rest, facts } as Given) as Awaited<Result>);
  };
  if (use === 'note') return conformed();
  return runtime.keys.whenReady(use === 'run' && !given?.readOnly ? 'write' : 'read', conformed) as Result;
}
