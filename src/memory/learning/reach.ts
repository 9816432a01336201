import type { Facts } from '../../core/domain/memory.js';
import { DAY_MS } from '../../core/time.js';
import type { RatedLesson } from './lessons.js';

/** A note from reflections lapses this long after the last of them. */
const LAPSE_MS = 90 * DAY_MS;
/** A run reads at most this many lessons that are not pinned. */
const MOST_SHOWN = 4;

/** Whether runs read a lesson. It is `crowded out` where four others come before it. */
export type Reach = 'read' | 'retired' | 'lapsed' | 'crowded out';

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

/** For a lesson about one fact, of a case that has that fact. */
export function reachOf(lesson: RatedLesson, all: readonly RatedLesson[], now: number): Reach {
  if (lesson.status === 'retired') return 'retired';
  if (lessonsRead(all, Object.fromEntries(lesson.when ? [lesson.when] : []), now).includes(lesson)) return 'read';
  return hasLapsed(lesson, now) ? 'lapsed' : 'crowded out';
}
