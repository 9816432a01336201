import { checkOptions, SCOPE_OPTIONS } from '../../core/domain/call-options.js';
import { type DecidedBy, hasFacts, type Memory, type Ruling, type Scope } from '../../core/domain/memory.js';
import { type CheckedScope, checkScope, memoryKey } from '../../core/domain/scope.js';
import { HindsightError } from '../../core/errors.js';
import { pastCase, wasKnown } from '../../core/horizon.js';
import { checkId, optional } from '../../core/input/arguments.js';
import type { Store } from '../../core/ports/store.js';
import { listAll, whole } from '../../core/records/pages.js';
import { isLive, type StoredRecord } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { caseTag, memoryOf } from '../../memory/records.js';

/** The scope is the one that the case was decided in. */
export interface CaseReference extends Scope {
  caseId?: string;
  /** Instead of `caseId`: a run, which stands for its whole case if it has one. */
  runId?: string;
}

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

export interface Kept {
  record: StoredRecord & { body: string };
  memory: Memory;
}

export const CASE_OPTIONS = [...SCOPE_OPTIONS, 'caseId', 'runId'];

export function keptIn(records: readonly (StoredRecord | undefined)[]): Kept[] {
  return records.filter(isLive).map((record) => ({ record, memory: memoryOf(record) }));
}

/** What can hold a case's decision: what was imported of it, then its runs, each oldest first. */
export async function memoriesOfCase(store: Pick<Store, 'list'>, scope: CheckedScope, caseId: string): Promise<Kept[]> {
  const all = keptIn(await listAll(store, { tag: caseTag(scope, caseId), limit: 100, order: 'oldest' }));
  const notes = all.filter(({ memory }) => memory.request === undefined);
  return [
    ...notes.filter(({ memory }) => memory.decision !== undefined || hasFacts(memory.facts)),
    ...all.filter((each) => !notes.includes(each)),
  ];
}

/** While a past case is decided again: nothing of that case, and others as they were then. */
function asItStood(kept: Kept[]): Kept[] {
  const past = pastCase();
  if (!past) return kept;
  return kept
    .filter(({ record }) => !past.arm && wasKnown(record) && record.key !== past.except)
    .filter(({ memory: { caseId } }) => caseId === undefined || caseId !== past.blindTo)
    .map(({ record }) => ({ record, memory: memoryOf(record, past.until) }));
}

/** It fails in an outage, since this machine's copy may lack a person's decision. */
export async function findCase(runtime: Runtime, given: CaseReference): Promise<Kept[]> {
  const [scope, store] = [checkScope(given), whole(runtime.store)];
  const [named, runId] = [optional('caseId', given.caseId, checkId), optional('runId', given.runId, checkId)];
  if ((named === undefined) === (runId === undefined))
    throw new HindsightError('invalid_argument', 'Name the case by either a caseId or a runId, and not both.');
  const run = runId === undefined ? [] : keptIn(await store.get([memoryKey(scope, runId)]));
  const caseId = named ?? run[0]?.memory.caseId;
  const found = asItStood(caseId === undefined ? run : await memoriesOfCase(store, scope, caseId));
  if (found.length > 0) return found;
  throw new HindsightError(
    'not_found',
    `The category "${scope.category}" has no case "${named ?? runId}". Pass the tenantId, category and userId that it was decided with; it may also have been erased.`,
  );
}

/** A person's latest decision, whatever has run since. Otherwise the latest that there is. */
export function standingIn(ofCase: readonly Kept[]): Kept | undefined {
  const time = ({ memory }: Kept): number => (memory.decidedAt ? Date.parse(memory.decidedAt) : -Number.MAX_VALUE);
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
  const standing = standingIn(await findCase(runtime, given));
  if (standing) return standing.memory;
  throw new HindsightError(
    'not_found',
    `The case "${given.caseId ?? given.runId}" has no decision yet. Return one from its run, or give one with override.`,
  );
}

export async function finalDecision(runtime: Runtime, given: CaseReference): Promise<FinalDecision> {
  checkOptions('finalDecision', given, CASE_OPTIONS);
  return asFinal(await finalMemory(runtime, given));
}
