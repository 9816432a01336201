import { hasFacts } from '../core/domain/memory.js';
import { pastCase } from '../core/horizon.js';
import type { Wanted } from '../core/ports/search.js';
import { IMPROVEMENTS_IN_TALK } from '../memory/learning/improvements.js';
import { readLearned } from '../memory/learning/learned.js';
import { LESSONS_SHARE, lessonLines, lessonsRead } from '../memory/learning/reach.js';
import { wasStoredThen } from '../memory/own-case.js';
import type { Segment } from './briefing.js';
import type { Evidence, Inquiry, Retrieval, Source } from './source.js';

/** What the category has learned from flags and verdicts. */
export const lessons: Source = {
  wants: (): Wanted => ({ decisions: true }),

  async gather({ runtime, query, category, report, readOnly }: Inquiry, retrieval: Retrieval): Promise<Evidence> {
    const learned = await readLearned(runtime, { ...query, ...query.run }, { report, readOnly, mayLag: true });
    const now = query.until ?? runtime.now();
    const [searched] = await Promise.allSettled([retrieval]);
    const decides = hasFacts(query.facts) || searched.status === 'rejected' || searched.value.found.hasDecisions;
    const worded = learned.lessons.map((lesson) =>
      decides ? lesson : { ...lesson, text: IMPROVEMENTS_IN_TALK[lesson.id] ?? lesson.text },
    );
    // A lesson's counts would include the verdict on a past case that has no date.
    const isCounted = await wasStoredThen(runtime, query);
    const fair = worded.filter(({ source }) => !isCounted || source !== 'outcomes');
    const relevant = lessonsRead(fair, query.facts ?? {}, now);
    const isBlind = !pastCase() && query.blindTo !== undefined;
    const lines = (tokens: number): Segment[] =>
      lessonLines(relevant, tokens, isBlind).map(({ id, line, owners, of, at }) => ({
        text: line,
        source: id,
        owners,
        of,
        at,
      }));
    return {
      section: { heading: 'Notes from earlier reflections:\n', share: LESSONS_SHARE, lines },
      standards: { calibration: category.shadow ? undefined : learned.calibration },
      learned: { state: learned.state },
      lessons: relevant.map(({ id }) => id),
    };
  },
};
