import { analyse } from './analyse.js';

/** The words with which people report a change. */
export const CHANGES = new Set(
  analyse(`now moved changed new raise raised anymore longer actually instead switched quit left started stopped sold bought
  married divorced lost promoted retired correction update updated recently increased dropped`).words.map(
    ({ term }) => term,
  ),
);

const LEAST_WORDS = 3;
const READ_CHARACTERS = 2000;
const OWN = /\b(?:i|we|my|our)\b/i;

/** What a message states, apart from its questions. `weight` is higher for news, a first person and a number. */
export function statementIn(message: string): { isNews: boolean; weight: number } | undefined {
  const clauses = message.slice(0, READ_CHARACTERS).split(/(?<=[.!?,;] |[。！？\n])/);
  // "Given that I earn 61,000 what can I borrow?" asks, and states too.
  const stated = clauses
    .filter(
      (clause) =>
        !/[?？؟]$/.test(clause.trimEnd()) ||
        (OWN.test(clause) && /\d{2}/.test(clause) && /\b(?:i|we) (?:now|earn|am|are|have)\b/i.test(clause)),
    )
    .join('');
  const { words } = analyse(stated);
  if (words.length < LEAST_WORDS) return undefined;
  const isNews = words.some(({ term }) => CHANGES.has(term));
  return { isNews, weight: Number(isNews) + Number(OWN.test(stated)) + Number(/\d/.test(stated)) };
}
