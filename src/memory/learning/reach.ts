import type { Facts } from '../../core/domain/memory.js';
import { estimateTokens, quotation } from '../../core/input/quotation.js';
import { DAY_MS } from '../../core/time.js';
import type { RatedLesson } from './lessons.js';

/** A note from reflections lapses this long after the last of them. */
const LAPSE_MS = 90 * DAY_MS;
/** A run reads at most this many lessons that are not pinned. */
const MOST_SHOWN = 4;
const TEXT_TOKENS = 130;
/** The part of a context that lessons may take. */
export const LESSONS_SHARE = 0.3;

/** Whether runs read a lesson. It is `crowded out` where four others come before it, and has `no room` where those before it fill the lessons' part of a context. */
export type Reach = 'read' | 'retired' | 'lapsed' | 'crowded out' | 'no room';

function hasLapsed({ source, at }: RatedLesson, now: number): boolean {
  return source === 'reflection' && now - at >= LAPSE_MS;
}

/** The lessons that a case with these facts reads. */
export function lessonsRead(lessons: readonly RatedLesson[], facts: Facts, now: number): RatedLesson[] {
  let shown = 0;
  return lessons.filter((lesson) => {
    const { status, when } = lesson;
    if (status === 'retired' || (when && facts[when[0]] !== when[1])) return false;
    return status === 'pinned' || (!hasLapsed(lesson, now) && shown++ < MOST_SHOWN);
  });
}

/** Those that fit in `tokens`, each as a dated line. A `blind` case gets no reason, which might be its own. */
export function lessonLines(
  lessons: readonly RatedLesson[],
  tokens: number,
  blind = false,
): (RatedLesson & { line: string })[] {
  let room = tokens;
  return lessons.flatMap((lesson) => {
    const text = lesson.source === 'person' ? `A person advises: ${quotation(lesson.text, TEXT_TOKENS)}` : lesson.text;
    const line = `- ${new Date(lesson.at).toISOString().slice(0, 10)}: ${text}${blind ? '' : (lesson.why ?? '')}\n`;
    if (estimateTokens(line) > room) return [];
    room -= estimateTokens(line);
    return { ...lesson, line };
  });
}

/** Whether runs read a lesson. For one about a fact, it assumes a case with that fact. */
export function reachOf(lesson: RatedLesson, all: readonly RatedLesson[], now: number, contextTokens: number): Reach {
  if (lesson.status === 'retired') return 'retired';
  const read = lessonsRead(all, Object.fromEntries(lesson.when ? [lesson.when] : []), now);
  if (!read.includes(lesson)) return hasLapsed(lesson, now) ? 'lapsed' : 'crowded out';
  return lessonLines(read, contextTokens * LESSONS_SHARE).some(({ id }) => id === lesson.id) ? 'read' : 'no room';
}
