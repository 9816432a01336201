import type { Facts, RecallQuery } from '../../core/domain/memory.js';
import type { CandidateQuery } from '../../core/ports/search.js';
import { type Analysis, analyse, type Word } from './analyse.js';
import { datesIn } from './dates.js';
import { likenessLabel, sameFactsLabel } from './entry.js';
import { factLabel, featureOf, sizeFeature, sizeOf } from './features.js';
import { VAGUE_TERMS } from './stop-words.js';

const STOP_WORD_WEIGHT = 0.3;
const IDENTIFIER_WEIGHT = 2;
/** A longer request is searched by its first words, and as many identifiers from the rest. */
const MOST_WORDS = 512;
const MOST_NUMBERS = 6;

type Analysed = Pick<CandidateQuery, 'words' | 'numbers' | 'periods' | 'facts' | 'sameFacts' | 'required'>;

/** Turns a request, its facts and its filters into the features that the index knows. */
export function analyseQuery(
  { request, facts = {}, where = {} }: Pick<RecallQuery, 'request' | 'facts' | 'where'>,
  now = Date.now(),
): Analysed {
  const whole = analyse(request);
  const { periods, rest } = datesIn(request, now);
  // The day and the year of a date are neither amounts nor identifiers.
  const { words, numbers } = periods.length > 0 && whole.numbers.length > 0 ? analyse(rest) : whole;
  const identifiers = new Set(words.map(({ term }) => term).filter((term) => term.length >= 4 && /\d/.test(term)));
  return {
    words: wordsOf(whole.words, identifiers),
    numbers: numbers
      .slice(0, MOST_NUMBERS)
      .map(({ name, value }) => ({ feature: featureOf('number', name), value: sizeOf(value) })),
    periods,
    facts: factsOf(facts),
    sameFacts: sameFactsLabel(facts),
    required: labelsOf(where),
  };
}

function wordsOf(words: Analysis['words'], identifiers: ReadonlySet<string>): Analysed['words'] {
  const isIdentifier = ({ term }: Word): boolean => identifiers.has(term);
  const distinct = [...new Map(words.map((word) => [word.term, word])).values()];
  const tells = ({ term, telling }: Word): boolean => telling && !VAGUE_TERMS.has(term);
  const allTell = !distinct.some(tells);
  const further = distinct.slice(MOST_WORDS).filter(isIdentifier).slice(0, MOST_WORDS);
  return [...distinct.slice(0, MOST_WORDS), ...further].map((word) => ({
    feature: featureOf('word', word.term),
    weight: isIdentifier(word) ? IDENTIFIER_WEIGHT : word.telling ? 1 : STOP_WORD_WEIGHT,
    telling: isIdentifier(word) ? 'alone' : allTell || tells(word) ? 'yes' : 'no',
  }));
}

export function factsOf(facts: Facts): Analysed['facts'] {
  return Object.entries(facts).flatMap(([name, fact]): Analysed['facts'] => {
    if (fact === null) return [];
    if (typeof fact === 'number')
      return [{ feature: sizeFeature(name), weight: 1, value: sizeOf(fact), exactly: factLabel(name, fact) }];
    const values = [fact].flat();
    return values.map((value) => ({ feature: likenessLabel(name, value), weight: 1 / values.length }));
  });
}

function labelsOf({ kind, subjectId, threadId, facts = {} }: NonNullable<RecallQuery['where']>): number[] {
  const labels = Object.entries(facts).flatMap(([name, fact]) => [fact].flat().map((value) => factLabel(name, value)));
  if (kind !== undefined) labels.push(featureOf('kind', kind));
  if (subjectId !== undefined) labels.push(featureOf('subject', subjectId));
  if (threadId !== undefined) labels.push(featureOf('thread', threadId));
  return labels;
}
