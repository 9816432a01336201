import * as v from 'valibot';
import { parseCall } from '../../core/domain/call-options.js';
import { type DecidedBy, hasFacts, type Memory, type Ruling } from '../../core/domain/memory.js';
import { type CheckedScope, checkScope, memoryKey, SCOPE } from '../../core/domain/scope.js';
import { decisionMeaning } from '../../core/domain/vocabulary.js';
import { HindsightError } from '../../core/errors.js';
import { pastCase, wasKnown } from '../../core/horizon.js';
import { ID, type Input, options } from '../../core/input/schema.js';
import type { Store } from '../../core/ports/store.js';
import { listAll, strictReader } from '../../core/records/pages.js';
import { isLive, type StoredRecord } from '../../core/records/record.js';
import type { Category, Runtime } from '../../core/runtime.js';
import { caseTag, memoryOf } from '../../memory/records.js';
import { caseText } from '../../memory/search/index.js';
import type { Conclusion } from '../types.js';

/** The scope is the one that the case was decided in. */
export const CASE_REFERENCE = options({
  ...SCOPE,
  caseId: v.optional(ID),
  /** Instead of `caseId`: a run, which selects its whole case if it has one. */
  runId: v.optional(ID),
});

export type CaseReference = Input<typeof CASE_REFERENCE>;

export interface FinalDecision {
  decision: string;
  reasons: string[];
  decidedBy: DecidedBy;
  /** The rule's id, or the person's name. */
  by?: string;
  at: string;
  /** The run that has the decision, or the id of an imported case. */
  runId: string;
}

type Final = Pick<Conclusion, 'decision' | 'reasons' | 'decidedBy'>;

export interface StoredMemory {
  record: StoredRecord & { body: string };
  memory: Memory;
}

export function liveMemories(records: readonly (StoredRecord | undefined)[]): StoredMemory[] {
  return records.filter(isLive).map((record) => ({ record, memory: memoryOf(record) }));
}

/** What can hold a case's decision: what was imported of it, then its runs, each oldest first. */
export async function memoriesOfCase(
  store: Pick<Store, 'list'>,
  scope: CheckedScope,
  caseId: string,
): Promise<StoredMemory[]> {
  const all = liveMemories(await listAll(store, { tag: caseTag(scope, caseId), limit: 100, order: 'oldest' }));
  const notes = all.filter(({ memory }) => memory.request === undefined);
  return [
    ...notes.filter(({ memory }) => memory.decision !== undefined || hasFacts(memory.facts)),
    ...all.filter((each) => !notes.includes(each)),
  ];
}

/** While a past case is decided again: nothing of that case, and others as they were then. */
function withinHorizon(kept: StoredMemory[]): StoredMemory[] {
  const past = pastCase();
  if (!past) return kept;
  return kept
    .filter(({ record }) => !past.arm && wasKnown(record) && record.key !== past.except)
    .filter(({ memory: { caseId } }) => caseId === undefined || caseId !== past.blindTo)
    .map(({ record }) => ({ record, memory: memoryOf(record, past.until) }));
}

/** Reads a case's memories. It fails in an outage, since this machine's copy may lack a person's decision. */
export async function findCase(runtime: Runtime, given: CaseReference): Promise<StoredMemory[]> {
  const { caseId: named, runId } = given;
  const [scope, store] = [checkScope(given), strictReader(runtime.store)];
  if ((named === undefined) === (runId === undefined))
    throw new HindsightError('invalid_argument', 'Name the case by either a caseId or a runId, and not both.');
  const run = runId === undefined ? [] : liveMemories(await store.get([memoryKey(scope, runId)]));
  const caseId = named ?? run[0]?.memory.caseId;
  const found = withinHorizon(caseId === undefined ? run : await memoriesOfCase(store, scope, caseId));
  if (found.length > 0) return found;
  throw new HindsightError(
    'not_found',
    `The category "${scope.category}" has no case "${named ?? runId}". Pass the tenantId, category and userId that it was decided with; it may also have been erased.`,
  );
}

/** The memory with a case's final decision: a person's latest, whatever has run since, or else the latest of any. */
export function findFinal(ofCase: readonly StoredMemory[]): StoredMemory | undefined {
  const time = ({ memory }: StoredMemory): number =>
    memory.decidedAt ? Date.parse(memory.decidedAt) : -Number.MAX_VALUE;
  return ofCase.toSorted((a, b) => time(a) - time(b)).findLast(({ memory }) => memory.decision !== undefined);
}

export function rulingOf({ decision, reasons, decidedBy, by, decidedAt, at, request, trust }: Memory): Ruling {
  const unrecorded = request !== undefined || trust === 'model' ? 'model' : 'person';
  return { decision, reasons, decidedBy: decidedBy ?? unrecorded, ...(by && { by }), at: decidedAt ?? at };
}

export function asFinal(memory: Memory): FinalDecision {
  const { decision = '', reasons = [], ...who } = rulingOf(memory);
  return { decision, reasons, ...who, runId: memory.id };
}

/** The memory that has a case's final decision. */
export async function finalMemory(runtime: Runtime, given: CaseReference): Promise<Memory> {
  const standing = findFinal(await findCase(runtime, given));
  if (standing) return standing.memory;
  throw new HindsightError(
    'not_found',
    `The case "${given.caseId ?? given.runId}" has no decision yet. Return one from its run, or give one with override.`,
  );
}

export async function finalDecision(runtime: Runtime, given: CaseReference): Promise<FinalDecision> {
  return asFinal(await finalMemory(runtime, parseCall('finalDecision', CASE_REFERENCE, given)));
}

/**
 * What a run's caller acts on: its `own` decision, unless a person has decided the case in one of `memories`. A person
 * accepts only the facts that they saw, so that a small loan's approval never answers for a large one.
 */
export function effectiveDecision(
  category: Category,
  run: Pick<Memory, 'request' | 'facts' | 'inputs'>,
  own: Final,
  memories: readonly (Memory | undefined)[],
): Final {
  const [decided] = memories
    .filter((each): each is Memory & { decidedAt: string } => each?.decidedAt !== undefined)
    .sort((a, b) => Date.parse(b.decidedAt) - Date.parse(a.decidedAt));
  if (!decided || own.decision === undefined) return own;
  const { decision = '', reasons = [] } = decided;
  const accepts = decisionMeaning(category, decision) === 'accept';
  return accepts && caseText(decided) !== caseText(run) ? own : { decision, reasons, decidedBy: 'person' };
}
