import { hasFacts, type Memory } from '../core/domain/memory.js';
import { currentOutcome, type ReportedOutcome } from '../core/domain/outcome.js';
import { memoriesTag, ownersOf } from '../core/domain/scope.js';
import { normalizeWord } from '../core/domain/vocabulary.js';
import type { OutcomeState, StoredCaseRow } from '../core/ports/cases.js';
import { caseKey, decisionSteps } from '../core/records/case-row.js';
import { bodyOf, isLive, type StoredRecord } from '../core/records/record.js';
import { eventsAbout } from '../memory/outcome-event.js';

/** The body of a live memory. One that was tampered with may be null, and must still be stored for `verify` to name. */
export function storedMemory(record: StoredRecord | undefined): Memory | null {
  const isMemory = isLive(record) && record.type === 'memory' && record.partition !== undefined;
  return isMemory ? bodyOf<Memory | null>(record) : null;
}

/** The row of a live memory, with all its facts. No other record has one. */
export function caseRow(record: StoredRecord | undefined, memory = storedMemory(record)): StoredCaseRow | undefined {
  if (!memory || record?.partition === undefined) return undefined;
  const { key, revision, at, partition, monitored } = record;
  const { tenantId, subjectId, caseId, decision, facts } = memory;
  const isCase = !memory.pinned && (hasFacts(facts) || decision !== undefined);
  return {
    key,
    revision,
    category: memoriesTag(tenantId, memory.category),
    partition,
    caseKey: caseId === undefined ? key : caseKey(memory, caseId),
    kind: memory.request !== undefined ? 'run' : isCase ? 'case' : 'note',
    at,
    undated: memory.undated === true,
    subjects: ownersOf({ tenantId, subjectId }),
    ...decisionSteps(memory),
    triageWould: memory.triageWould && normalizeWord(memory.triageWould),
    policy: memory.policyVersion,
    confidence: memory.confidenceScore,
    risk: monitored?.risk,
    heldOut: monitored?.arm?.heldOut,
    unit: monitored?.arm?.unit,
    groups: monitored?.groups,
    outcomes: outcomeStates(record, decision),
    facts,
  };
}

function outcomeStates({ events = [] }: StoredRecord, decision?: string): OutcomeState[] {
  const told = eventsAbout(decision, events).map(({ body, at }) => ({
    time: at,
    ...(JSON.parse(body) as ReportedOutcome),
  }));
  const states: OutcomeState[] = [];
  for (const [i, { time }] of told.entries()) {
    const { label: given, correct } = currentOutcome(told.slice(0, i + 1)) ?? {};
    const [label, last] = [given && normalizeWord(given), states.at(-1)];
    if (label !== last?.label || correct !== last?.correct) states.push({ at: time, label, correct });
  }
  return states;
}
