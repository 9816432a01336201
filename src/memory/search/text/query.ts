import type { Facts, Where } from '../../../core/domain/memory.js';
import type { CandidateQuery } from '../../../core/ports/search.js';
import { type Analysis, analyse, type Word } from './analyse.js';
import { extractDates } from './dates.js';
import { likenessLabel, sameFactsLabel } from './entry.js';
import { equalLabels, factLabel, featureHash, logScale, sizeFeature, wordHash } from './features.js';
import { signsIn } from './signs.js';
import { VAGUE_TERMS } from './stop-words.js';

const STOP_WORD_WEIGHT = 0.3;
const IDENTIFIER_WEIGHT = 2;
/** A longer request is searched by its first words, and as many identifiers from the rest. */
const MOST_WORDS = 512;
const MOST_NUMBERS = 6;
const FOLLOW_UP = {
  length: 200,
  words: 2,
  cue: /^\W*(?:and|but|so|then|also|ok|okay|why)\b|\b(?:it|that|this|them|those|ones?)\b/i,
};
const LENDING = { turns: 3, words: 12 };

type Analysed = Pick<
  CandidateQuery,
  'words' | 'numbers' | 'periods' | 'facts' | 'sameFacts' | 'required' | 'alternatives'
>;

/** Turns a request, its facts and its filters into the features that the index knows. */
export function analyseQuery(
  asked: { request: string; facts?: Facts; where?: Where; earlier?: readonly string[] },
  now = Date.now(),
): Analysed {
  const { request, facts = {}, where = {}, earlier = [] } = asked;
  const whole = analyse(request);
  const { periods, rest } = extractDates(request, now);
  // The day and the year of a date are neither amounts nor identifiers.
  const { words, numbers } = periods.length > 0 && whole.numbers.length > 0 ? analyse(rest) : whole;
  const identifiers = new Set(words.map(({ term }) => term).filter((term) => term.length >= 4 && /\d/.test(term)));
  const signs = signsIn(request).map((sign) => ({ feature: wordHash(sign), weight: 1, telling: 'no' as const }));
  return {
    words: withEarlier([...queryWords(whole.words, identifiers), ...signs], request, earlier),
    numbers: numbers
      .slice(0, MOST_NUMBERS)
      .map(({ name, value }) => ({ feature: featureHash('number', name), value: logScale(value) })),
    periods,
    facts: queryFacts(facts),
    sameFacts: sameFactsLabel(facts),
    ...filterLabels(where),
  };
}

function queryWords(words: Analysis['words'], identifiers: ReadonlySet<string>): Analysed['words'] {
  const isIdentifier = ({ term }: Word): boolean => identifiers.has(term);
  const distinct = [...new Map(words.map((word) => [word.term, word])).values()];
  const tells = ({ term, telling }: Word): boolean => telling && !VAGUE_TERMS.has(term);
  const allTell = !distinct.some(tells);
  const further = distinct.slice(MOST_WORDS).filter(isIdentifier).slice(0, MOST_WORDS);
  return [...distinct.slice(0, MOST_WORDS), ...further].map((word) => ({
    feature: wordHash(word.term),
    weight: isIdentifier(word) ? IDENTIFIER_WEIGHT : word.telling ? 1 : STOP_WORD_WEIGHT,
    telling: isIdentifier(word) ? 'alone' : allTell || tells(word) ? 'yes' : 'no',
  }));
}

/** Whether a request depends on what was said before it: "And what do you recommend?", "How much is that?" */
export function isFollowUp(request: string): boolean {
  if (request.length > FOLLOW_UP.length) return false;
  const own = analyse(request).words.filter(({ term, telling }) => telling && !VAGUE_TERMS.has(term)).length;
  return own === 0 || (own <= FOLLOW_UP.words && FOLLOW_UP.cue.test(request));
}

/**
 * Adds the words of the user's last turns, the latest weighted most. They count for little unless it is a follow-up.
 */
function withEarlier(own: Analysed['words'], request: string, earlier: readonly string[]): Analysed['words'] {
  if (earlier.length === 0) return own;
  const words = new Map(own.map((word) => [word.feature, word]));
  let weight = isFollowUp(request) ? 1 : 0.35;
  for (const turn of earlier.slice(-LENDING.turns).reverse()) {
    const lent = queryWords(analyse(turn).words, new Set()).filter(
      ({ telling, weight }) => telling === 'yes' && weight === 1,
    );
    for (const word of lent.slice(0, LENDING.words))
      if (!words.has(word.feature)) words.set(word.feature, { ...word, weight });
    if (!isFollowUp(turn)) weight /= 3;
  }
  return [...words.values()];
}

export function queryFacts(facts: Facts): Analysed['facts'] {
  return Object.entries(facts).flatMap(([name, fact]): Analysed['facts'] => {
    if (fact === null) return [];
    if (typeof fact === 'number') return [{ feature: sizeFeature(name), weight: 1, value: logScale(fact) }];
    const values = [fact].flat();
    return values.map((value) => ({ feature: likenessLabel(name, value), weight: 1 / values.length }));
  });
}

/** The features by which these facts count in likeness, for a query's `ignored`. */
export function factFeatures(facts: Facts): number[] {
  return queryFacts(facts).map(({ feature }) => feature);
}

function filterLabels({ kind, subjectId, threadId, facts = {} }: Where): Pick<Analysed, 'required' | 'alternatives'> {
  const equals = Object.entries(facts).flatMap(([name, fact]) =>
    [fact].flat().map((value) => [factLabel(name, value), equalLabels(name, value)] as const),
  );
  const labels = equals.map(([label]) => label);
  if (kind !== undefined) labels.push(featureHash('kind', kind));
  if (subjectId !== undefined) labels.push(featureHash('subject', subjectId));
  if (threadId !== undefined) labels.push(featureHash('thread', threadId));
  return { required: labels, alternatives: Object.fromEntries(equals) };
}
