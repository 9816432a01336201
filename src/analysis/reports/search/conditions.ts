import { factKey } from '../../../core/input/facts.js';
import { analyse } from '../../../memory/search/text/analyse.js';
import { likenessLabel } from '../../../memory/search/text/entry.js';
import { decisionLabel, factLabel, featureOf, outcomeLabel } from '../../../memory/search/text/features.js';
import { termsOf, type Vocabulary } from './vocabulary.js';

/** Met by a row that has any of the features, or all of the words, or that ended with one of the labels. */
export interface Condition {
  features: number[];
  words: number[];
  outcomes: number[];
}

/** What stands between two commas of a search. Where no row meets it `whole`, a row must meet each of its `parts`. */
export interface Clause {
  whole: Condition;
  parts: Condition[];
}

/** A comma between digits belongs to a number. */
export function clausesOf(search: string, vocabulary: Vocabulary): Clause[] {
  const exact = named(search, vocabulary);
  const texts = exact && search.split(/[=:]/).length === 2 ? [search] : [];
  const clauses = search.split(/,(?!\d{3}\b)/).filter((text) => text.trim() !== '');
  // A link's value may itself hold a comma.
  const isOneValue = texts.length > 0 && exact?.features.some((feature) => vocabulary.values.has(feature));
  return (isOneValue ? texts : clauses).map((text): Clause => {
    const whole = named(text, vocabulary);
    if (whole) return { whole, parts: [] };
    const words = text.trim().split(/\s+/);
    const isName = (word: string): boolean =>
      [...vocabulary.names.values()].some((terms) => hasAll(terms, termsOf(word)));
    const telling = words.filter((word) => analyse(word).words.some((each) => each.telling) && !isName(word));
    const parts = words.length > 1 ? telling.map((word) => free(word, vocabulary)) : [];
    return { whole: free(text.trim(), vocabulary), parts };
  });
}

function hasAll(terms: readonly string[], wanted: readonly string[]): boolean {
  return wanted.length > 0 && wanted.every((term) => terms.includes(term));
}

/** "declined" finds "decline", and the other way round. */
function forms(label: string): string[] {
  const text = label.trim().toLowerCase();
  return [text, `${text}d`, `${text}ed`, text.replace(/d$/, ''), text.replace(/ed$/, ''), text.replace(/ied$/, 'y')];
}

function labelsOf(name: string, value: string): number[] {
  const text = value.trim().toLowerCase();
  const number = /^-?\d[\d,]*(\.\d+)?$/.test(text) ? [factLabel(name, Number(text.replaceAll(',', '')))] : [];
  const flag = text === 'true' || text === 'false' ? [likenessLabel(name, text === 'true')] : [];
  return [likenessLabel(name, text), ...number, ...flag];
}

/** "purpose=car", "decision: decline" or "outcome=repaid". */
function named(text: string, { names }: Vocabulary): Condition | undefined {
  const [, name = '', value = ''] = /^([^=:]+)[=:](.*)$/s.exec(text) ?? [];
  const key = factKey(name);
  if (key === 'decision') return { features: forms(value).map(decisionLabel), words: [], outcomes: [] };
  if (key === 'outcome') return { features: [], words: [], outcomes: forms(value).map(outcomeLabel) };
  const isKnown = [...names.keys()].some((each) => factKey(each) === key);
  // With "=", even a name that is too rare to have been learned is tried.
  if (!isKnown && (key === '' || text[name.length] !== '=')) return undefined;
  return { features: labelsOf(name, value), words: [], outcomes: [] };
}

function free(text: string, { names, values }: Vocabulary): Condition {
  const { words, numbers } = analyse(text);
  const telling = words.some((word) => word.telling) ? words.filter((word) => word.telling) : words;
  const terms = telling.map(({ term }) => term);
  const features = [...forms(text).map(decisionLabel), ...[...names.keys()].flatMap((name) => labelsOf(name, text))];
  for (const [label, value] of values) {
    const isNamed = terms.some((term) => value.terms.includes(term));
    if (isNamed && hasAll([...value.terms, ...(names.get(value.name) ?? [])], terms)) features.push(label);
  }
  // "24 months" is the number 24 in a fact whose name has "month".
  const [number] = numbers.length === 1 ? numbers : [];
  const rest = terms.filter((term) => term !== String(Math.abs(number?.value ?? Number.NaN)));
  for (const [name, own] of number ? names : []) if (hasAll(own, rest)) features.push(factLabel(name, number!.value));
  return { features, words: terms.map((term) => featureOf('word', term)), outcomes: forms(text).map(outcomeLabel) };
}
