import { type Facts, hasFacts } from '../../core/domain/memory.js';
import { pastCase } from '../../core/horizon.js';
import { quotation, tokensOf } from '../../core/input/quotation.js';
import type { Wanted } from '../../core/ports/search.js';
import { flagWrites } from '../../memory/learning/flags.js';
import { IMPROVEMENTS_IN_TALK } from '../../memory/learning/improvements.js';
import { learnedIn } from '../../memory/learning/learned.js';
import type { RatedLesson } from '../../memory/learning/lessons.js';
import { lessonsRead } from '../../memory/learning/reach.js';
import { wasStoredThen } from '../../memory/own-case.js';
import type { Segment } from '../briefing.js';
import type { Evidence, Inquiry, Retrieval, Source } from '../source.js';

const TEXT_TOKENS = 130;

/** What the category has learned from flags and verdicts. A run adds its own flag to that. */
export const lessons: Source = {
  name: 'lessons',
  wants: (): Wanted => ({ decisions: true }),
  async gather(
    { runtime, query, category, report, readOnly }: Inquiry,
    retrieval: Retrieval,
  ): Promise<Evidence<object>> {
    const learned = await learnedIn(runtime, { ...query, ...query.run }, { report, readOnly, mayLag: true });
    const now = query.until ?? runtime.now();
    const [searched] = await Promise.allSettled([retrieval]);
    const decides = hasFacts(query.facts) || searched.status === 'rejected' || searched.value.found.hasDecisions;
    const worded = learned.lessons.map((lesson) =>
      decides ? lesson : { ...lesson, text: IMPROVEMENTS_IN_TALK[lesson.id] ?? lesson.text },
    );
    const isBlind = pastCase() ? await wasStoredThen(runtime, query) : query.blindTo !== undefined;
    const relevant = lessonsFor(worded, query.facts ?? {}, now, isBlind);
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
