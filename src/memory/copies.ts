import type { Memory, RecalledMemory } from '../core/domain/memory.js';
import { marksIn } from './search/text/spellings.js';

function marksOf({ request, text }: Pick<Memory, 'request' | 'text'>): string {
  return marksIn(request ?? text).join(' ');
}

/** Release 0.1.0 indexed "A+" like "A-", and 500 like -500. Only a text with a grade or a number can be such a pair. */
export function mayDifferFromCopies({ request, text }: Memory): boolean {
  return /\d|\b[A-HJ-Z]{1,3}\b|[+#]/.test((request ?? text).slice(1, 2000));
}

/** A memory, and those of its supposed copies that differ in a sign. One with the request's own signs comes first. */
export function withDistinct(memory: RecalledMemory, copies: readonly Memory[], request: string): RecalledMemory[] {
  const distinct = new Map([memory, ...copies].reverse().map((each) => [marksOf(each), each]));
  const asked = marksIn(request);
  const match = (marks: string): number =>
    marks === asked.join(' ') ? 2 : Number(asked.some((mark) => marks.split(' ').includes(mark)));
  return [...distinct]
    .sort(([a, one], [b, other]) => match(b) - match(a) || Number(other === memory) - Number(one === memory))
    .map(([, each]) => ({ ...each, score: memory.score, signals: { ...memory.signals } }));
}
