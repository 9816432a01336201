import type { StoredDecision } from '../../audit/entries.js';
import { type Ending, rowEnding } from '../../core/domain/ending.js';
import type { Memory, NestedFacts, Turn } from '../../core/domain/memory.js';
import { type CheckedScope, memoriesTag, partitionOf } from '../../core/domain/scope.js';
import { isDecisionCategory } from '../../core/domain/vocabulary.js';
import type { PastCase } from '../../core/horizon.js';
import { rowForSchema } from '../../core/input/fact-cells.js';
import type { CaseFilter, StoredCaseRow } from '../../core/ports/cases.js';
import { finalRows, oneRowPerCase } from '../../core/records/case-row.js';
import { casePages, strictReader } from '../../core/records/pages.js';
import { bodyOf, isLive } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { reshaped } from '../../decide/replay.js';
import type { HindsightFlowOptions } from '../../decide/types.js';
import { memoryOf } from '../../memory/records.js';

const PAGE = 1000;

export interface Selection extends CheckedScope, Pick<CaseFilter, 'since' | 'until'> {
  limit?: number;
  sample?: number;
}

export interface ListedCase {
  caseKey: string;
  /** In a case that was imported with no date: when all such cases had been stored. */
  storedBy?: number;
}

/** A stored case, with what it takes to decide it again. */
export interface StoredCase {
  /** The memory with the final decision, and its row. */
  memory: Memory;
  row: StoredCaseRow;
  /** Absent in an imported case, and once it has been swept. */
  record?: StoredDecision;
  ending?: Ending;
  options: HindsightFlowOptions;
  /** For `decidingAgain`. */
  horizon: PastCase;
}

/** The runs and imported cases of one user, or else the shared ones. */
export function scopeCaseFilter(scope: CheckedScope): CaseFilter {
  const category = memoriesTag(scope.tenantId, scope.category);
  return { category, partitions: [partitionOf(scope)], kinds: ['run', 'case'] };
}

/** Lists each case once, oldest first, so that one fit of the estimate serves many. */
export async function listPastCases({ store }: Runtime, selection: Selection): Promise<ListedCase[]> {
  const { since, until, limit, sample } = selection;
  const filter = { ...scopeCaseFilter(selection), limit: PAGE };
  const isUndated = new Map<string, boolean>();
  newest: for await (const page of casePages(store, { ...filter, since, until, order: 'newest' })) {
    for (const { caseKey, undated } of page) {
      if (isUndated.size === limit && !isUndated.has(caseKey)) break newest;
      isUndated.delete(caseKey);
      isUndated.set(caseKey, undated);
    }
  }
  // A case key is a digest, so the lowest are a fair draw, and the same one each time.
  const drawn = new Set([...isUndated.keys()].sort().slice(0, sample));
  const keys = [...isUndated.keys()].filter((key) => drawn.has(key)).reverse();
  let storedBy = Number.NEGATIVE_INFINITY;
  if (keys.some((key) => isUndated.get(key))) {
    for await (const page of casePages(store, { ...filter, undated: true, order: 'oldest' }))
      storedBy = Math.max(storedBy, ...page.flatMap(({ at, outcomes }) => [at, outcomes[0]?.at ?? at]));
  }
  return keys.map((caseKey) => ({ caseKey, ...(isUndated.get(caseKey) && { storedBy }) }));
}

/** The conversation before the request. The system's turns are the old prompt, and the run's own turns come last. */
function historyOf({ turns = [] }: Partial<StoredDecision> = {}): Turn[] | undefined {
  const lastAsked = turns.findLastIndex(({ role }) => role === 'user');
  if (lastAsked < 0) return undefined;
  const isAnswered = turns[lastAsked + 1]?.role === 'model';
  return turns.slice(0, lastAsked + (isAnswered ? 2 : 1)).filter(({ role }) => role !== 'system');
}

/** Undefined where the case has been erased since it was listed. */
export async function readCase(
  runtime: Runtime,
  scope: CheckedScope,
  { caseKey, storedBy }: ListedCase,
): Promise<StoredCase | undefined> {
  const [{ store }, category] = [runtime, runtime.category(scope.category)];
  const rows = await store.cases({ ...scopeCaseFilter(scope), caseKeys: [caseKey], order: 'oldest', limit: PAGE });
  const [[first], [standing]] = [rows, oneRowPerCase(rows)];
  if (!first || !standing) return undefined;
  const ending = isDecisionCategory(category) ? rowEnding(category, standing, { now: runtime.now() }) : undefined;
  // A run from after the ending may have it in its request or facts.
  const endedAt = ending && ending.knownAt >= first.at ? ending.knownAt : Number.POSITIVE_INFINITY;
  const [row = first] = finalRows(rows.filter(({ at }) => at <= endedAt));
  const [stored] = await strictReader(store).get([row.key]);
  if (!isLive(stored)) return undefined;
  const [audited] = await strictReader(store).get(stored.audit ? [stored.audit] : []);
  const record = isLive(audited) ? bodyOf<StoredDecision>(audited) : undefined;
  const memory = memoryOf(stored);
  const { id, tenantId, userId, caseId, subjectId, policyVersion, inputs } = memory;
  // An undated case has no "before", and is decided with all the others known.
  const asOf = new Date(storedBy ?? first.at - 1);
  let facts: NestedFacts | undefined = memory.facts && reshaped(memory.facts, record?.factPaths);
  if (memory.facts && category.facts) facts = await rowForSchema(category.facts, memory.facts);
  const ids = { tenantId, userId, category: scope.category, caseId, asOf };
  const options: HindsightFlowOptions = {
    ...ids,
    subjectId,
    policyVersion,
    facts,
    request: memory.request ?? memory.text,
    history: historyOf(record),
    at: storedBy === undefined ? new Date(first.at) : undefined,
    // Only their digest was kept. It still keeps the case from triage.
    attachments: inputs === undefined ? undefined : [inputs],
    readOnly: true,
  };
  return { memory, row, record, ending, options, horizon: { ...ids, runId: id } };
}
