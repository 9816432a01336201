import type { Decision } from '../audit/entries.js';
import type { RecalledMemory } from '../core/domain/memory.js';
import { ownersOf } from '../core/domain/scope.js';
import { LIMITS } from '../core/input/limits.js';
import type { Quote } from '../core/records/record.js';
import { baseRateLine } from '../evidence/base-rate/base-rate.js';
import { contextSegments, textOf } from '../evidence/briefing.js';
import { type Learned, learnedIn } from '../learning/learned.js';
import { lessonsFor } from '../learning/lessons.js';
import { type Recollection, recall } from '../memory/recall.js';
import type { Attempt } from './attempt.js';

/** What a run was shown, copied before the executor could change it. */
export interface Shown extends Pick<Decision, 'recalled' | 'lessons' | 'learned' | 'shadow' | 'previous'> {
  quotes: Quote[];
}

/** What an answer is checked against. */
export interface Known extends Recollection {
  learned?: Learned;
}

export interface Prepared extends Known {
  shown: Shown;
  context: string;
}

export function recalledOf(memories: readonly RecalledMemory[]): Shown['recalled'] {
  return memories
    .slice(0, LIMITS.memoriesInContext)
    .map(({ id, score, signals }) => ({ id, score, signals: { ...signals } }));
}

/** The context, and an empty quote for each person's memory that is not in it, to hold that memory's id. */
export function withUnshown(context: Quote[], memories: readonly RecalledMemory[]): Quote[] {
  const unshown = memories
    .slice(0, LIMITS.memoriesInContext)
    .filter(({ id }) => !context.some(({ source }) => source === id));
  const quotes = unshown.map((memory) => ({
    text: '',
    source: memory.id,
    owners: ownersOf(memory),
    at: new Date(memory.at).getTime(),
  }));
  return [...context, ...quotes.filter(({ owners }) => owners.length > 0)];
}

/** The reads run side by side, so that a store that is down costs one deadline and not one each. */
export async function lookBack(attempt: Attempt, limit: number): Promise<Known> {
  const { runtime, report, until, blindTo } = attempt;
  const except = attempt.named ? attempt.key : undefined;
  const query = { ...attempt.case, limit, until, except, blindTo, run: attempt.case, surveyed: limit > 0 };
  const embedding = limit > 0 || !attempt.readOnly ? attempt.embed() : Promise.resolve(undefined);
  const [recollection, learned] = await Promise.all([
    attempt.tolerate('recall', recall(runtime, query, report, embedding), { memories: [], pinned: [] }),
    attempt.tolerate<Learned | undefined>('recall', learnedIn(runtime, query, report), undefined),
    attempt.checkRetry(),
    attempt.readOnly || attempt.tolerate('recall', runtime.trail.catchUp(query.tenantId, report), undefined),
    embedding,
  ]);
  return { ...recollection, learned };
}

export async function prepare(attempt: Attempt): Promise<Prepared> {
  const { runtime, until } = attempt;
  const known = await lookBack(attempt, attempt.limit);
  const { memories, pinned, baseRate, learned, weights } = known;
  const { contextTokens: tokens, freeText, adverseOutcomes, shadow } = runtime.category(attempt.case.category);
  const lessons = lessonsFor(
    learned?.lessons ?? [],
    attempt.case.facts ?? {},
    until ?? runtime.now(),
    attempt.blindTo !== undefined,
  );
  const quotes = contextSegments({
    memories,
    pinned,
    lessons,
    baseRate: baseRate && baseRateLine(baseRate, adverseOutcomes),
    tokens,
    freeText,
  });
  const read = shadow ? [] : lessons.map(({ id }) => id).filter((id) => quotes.some(({ source }) => source === id));
  const asOf = until === undefined ? undefined : new Date(until).toISOString();
  const shown: Shown = {
    recalled: recalledOf(memories),
    previous: known.previous?.id,
    quotes: withUnshown(quotes, memories),
    learned: {
      state: learned?.state,
      weights,
      asOf,
      ...(attempt.blindTo !== undefined && { blind: true }),
      baseRate: baseRate && { ...baseRate, outcomes: { ...baseRate.outcomes } },
    },
    ...(read.length > 0 && { lessons: read }),
    ...(shadow && { shadow }),
  };
  return { ...known, shown, context: shadow ? '' : textOf(quotes) };
}
