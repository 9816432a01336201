import type { CategoryOptions } from '../../core/domain/category.js';
import { firstDecision } from '../../core/domain/decision.js';
import type { Memory, Outcome } from '../../core/domain/memory.js';
import { currentOutcome, inferredOutcome, maturityTime, type ReportedOutcome } from '../../core/domain/outcome.js';
import { memoryKey, ownersOf } from '../../core/domain/scope.js';
import { normalizeWord } from '../../core/domain/vocabulary.js';
import type { Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import type { RecordEvent, StoredRecord } from '../../core/records/record.js';
import { keyOf } from '../../core/records/writes.js';
import { caseTag } from '../records.js';
import { binOf } from './calibration.js';
import { type Counter, counterTag, ledgerRecord, ledgerRemoval, ledgerTag } from './counters.js';
import { flagWrites, type MemoryReference, referenceTo } from './flags.js';
import { ownVerdict, verdictByLabel } from './own-verdict.js';

/** A longer value is free text, and no pattern. */
const LONGEST_VALUE = 60;
const MOST_PATTERNS = 40;

type Pattern = [name: string, value: string | boolean];

/** The fields beside the evidence are a shared memory's only. */
export interface LedgerVerdict extends MemoryReference {
  policyVersion?: string;
  decision?: string;
  patterns?: Pattern[];
  reason?: string;
}

/**
 * What a memory's outcomes add to the ledger. Each verdict is an entry with its change from the one before, so the
 * counts are right at any date. Its key is its place in that order, so a repeated delivery counts once.
 */
export function outcomeWrites(
  memory: Memory,
  events: readonly RecordEvent[],
  category: CategoryOptions = {},
  replaces = false,
): Write[] {
  const verdicts = verdictSteps(memory, events, category);
  const keyAt = (i: number): string => verdictKey(memory, i);
  const waitingKey = waitingVerdictKey(memory, category);
  if (waitingKey !== undefined && events.length === 0 && verdicts.length > 0)
    return verdictWrites(memory, verdicts, () => waitingKey);
  // What it replaces may have been waiting to mature.
  const mayWait = replaces && category.matures && category.judgeByOutcome;
  const stale = [mayWait && keyAt(verdicts.length), waitingKey].flatMap((key) =>
    key ? ledgerRemoval(key, 'verdict') : [],
  );
  const flags = events.length > 0 && memory.reflection?.needsReview ? flagWrites(memory, false) : [];
  return [...verdictWrites(memory, verdicts, keyAt), ...stale, ...flags];
}

/** Removes all of a memory's verdict entries. A race may have left one for each outcome. */
export function verdictRemovals(memory: Memory, events: readonly RecordEvent[], category: CategoryOptions): Write[] {
  const length = Math.max(events.length, verdictSteps(memory, events, category).length);
  const keys = [...Array.from({ length }, (_, i) => verdictKey(memory, i)), waitingVerdictKey(memory, category)];
  return keys.flatMap((key) => (key ? ledgerRemoval(key, 'verdict') : []));
}

/** What changes among the verdicts when a person replaces a memory's decision. */
export function overrideWrites(
  before: Memory,
  after: Memory,
  events: readonly RecordEvent[],
  category: CategoryOptions,
): Write[] {
  const verdicts = outcomeWrites(after, events, category).filter(
    (write) => write.op === 'put' && write.record.type === 'verdict',
  );
  const writes = [...verdictRemovals(before, events, category), ...verdicts];
  return [...new Map(writes.map((write) => [keyOf(write), write])).values()];
}

/** Whether a memory has a verdict, or will once it matures. */
export function endsWithVerdict(memory: Memory, events: readonly RecordEvent[], category: CategoryOptions): boolean {
  return verdictSteps(memory, events, category).at(-1)?.correct !== undefined;
}

/** A memory's writes to the ledger, with a removal in the place of each verdict. */
export function withoutVerdicts(writes: readonly Write[]): Write[] {
  return writes.map((write) =>
    write.op === 'put' && write.record.type === 'verdict' ? ledgerRemoval(write.record.key, 'verdict') : write,
  );
}

/** The runs of a case share one key for the verdict that waits to mature, so that its last decision counts, once. */
function waitingVerdictKey(memory: Memory, { matures, judgeByOutcome }: CategoryOptions): string | undefined {
  const { caseId, request, decision } = memory;
  if (!matures || !judgeByOutcome || caseId === undefined || request === undefined || decision === undefined)
    return undefined;
  return digest('waiting verdict', caseTag(memory, caseId));
}

function verdictKey(memory: Memory, place: number): string {
  return digest('verdict', memoryKey(memory, memory.id), place);
}

interface VerdictStep extends Pick<Outcome, 'correct' | 'reason'> {
  at: number;
}

/**
 * Each verdict on the model's own decision, and each change in the current one. That of a maturing case lies in the
 * future, and the final decision says whether it matures.
 */
function verdictSteps(memory: Memory, events: readonly RecordEvent[], category: CategoryOptions): VerdictStep[] {
  const mayJudge = category.judgeByOutcome || events.some(({ correct }) => correct !== undefined);
  if (!mayJudge || ['rule', 'estimate'].includes(firstDecision(memory).decidedBy)) return [];
  const told = events.map((event) => ({
    ...(JSON.parse(event.body) as ReportedOutcome),
    correct: ownVerdict(memory, event, category),
    at: new Date(event.at).toISOString(),
  }));
  const moments = told.map((each, i): VerdictStep & { known: number } => ({
    ...each,
    at: Date.parse(each.at),
    known: i + 1,
  }));
  const maturity = category.judgeByOutcome ? maturityTime(memory, category) : undefined;
  if (maturity !== undefined) {
    const known = moments.filter(({ at }) => at <= maturity).length;
    moments.splice(known, 0, { at: maturity, known });
  }
  const steps: VerdictStep[] = [];
  for (const { at, known, correct: given, reason } of moments) {
    const outcome = currentOutcome(told.slice(0, known));
    const correct =
      outcome?.correct ?? verdictByLabel(memory, inferredOutcome(memory, outcome, category, at)?.label, category);
    // A lesson quotes the entry that counts, so a corrected reason takes the verdict off and adds it again.
    const last = steps.at(-1);
    if (given === false && last?.correct === false && reason !== undefined && reason !== last.reason)
      steps.push({ at });
    if (given !== undefined || correct !== steps.at(-1)?.correct) steps.push({ at, correct, reason });
  }
  return steps;
}

function verdictWrites(memory: Memory, verdicts: readonly VerdictStep[], keyAt: (place: number) => string): Write[] {
  const { userId, policyVersion } = memory;
  const own = firstDecision(memory).decision;
  const decision = own && normalizeWord(own);
  const isShared = userId === undefined && decision !== undefined;
  return verdicts.map(({ at, reason, correct }, i): Write => {
    const before = verdicts[i - 1]?.correct;
    const change = {
      judged: Number(correct !== undefined) - Number(before !== undefined),
      wrong: Number(correct === false) - Number(before === false),
    };
    const shared = isShared && { policyVersion, decision, patterns: factPatterns(memory), reason };
    const head = { key: keyAt(i), at: Math.max(at, Date.parse(memory.at)), owners: ownersOf(memory) };
    const record = verdictRecord(ledgerTag(memory), head, { ...referenceTo(memory), ...shared }, memory, change);
    return { op: 'put', record };
  });
}

/** `change` is what the entry adds to the numbers of judged and of wrong cases. The two never have opposite signs. */
export function verdictRecord(
  ledger: string,
  head: Pick<StoredRecord, 'key' | 'at' | 'owners'>,
  verdict: LedgerVerdict,
  { policyVersion = verdict.policyVersion, confidenceScore, lessons = [] }: Partial<Memory>,
  change: { judged: number; wrong: number },
): StoredRecord {
  const { decision, patterns = [] } = verdict;
  const counters: Counter[] = [
    ['verdict', policyVersion],
    ...lessons.map((id): Counter => ['shown', policyVersion, id]),
  ];
  if (confidenceScore !== undefined) counters.push(['confidence', undefined, binOf(confidenceScore)]);
  if (decision !== undefined) {
    counters.push(['decision', policyVersion, decision]);
    for (const pattern of patterns) counters.push(['pattern', policyVersion, decision, ...pattern]);
  }
  const tags = [
    ...(change.judged === 0 ? [] : counters.map((counter) => counterTag(ledger, counter))),
    ...(change.wrong === 0 ? [] : counters.map((counter) => counterTag(ledger, counter, 'wrong'))),
  ];
  return ledgerRecord(ledger, { ...head, type: 'verdict', tags }, verdict, change.judged + change.wrong < 0);
}

function factPatterns({ facts = {} }: Memory): Pattern[] {
  const isPattern = (fact: [string, unknown]): fact is Pattern =>
    typeof fact[1] === 'boolean' || (typeof fact[1] === 'string' && fact[1].length <= LONGEST_VALUE);
  return Object.entries(facts).filter(isPattern).slice(0, MOST_PATTERNS);
}
