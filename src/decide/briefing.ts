import { isDeepStrictEqual } from 'node:util';
import { attemptsTag } from '../audit/entries.js';
import type { Memory, RecalledMemory } from '../core/domain/memory.js';
import { ownersOf } from '../core/domain/scope.js';
import { HindsightError, hasCode, messageOf } from '../core/errors.js';
import { pastCase } from '../core/horizon.js';
import { LIMITS } from '../core/input/limits.js';
import type { Embedding } from '../core/ports/embedder.js';
import { begin } from '../core/records/order.js';
import { isLive, type Quote } from '../core/records/record.js';
import { brief, quoting, textOf } from '../evidence/briefing.js';
import { findMissing } from '../evidence/missing.js';
import type { Evidence, GivenEvidence } from '../evidence/source.js';
import { consult, SOURCES } from '../evidence/sources.js';
import { checkReasonOwners } from '../memory/outcome-event.js';
import { memoryOf, NOTE_CLAIM } from '../memory/records.js';
import type { Attempt } from './attempt.js';
import { stage } from './telemetry.js';
import type { Briefing, Shown } from './types.js';

type Gathered = Pick<Briefing, 'evidence' | 'absent' | 'standards'> & { parts: Evidence[] };

const CASE_FIELDS = ['tenantId', 'category', 'request', 'facts', 'subjectId', 'policyVersion'] as const;

/** The stage that gathers a run's evidence, and writes its context. */
export async function recallFor(attempt: Attempt): Promise<Briefing> {
  const work = async (): Promise<Briefing> => outerBriefing(attempt) ?? writeBriefing(attempt, await gather(attempt));
  // Erasure cannot reach a trace, so it has no fact's value, label or text.
  attempt.briefing = await stage(attempt, 'recall', work, ({ evidence: { risk, links, baseRate }, shown }) => ({
    runId: attempt.runId,
    risk: risk && { probability: risk.probability, version: risk.version, cases: risk.cases },
    links: links?.map(({ fact, cases, total, known, adverse }) => ({ fact, cases, total, known, adverse })),
    baseRate: baseRate && { cases: baseRate.cases, adverse: baseRate.adverse },
    precedents: shown.recalled.length,
    recalled: shown.recalled,
    lessons: shown.lessons,
  }));
  return attempt.briefing;
}

/** A run nested in a past case reuses that case's briefing, unless it asks about another case, or for less. */
function outerBriefing({ outer, case: own, limit, horizon }: Attempt): Briefing | undefined {
  const past = pastCase();
  if (!past || !outer) return undefined;
  const isSame =
    horizon.until === past.until &&
    limit === (outer.limit ?? limit) &&
    own.userId === outer.case.userId &&
    CASE_FIELDS.every((name) => own[name] === undefined || isDeepStrictEqual(own[name], outer.case[name]));
  return isSame || past.arm ? outer.briefing : undefined;
}

/** The reads run side by side, so that a store that is down costs one deadline and not one each. */
export async function gather(attempt: Attempt, sources = SOURCES): Promise<Gathered> {
  const { runtime, category, report, announcement, readOnly, protectedFacts, case: own } = attempt;
  const briefs = sources === SOURCES;
  const query = {
    run: { policyVersion: own.policyVersion },
    ...own,
    ...attempt.horizon,
    except: pastCase()?.except ?? (attempt.named ? attempt.key : undefined),
    limit: briefs ? (attempt.limit ?? 0) : 0,
    protectedFacts,
    earlier: attempt.transcript.earlier,
  };
  // A run that waited in the store began with its briefing.
  const beginning = readOnly ? undefined : (attempt.began ?? begin(runtime.store, ownersOf(own)));
  const embedding = query.limit > 0 || !readOnly ? embed(attempt) : Promise.resolve(undefined);
  const inquiry = { runtime, query, category, report, announcement, readOnly };
  const [said, began] = await Promise.all([
    Promise.all(consult(sources, inquiry, embedding).map(async (asked) => (await tolerate(attempt, asked)) ?? {})),
    beginning,
    findEarlierAttempts(attempt),
    readOnly || tolerate(attempt, runtime.trail.catchUp(own.tenantId, report)),
    embedding,
  ]);
  attempt.began = began;
  if (briefs) attempt.linkFigures = said.find(({ linkFigures }) => linkFigures)?.linkFigures;
  const bySource = new Map(sources.map((source, i) => [source, said[i] ?? {}]));
  const { absent, ...missing } = findMissing(bySource, inquiry, isWithheld(attempt));
  const parts = [...said, missing];
  const evidence: GivenEvidence = Object.assign({ memories: [] }, ...parts.map(({ given }) => given));
  const isUnread = attempt.degraded.some(({ part }) => part === 'recall' || part === 'store');
  if (isUnread && !evidence.previous) absent.push('previous');
  return { parts, evidence, absent, standards: Object.assign({}, ...parts.map(({ standards }) => standards)) };
}

/** Where a read fails, the run goes on without it, and `degraded` says so. */
function tolerate<T>({ report }: Attempt, read: Promise<T>): Promise<T | undefined> {
  return read.catch((error: unknown): undefined => {
    // The run could neither read its history nor be stored, so it fails before a model is paid for.
    if (hasCode(error, 'missing_dependency', 'migration_needed')) throw error;
    report({ part: 'recall', reason: messageOf(error) });
  });
}

function isWithheld({ category, monitored }: Attempt): boolean {
  return Boolean(category.shadow || monitored.arm?.heldOut);
}

/** An embedding that is too late for recall still serves the memory, if it comes before the executor returns. */
async function embed(attempt: Attempt): Promise<Embedding | undefined> {
  const { runtime, report, readOnly, case: own } = attempt;
  const keep = (embedding?: Embedding): void => {
    attempt.embedding = embedding;
  };
  const request = { tenantId: own.tenantId, text: own.request };
  return runtime.embeddings?.ofRequest(request, report, readOnly ? undefined : keep);
}

/** Refuses an id that is taken. After a race or an outage, the write still never replaces another's memory. */
async function findEarlierAttempts(attempt: Attempt): Promise<void> {
  const { runtime, runId, claim, report, case: own } = attempt;
  // A past case's id is already in use, by its own recorded decision.
  if (!attempt.named || pastCase()) return;
  const oldest = { tag: attemptsTag(own.tenantId, runId), limit: 1, order: 'oldest' } as const;
  const reading = Promise.all([runtime.store.get([attempt.key], report), runtime.store.list(oldest, report)]);
  const [[record], [first]] = (await tolerate(attempt, reading)) ?? [[], []];
  const taken = record?.claim ?? first?.claim ?? claim;
  if (taken !== claim) {
    const owner = taken === NOTE_CLAIM ? 'a note' : 'a run with another scope or request';
    throw new HindsightError('conflict', `The runId "${runId}" already belongs to ${owner}. Use a new runId.`);
  }
  if (record) checkReasonOwners(record, ownersOf(own), runId);
  attempt.earlier = {
    revision: [record?.revision, first?.revision].sort().findLast(Boolean),
    memory: isLive(record) ? memoryOf(record) : undefined,
    overridden: isLive(record) && record.overrides !== undefined,
    hasOutcomes: Boolean(record?.events?.length),
  };
}

function writeBriefing(attempt: Attempt, { parts, ...gathered }: Gathered): Briefing {
  const { category, horizon, monitored } = attempt;
  const { evidence } = gathered;
  const shadow = isWithheld(attempt);
  const sections = parts.flatMap(({ section }) => section ?? []);
  const segments = brief(sections, category.contextTokens);
  const lessons = parts
    .flatMap((part) => part.lessons ?? [])
    .filter((id) => !shadow && segments.some(({ source }) => source === id));
  const limits = {
    ...(horizon.until !== undefined && { asOf: new Date(horizon.until).toISOString() }),
    ...(horizon.blindTo !== undefined && { blind: true }),
  };
  const shown: Shown = {
    ...quotesAndMemories(segments, evidence.memories, evidence.previous),
    previous: evidence.previous?.id,
    learned: Object.assign(limits, ...parts.map(({ learned }) => learned)),
    ...(lessons.length > 0 && { lessons }),
    ...(shadow && { shadow }),
    ...(monitored.arm?.heldOut && { heldOut: true }),
  };
  return { shown, context: shadow ? '' : textOf(segments), given: shadow ? { memories: [] } : evidence, ...gathered };
}

/** A memory of a person that is not in the context gets an empty quote, to hold its id where erasure finds it. */
export function quotesAndMemories(context: Quote[], recalled: readonly RecalledMemory[], previous?: Memory): Shown {
  const memories = recalled.slice(0, LIMITS.memoriesInContext);
  const named = previous && !memories.some(({ id }) => id === previous.id) ? [...memories, previous] : memories;
  const unshown = named.filter(({ id }) => !context.some(({ source }) => source === id));
  return {
    recalled: memories.map(({ id, score, signals }) => ({ id, score, signals: { ...signals } })),
    quotes: [...context, ...unshown.map((memory) => quoting(memory, '')).filter(({ owners }) => owners.length > 0)],
  };
}
