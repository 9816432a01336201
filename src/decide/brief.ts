import type { Decision } from '../audit/entries.js';
import type { Memory, RecalledMemory } from '../core/domain/memory.js';
import { LIMITS } from '../core/input/limits.js';
import type { Quote } from '../core/records/record.js';
import { brief, quoting, textOf } from '../evidence/briefing.js';
import type { Given } from '../evidence/sources.js';
import type { Attempt } from './attempt.js';
import type { Gathered } from './gather.js';

/** What a run was shown, as its decision record keeps it. It is copied before the executor could change it. */
export interface Shown extends Pick<Decision, 'recalled' | 'lessons' | 'learned' | 'shadow' | 'heldOut' | 'previous'> {
  quotes: Quote[];
}

export interface Briefing {
  /** The executor's two arguments. */
  context: string;
  given: Given;
  shown: Shown;
}

/** A memory of a person that is not in the context gets an empty quote, to hold its id where erasure finds it. */
export function shownOf(context: Quote[], recalled: readonly RecalledMemory[], previous?: Memory): Shown {
  const memories = recalled.slice(0, LIMITS.memoriesInContext);
  const named = previous && !memories.some(({ id }) => id === previous.id) ? [...memories, previous] : memories;
  const unshown = named.filter(({ id }) => !context.some(({ source }) => source === id));
  return {
    recalled: memories.map(({ id, score, signals }) => ({ id, score, signals: { ...signals } })),
    quotes: [...context, ...unshown.map((memory) => quoting(memory, '')).filter(({ owners }) => owners.length > 0)],
  };
}

export function briefingOf(
  { runtime, until, blindTo, monitored, case: own }: Attempt,
  { evidence, given }: Gathered,
): Briefing {
  const { contextTokens, shadow: inShadow } = runtime.category(own.category);
  const heldOut = monitored.arm?.heldOut;
  const shadow = inShadow || heldOut;
  const segments = brief(
    evidence.flatMap(({ section }) => section ?? []),
    contextTokens,
  );
  const lessons = evidence
    .flatMap((each) => each.lessons ?? [])
    .filter((id) => !shadow && segments.some(({ source }) => source === id));
  const horizon = {
    ...(until !== undefined && { asOf: new Date(until).toISOString() }),
    ...(blindTo !== undefined && { blind: true }),
  };
  const shown: Shown = {
    ...shownOf(segments, given.memories, given.previous),
    previous: given.previous?.id,
    learned: Object.assign(horizon, ...evidence.map(({ learned }) => learned)),
    ...(lessons.length > 0 && { lessons }),
    ...(shadow && { shadow }),
    ...(heldOut && { heldOut }),
  };
  return shadow ? { context: '', given: { memories: [] }, shown } : { context: textOf(segments), given, shown };
}
