import type { Facts } from '../../../core/domain/memory.js';
import { factKey } from '../../../core/input/facts.js';
import type { CaseFilter } from '../../../core/ports/cases.js';
import { comparableValue } from '../../../core/records/case-row.js';
import { analyse } from '../../../memory/search/index.js';

type Value = string | number | boolean;

const COMPARISON = /^([^<=>]+)([<>])(=?)\s*(-?\d[\d,]*(?:\.\d+)?)\s*(%?)$/;
const LONGEST_PHRASE = 4;

/** What a search looks at in a case. A row has no `text`. */
export interface Searchable {
  facts?: Facts;
  decision?: string;
  label?: string;
  text?: string;
  risk?: number;
}

export interface Condition {
  /** Between them, these find the rows that meet it by a fact, a decision or an outcome. */
  filters: Pick<CaseFilter, 'fact' | 'decisions' | 'labels'>[];
  /** False for `name=value`, which a case's text cannot meet. */
  isFreeText: boolean;
  isMetBy(searched: Searchable): boolean;
}

/** Turns what was typed into conditions, by the names and values in a few of a category's cases. */
export class SearchParser {
  private readonly examples = new Map<string, Set<Value>>();
  private readonly stems = new Map<string, string[]>();

  constructor(
    cases: readonly Searchable[],
    private readonly links: readonly string[],
  ) {
    for (const [name, value] of cases.flatMap(factValues))
      this.examples.set(name, (this.examples.get(name) ?? new Set()).add(value));
  }

  condition(clause: string): Condition {
    const comparison = COMPARISON.exec(clause);
    if (comparison) return compared(comparison);
    const [, name = '', value = ''] = /^([^=:]+)[=:](.*)$/s.exec(clause) ?? [];
    const key = factKey(name);
    if (key === 'decision') return exactly({ decisions: wordForms(value) });
    if (key === 'outcome') return exactly({ labels: wordForms(value) });
    const isKnown = [...this.examples.keys()].some((known) => factKey(known) === key);
    // With "=", a name that none of the examples has is tried too.
    if (isKnown || (key !== '' && clause[name.length] === '='))
      return exactly({ fact: { name: name.trim(), values: valueForms(value) } });
    return this.freeText(clause.trim());
  }

  /** "used car 24 months" is two conditions. A stop word, or part of a fact's name, is none by itself. */
  phraseByPhrase(clause: string): Condition[] {
    const names = new Set([...this.examples.keys()].flatMap((name) => this.termsOf(name)));
    const namesFact = (words: string[]): boolean => this.freeText(words.join(' '), []).filters.some(({ fact }) => fact);
    const [words, conditions]: [string[], Condition[]] = [clause.split(/\s+/), []];
    while (words.length > 0) {
      let length = Math.min(LONGEST_PHRASE, words.length);
      while (length > 1 && !namesFact(words.slice(0, length))) length--;
      const phrase = words.splice(0, length).join(' ');
      if (length > 1 || analyse(phrase).words.some(({ term, telling }) => telling && !names.has(term)))
        conditions.push(this.condition(phrase));
    }
    return conditions;
  }

  /** "24 months" is met by the value 24 of a fact whose name has "month", and "car" by the value "used car". */
  private freeText(text: string, links = this.links): Condition {
    const { words, numbers } = analyse(text);
    const telling = words.filter((word) => word.telling);
    const terms = (telling.length > 0 ? telling : words).map(({ term }) => term);
    const hasTerms = (own: readonly string[]): boolean => terms.length > 0 && terms.every((term) => own.includes(term));
    const isMeant = ([name, value]: [string, Value]): boolean => {
      const own = typeof value === 'number' ? [String(Math.abs(value))] : this.termsOf(String(value));
      return own.some((term) => terms.includes(term)) && hasTerms([...own, ...this.termsOf(name)]);
    };
    const facts = [...new Set([...this.examples.keys(), ...links])].flatMap((name) => {
      const seen = [...(this.examples.get(name) ?? [])];
      // A link's value, or a number beside its fact's name, is tried even where no example has it.
      const typed = [
        ...(links.includes(name) ? [text] : []),
        ...(terms.length > 1 ? numbers.map(({ value }) => value) : []),
      ];
      const values = [...new Set([...seen, ...typed])].filter((value) => isMeant([name, value]));
      return values.length > 0 ? { fact: { name, values: values.map(String) } } : [];
    });
    const forms = wordForms(text);
    return {
      filters: [{ decisions: forms }, { labels: forms }, ...facts],
      isFreeText: true,
      isMetBy: (searched: Searchable): boolean =>
        [searched.decision, searched.label].some((word) => isAmong(forms, word)) ||
        factValues(searched).some(isMeant) ||
        hasTerms(analyse(searched.text ?? '').words.map(({ term }) => term)),
    };
  }

  /** The stems of a name's or a value's words: "usedCar", "used_car" and "car (used)" have the same. */
  private termsOf(text: string): string[] {
    const terms =
      this.stems.get(text) ?? analyse(text.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ')).words.map(({ term }) => term);
    this.stems.set(text, terms);
    return terms;
  }
}

/** What stands between the commas of a search. A comma between digits belongs to a number. */
export function splitClauses(search: string): string[] {
  return search.split(/,(?!\d{3}\b)/).flatMap((clause) => clause.trim() || []);
}

/** `amount>10000`, or `risk>=30%` where no fact has that name. No index serves it. */
function compared([, name = '', sign, orEqual, digits = '', percent]: RegExpExecArray): Condition {
  const [key, bound] = [factKey(name), Number(digits.replaceAll(',', ''))];
  const holds = (value: Value | undefined, limit: number): boolean =>
    typeof value === 'number' && (value === limit ? orEqual !== '' : value > limit === (sign === '>'));
  const isMetBy = (searched: Searchable): boolean => {
    const own = factValues(searched).filter(([fact]) => factKey(fact) === key);
    if (own.length > 0 || key !== 'risk') return own.some(([, value]) => holds(value, bound));
    return holds(searched.risk, percent || bound > 1 ? bound / 100 : bound);
  };
  return { filters: [{}], isFreeText: false, isMetBy };
}

function exactly(filter: Condition['filters'][number]): Condition {
  const { fact, decisions = [], labels = [] } = filter;
  const isWanted = ([name, value]: [string, Value]): boolean =>
    fact !== undefined && isAmong(fact.values, value) && factKey(name) === factKey(fact.name);
  return {
    filters: [filter],
    isFreeText: false,
    isMetBy: (searched: Searchable): boolean =>
      isAmong(decisions, searched.decision) || isAmong(labels, searched.label) || factValues(searched).some(isWanted),
  };
}

function factValues({ facts = {} }: Searchable): [string, Value][] {
  return Object.entries(facts).flatMap(([name, fact]) =>
    [fact ?? []].flat().map((value): [string, Value] => [name, value]),
  );
}

function isAmong(forms: readonly (string | null)[], value?: Value): boolean {
  return value !== undefined && forms.includes(comparableValue(value));
}

/** "declined" finds "decline", and the other way round. */
function wordForms(word: string): string[] {
  const text = comparableValue(word);
  const stems = [text.replace(/d$/, ''), text.replace(/ed$/, ''), text.replace(/ied$/, 'y')];
  return [...new Set([text, `${text}d`, `${text}ed`, ...stems])];
}

/** "1,500" also finds the number 1500. */
function valueForms(value: string): string[] {
  const text = comparableValue(value);
  return /^-?\d[\d,]*(\.\d+)?$/.test(text) ? [...new Set([text, String(Number(text.replaceAll(',', '')))])] : [text];
}
