import type { ListingQuery, RecallQuery, Where } from '../core/domain/memory.js';
import { checkScope } from '../core/domain/scope.js';
import { HindsightError } from '../core/errors.js';
import { type Horizon, narrowed } from '../core/horizon.js';
import {
  checkId,
  checkKeys,
  checkObject,
  checkText,
  checkTime,
  optional,
  wholeNumber,
} from '../core/input/arguments.js';
import { factsByName, flattenFacts } from '../core/input/facts.js';
import { LIMITS } from '../core/input/limits.js';
import type { Category, Runtime } from '../core/runtime.js';
import { protectedAmong, storedFacts } from './case-facts.js';
import type { SearchRequest } from './search/index.js';

const DEFAULT_LIMIT = 4;

export interface CheckedQuery extends SearchRequest {
  /** The names of the protected attributes that were taken out of `facts`. */
  protectedFacts?: string[];
}

export function checkLimit(limit: unknown): number {
  return optional('limit', limit, wholeNumber(0, LIMITS.recall)) ?? DEFAULT_LIMIT;
}

export function checkQuery(runtime: Runtime, query: RecallQuery | ListingQuery, own: Horizon = {}): CheckedQuery {
  checkObject('The query', query);
  const scope = checkScope(query);
  const category = runtime.category(scope.category);
  const facts = optional('facts', query.facts, flattenFacts);
  const redact = runtime.redactor(scope.tenantId);
  const where = query.where === undefined ? undefined : checkWhere(query.where, category);
  return {
    ...scope,
    request: redact(checkText('request', where && query.request === undefined ? '' : query.request)),
    facts: facts && storedFacts(facts, category, redact),
    protectedFacts: facts && protectedAmong(facts, category),
    where: where && { ...where, facts: redact(where.facts) },
    limit: checkLimit(query.limit),
    since: optional('since', query.since, checkTime),
    ...narrowed({ ...own, until: optional('asOf', query.asOf, checkTime) }),
  };
}

function checkWhere(where: NonNullable<RecallQuery['where']>, category: Category): Where {
  checkKeys('where', where, ['kind', 'subjectId', 'threadId', 'facts', 'outcome']);
  const facts = optional('where.facts', where.facts, flattenFacts);
  const excluded = facts?.map(({ path }) => path.join('.')).find((name) => !category.allows(name));
  if (excluded !== undefined) {
    throw new HindsightError(
      'invalid_argument',
      `where.facts names "${excluded}", which this category does not keep. Remove it.`,
    );
  }
  return {
    kind: optional('where.kind', where.kind, checkId),
    subjectId: optional('where.subjectId', where.subjectId, checkId),
    threadId: optional('where.threadId', where.threadId, checkId),
    outcome: optional('where.outcome', where.outcome, checkId),
    facts: facts && factsByName(facts),
  };
}
