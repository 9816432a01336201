import { type ListingQuery, QUERY, type RecallQuery, type Where } from '../core/domain/memory.js';
import { HindsightError } from '../core/errors.js';
import { type Horizon, narrowHorizon } from '../core/horizon.js';
import { factsByName, flattenFacts } from '../core/input/facts.js';
import { OBJECT, parse, parseOptions } from '../core/input/schema.js';
import type { Category, Redactor, Runtime } from '../core/runtime.js';
import { protectedAmong, storedFacts } from './case-facts.js';
import type { SearchRequest } from './search/index.js';

export interface CheckedQuery extends SearchRequest {
  /** The names of the protected attributes that were taken out of `facts`. */
  protectedFacts?: string[];
}

/** It reads the options of a query alone, so the caller must refuse any that it does not know. */
export function checkQuery(runtime: Runtime, query: RecallQuery | ListingQuery, own: Horizon = {}): CheckedQuery {
  const given = parse('The query', OBJECT, query);
  const known = Object.fromEntries(Object.keys(QUERY.entries).map((key) => [key, given[key]]));
  if (known.where && known.request === undefined) known.request = '';
  const { request, facts: nested, where, asOf, ...rest } = parseOptions('The query', QUERY, known);
  const [category, redact] = [runtime.category(rest.category), runtime.redactor(rest.tenantId)];
  const facts = nested === undefined ? undefined : flattenFacts('facts', nested);
  return {
    request: redact(request),
    facts: facts && storedFacts(facts, category, redact),
    protectedFacts: facts && protectedAmong(facts, category),
    where: where && checkWhere(where, category, redact),
    ...rest,
    ...narrowHorizon({ at: own.at, blindTo: own.blindTo, until: asOf }),
  };
}

function checkWhere({ facts: nested, ...where }: ListingQuery['where'], category: Category, redact: Redactor): Where {
  if (nested === undefined) return where;
  const facts = flattenFacts('where.facts', nested);
  const excluded = facts.map(({ path }) => path.join('.')).find((name) => !category.allows(name));
  if (excluded === undefined) return { ...where, facts: redact(factsByName(facts)) };
  const message = `where.facts names "${excluded}", which this category does not keep. Remove it.`;
  throw new HindsightError('invalid_argument', message);
}
