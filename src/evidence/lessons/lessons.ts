import type { Facts } from '../../core/domain/memory.js';
import { quotation, tokensOf } from '../../core/input/quotation.js';
import { flagWrites } from '../../learning/flags.js';
import { learnedIn } from '../../learning/learned.js';
import type { RatedLesson } from '../../learning/lessons.js';
import { lessonsRead } from '../../learning/reach.js';
import type { Segment } from '../briefing.js';
import type { Evidence, Inquiry, Source } from '../source.js';

const TEXT_TOKENS = 130;

/** What the category has learned from flags and verdicts. A run adds its own flag to that. */
export const lessons: Source = {
  name: 'lessons',
  async gather({ runtime, query, category, report }: Inquiry): Promise<Evidence<object>> {
    const learned = await learnedIn(runtime, { ...query, ...query.run }, report);
    const now = query.until ?? runtime.now();
    const relevant = lessonsFor(learned.lessons, query.facts ?? {}, now, query.blindTo !== undefined);
    const lines = (tokens: number): Segment[] => {
      let room = tokens;
      return relevant.flatMap(({ id, line, owners, of, at }) => {
        const text = `- ${line}\n`;
        if (tokensOf(text) > room) return [];
        room -= tokensOf(text);
        return { text, source: id, owners, of, at };
      });
    };
    return {
      section: { heading: 'Notes from earlier reflections:\n', share: 0.3, lines },
      standards: { calibration: category.shadow ? undefined : learned.calibration },
      learned: { state: learned.state },
      lessons: relevant.map(({ id }) => id),
    };
  },
  writes: flagWrites,
};

/** The lessons that a case reads, each as a dated line. A `blind` case gets no reason, which might be its own. */
function lessonsFor(
  lessons: readonly RatedLesson[],
  facts: Facts,
  now: number,
  blind = false,
): (RatedLesson & { line: string })[] {
  return lessonsRead(lessons, facts, now).map((lesson) => {
    const text = lesson.source === 'person' ? `A person advises: ${quotation(lesson.text, TEXT_TOKENS)}` : lesson.text;
    return {
      ...lesson,
      line: `${new Date(lesson.at).toISOString().slice(0, 10)}: ${text}${blind ? '' : (lesson.why ?? '')}`,
    };
  });
}
