import type { Facts } from '../../../core/domain/memory.js';
import { decisionMeaning } from '../../../core/domain/vocabulary.js';
import { factKey } from '../../../core/input/facts.js';
import type { CaseFilter, CaseQuery } from '../../../core/ports/cases.js';
import type { Store } from '../../../core/ports/store.js';
import { comparableValue, outcomeAt } from '../../../core/records/case-row.js';
import type { Category } from '../../../core/runtime.js';
import { analyse } from '../../../memory/search/index.js';

const COMPARISON = /^([^<=>]+)([<>])(=?)\s*(-?\d[\d,]*(?:\.\d+)?)\s*(%?)$/;
const LONGEST_PHRASE = 4;
/** The names and values of a category's facts are learned from this many of its latest cases. */
const EXAMPLES = 200;

type SearchValue = string | number | boolean;
type ValueFilter = Pick<CaseFilter, 'fact' | 'decisions' | 'labels'>;

/** What a search looks at in a case, apart from its text. */
export interface Searchable {
  facts?: Facts;
  decision?: string;
  label?: string;
  risk?: number;
}

/** One part of a search. */
export interface Condition {
  isMetBy(searched: Searchable): boolean;
  /** Database filters that together find the rows that meet it. */
  filters?: ValueFilter[];
  /** A case whose text has all these stems meets it too. */
  terms?: string[];
  /** No fact, decision or outcome is known to meet it. */
  isOnlyText?: boolean;
}

/** Reads what was typed as conditions, by the names and values that the cases in `range` have. */
export async function parseSearch(
  store: Store,
  category: Category,
  range: CaseFilter,
  text: string,
): Promise<Condition[]> {
  const latest: CaseQuery = { ...range, kinds: ['run', 'case'], order: 'newest', limit: EXAMPLES, withFacts: true };
  const examples = (await store.cases(latest)).map((row) => ({ ...row, label: outcomeAt(row)?.label }));
  const isStored = async (filter: ValueFilter): Promise<boolean> =>
    (await store.cases({ ...range, ...filter, order: 'newest', limit: 1 })).length > 0;
  return new SearchParser(category, examples, isStored).parse(text);
}

class SearchParser {
  private readonly values = new Map<string, Set<SearchValue>>();
  private readonly stems = new Map<string, string[]>();

  constructor(
    private readonly category: Category,
    private readonly examples: readonly Searchable[],
    private readonly isStored: (filter: ValueFilter) => Promise<boolean>,
  ) {
    for (const [name, value] of examples.flatMap(factValues))
      this.values.set(name, (this.values.get(name) ?? new Set()).add(value));
  }

  async parse(text: string): Promise<Condition[]> {
    // A comma between digits belongs to a number.
    const clauses = text.split(/,(?!\d{3}\b)/).flatMap((clause) => clause.trim() || []);
    // The value of `name=value` may itself hold a comma.
    const whole = clauses.length > 1 && text.split(/[=:]/).length === 2 && !/[<>]/.test(text) && this.namedValue(text);
    if (whole && (await this.isStored(whole))) return [exactly(whole)];
    const conditions = clauses.map(async (clause): Promise<Condition[]> => {
      const condition = await this.condition(clause);
      const phrases = condition.isOnlyText && /\s/.test(clause) ? this.phrases(clause) : [];
      return phrases.length > 0 ? Promise.all(phrases.map((phrase) => this.condition(phrase))) : [condition];
    });
    return (await Promise.all(conditions)).flat();
  }

  private async condition(clause: string): Promise<Condition> {
    const comparison = COMPARISON.exec(clause);
    if (comparison) return compared(comparison);
    const named = this.namedValue(clause);
    return named ? exactly(named) : this.freeText(clause);
  }

  /** For `name=value`, or `name:value` where an example has that name. */
  private namedValue(clause: string): ValueFilter | undefined {
    const [, name = '', sign, value = ''] = /^([^=:]+)([=:])(.*)$/s.exec(clause) ?? [];
    const key = factKey(name);
    if (key === 'decision') return { decisions: wordForms(value) };
    if (key === 'outcome') return { labels: wordForms(value) };
    const isFact = sign === '=' ? key !== '' : [...this.values.keys()].some((known) => factKey(known) === key);
    return isFact ? { fact: { name: name.trim(), values: valueForms(value) } } : undefined;
  }

  /** "used car 24 months" is two phrases. A stop word, or part of a fact's name, is none by itself. */
  private phrases(clause: string): string[] {
    const names = new Set([...this.values.keys()].flatMap((name) => this.stemsOf(name)));
    const [words, phrases]: [string[], string[]] = [clause.split(/\s+/), []];
    while (words.length > 0) {
      let length = Math.min(LONGEST_PHRASE, words.length);
      while (length > 1 && this.factsMeant(words.slice(0, length).join(' ')).length === 0) length--;
      const phrase = words.splice(0, length).join(' ');
      if (length > 1 || analyse(phrase).words.some(({ term, telling }) => telling && !names.has(term)))
        phrases.push(phrase);
    }
    return phrases;
  }

  /** What the examples have is common, and soon found among the latest cases. The database is asked for the rest. */
  private async freeText(text: string): Promise<Condition> {
    const [terms, forms] = [searchTerms(text), wordForms(text)];
    const isWord = ({ decision, label }: Searchable): boolean => isAmong(forms, decision) || isAmong(forms, label);
    const isMetBy = (searched: Searchable): boolean =>
      isWord(searched) || factValues(searched).some(([name, value]) => this.means(terms, name, value));
    // "repaid" asks how a loan ended, and the reasons for a defaulted one have the word too.
    if (this.examples.some(isWord)) return { isMetBy };
    const links = (this.category.links ?? []).map((name) => ({ fact: { name, values: [text] } }));
    const isCommon = this.examples.some(isMetBy);
    // Decisions have no index, so only a word that means one is looked up.
    const isDecision = forms.some((form) => decisionMeaning(this.category, form) !== 'unknown');
    const tried: ValueFilter[] = [{ labels: forms }, ...(isDecision ? [{ decisions: forms }] : []), ...links];
    if (!isCommon) tried.push(...this.factsMeant(text));
    const stored = await Promise.all(tried.map(this.isStored));
    const found = tried.filter((_, i) => stored[i]);
    if (found.length === 0) return { isMetBy, terms, isOnlyText: !isCommon };
    const filters = isCommon ? [...found, ...this.factsMeant(text)] : found;
    return { isMetBy, filters, terms: found.every(({ fact }) => fact) ? terms : undefined };
  }

  /** A number beside its fact's name is tried even where no example has it. */
  private factsMeant(text: string): ValueFilter[] {
    const terms = searchTerms(text);
    const typed = terms.length > 1 ? analyse(text).numbers.map(({ value }) => value) : [];
    return [...this.values].flatMap(([name, seen]) => {
      const values = [...new Set([...seen, ...typed])].filter((value) => this.means(terms, name, value));
      return values.length > 0 ? { fact: { name, values: values.map(String) } } : [];
    });
  }

  /** "24 months" means the value 24 of a fact whose name has "month", and "car" the value "used car". */
  private means(terms: readonly string[], name: string, value: SearchValue): boolean {
    const own = typeof value === 'number' ? [String(Math.abs(value))] : this.stemsOf(String(value));
    return (
      own.some((term) => terms.includes(term)) &&
      terms.every((term) => own.includes(term) || this.stemsOf(name).includes(term))
    );
  }

  /** The stems of a name's or a value's words: "usedCar", "used_car" and "car (used)" have the same. */
  private stemsOf(text: string): string[] {
    const stems = this.stems.get(text) ?? textTerms(text.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' '));
    this.stems.set(text, stems);
    return stems;
  }
}

export function textTerms(text: string): string[] {
  return analyse(text).words.map(({ term }) => term);
}

/** The text's terms without stop words, unless there is nothing else. */
function searchTerms(text: string): string[] {
  const telling = analyse(text).words.flatMap(({ term, telling }) => (telling ? term : []));
  return telling.length > 0 ? telling : textTerms(text);
}

/** `amount>10000`, or `risk>=30%` where no fact has that name. No index serves it. */
function compared([, name = '', sign, orEqual, digits = '', percent]: RegExpExecArray): Condition {
  const [key, bound] = [factKey(name), Number(digits.replaceAll(',', ''))];
  const holds = (value: SearchValue | undefined, limit: number): boolean =>
    typeof value === 'number' && (value === limit ? orEqual !== '' : value > limit === (sign === '>'));
  const isMetBy = (searched: Searchable): boolean => {
    const own = factValues(searched).filter(([fact]) => factKey(fact) === key);
    if (own.length > 0 || key !== 'risk') return own.some(([, value]) => holds(value, bound));
    return holds(searched.risk, percent || bound > 1 ? bound / 100 : bound);
  };
  return { isMetBy };
}

function exactly(filter: ValueFilter): Condition {
  const { fact, decisions = [], labels = [] } = filter;
  const key = fact && factKey(fact.name);
  const isWanted = ([name, value]: [string, SearchValue]): boolean =>
    isAmong(fact?.values ?? [], value) && factKey(name) === key;
  return {
    filters: [filter],
    isMetBy: (searched: Searchable): boolean =>
      isAmong(decisions, searched.decision) || isAmong(labels, searched.label) || factValues(searched).some(isWanted),
  };
}

function factValues({ facts = {} }: Searchable): [string, SearchValue][] {
  return Object.entries(facts).flatMap(([name, fact]) =>
    [fact ?? []].flat().map((value): [string, SearchValue] => [name, value]),
  );
}

function isAmong(forms: readonly (string | null)[], value?: SearchValue): boolean {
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
