import { attemptsTag, auditedCaseTag, type Decision, outcomesTag } from '../audit/entries.js';
import { OVERRIDE, overridesTag } from '../audit/overrides.js';
import type { Memory } from '../core/domain/memory.js';
import { memoriesTag } from '../core/domain/scope.js';
import { HindsightError } from '../core/errors.js';
import { BRIEFING, briefingsTag } from '../core/records/briefings.js';
import { pagesOf, strictReader } from '../core/records/pages.js';
import { bodyOf, isLive, type LiveRecord } from '../core/records/record.js';
import { keyOf } from '../core/records/writes.js';
import type { Runtime } from '../core/runtime.js';
import { takenKey } from '../decide/person/taken.js';
import { drawnFromTag, jobKey } from '../memory/assistants/extraction/records.js';
import { flagKey, type MemoryReference } from '../memory/learning/flags.js';
import { verdictRemovals } from '../memory/learning/verdicts.js';
import { memoryOf } from '../memory/records.js';
import { callsTag } from '../routing/log.js';

/** The settings under which a memory has the most ledger entries. It may have been stored under others than today's. */
const JUDGED = { judgeByOutcome: true, matures: { afterDays: 1, as: 'good' } };

/** What is stored of a case, a run or a shared note: its memories, its audit records, and all that was made of them. */
export async function recordsOfCase(
  runtime: Runtime,
  tenantId: string,
  id: string,
  category?: string,
): Promise<LiveRecord[]> {
  const store = strictReader(runtime.store);
  const under = async (tags: string[], keep = (_: LiveRecord): boolean => true): Promise<LiveRecord[]> => {
    const found: LiveRecord[] = [];
    for (const tag of tags)
      for await (const page of pagesOf(store, { tag, limit: 200, order: 'oldest' }))
        found.push(...page.filter(isLive).filter(keep));
    return found;
  };
  // A private note is listed by its user, who is not known here. Its own id is no case's: every user may have a "contact".
  const memories = await under([memoriesTag(tenantId, category)], (record) => {
    const memory = bodyOf<Memory>(record);
    return memory.caseId === id || (memory.id === id && (memory.userId === undefined || memory.request !== undefined));
  });
  const decisions = await under(
    [auditedCaseTag(tenantId, id), attemptsTag(tenantId, id), briefingsTag(tenantId, id)],
    (record) =>
      ['decision', OVERRIDE, BRIEFING].includes(record.type) &&
      (category ?? bodyOf<Decision>(record).category) === bodyOf<Decision>(record).category,
  );
  const categories = new Set([...memories, ...decisions].map((record) => bodyOf<Memory>(record).category));
  if (categories.size > 1) {
    const names = [...categories].map((name) => JSON.stringify(name)).sort();
    const message = `The categories ${names.join(' and ')} each have this id, so nothing was erased. Name one as the category.`;
    throw new HindsightError('invalid_argument', message);
  }

  const runIds = new Set(decisions.map((record) => bodyOf<Decision>(record).runId));
  const ofRuns = await under(
    [...runIds].flatMap((runId) => [attemptsTag, outcomesTag, callsTag].map((tag) => tag(tenantId, runId))),
  );
  // Those of a run or a note that was named by its own id.
  const overrides = await under(
    [...new Set([...memories, ...decisions].map((record) => overridesTag(bodyOf<Memory>(record), id)))],
    (record) => bodyOf<Decision>(record).runId === id,
  );
  const drawn = await under(memories.map(({ key }) => drawnFromTag(key)));
  const all = [...memories, ...drawn];
  const learnedKeys = all.flatMap((record) => {
    const memory = memoryOf(record);
    const verdicts = [runtime.category(memory.category), JUDGED].flatMap((settings) =>
      verdictRemovals(memory, record.events ?? [], settings),
    );
    return [jobKey(record.key), flagKey(memory), takenKey(memory), ...verdicts.map(keyOf)];
  });
  // The runs of a case share one ledger key, which another of them may hold.
  const learned = (await store.get([...new Set(learnedKeys)]))
    .filter(isLive)
    .filter((record) => all.some(({ key }) => key === bodyOf<MemoryReference>(record).memory));
  return [
    ...new Map(
      [...all, ...decisions, ...overrides, ...ofRuns, ...learned].map((record) => [record.key, record]),
    ).values(),
  ];
}
