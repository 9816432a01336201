import type { CategoryOptions } from '../../core/domain/category.js';
import type { Facts } from '../../core/domain/memory.js';
import { isPlaceholder } from '../../core/input/fact-value.js';
import { factKey } from '../../core/input/facts.js';

/** The most values that are read from a list. */
const MOST_VALUES = 4;

export interface LinkValue {
  fact: string;
  value: string;
}

export function getFact(facts: Facts = {}, name = ''): Facts[string] | undefined {
  if (Object.hasOwn(facts, name)) return facts[name];
  return Object.entries(facts).find(([own]) => factKey(own) === factKey(name))?.[1];
}

export function getAmount(facts: Facts | undefined, amountFact?: string): number {
  const amount = getFact(facts, amountFact);
  return typeof amount === 'number' ? amount : Number.NaN;
}

/** The things that a case names, such as its card and its device. */
export function linkValues({ links = [] }: CategoryOptions, facts: Facts | undefined): LinkValue[] {
  return links.flatMap((fact) => {
    const values = new Set([getFact(facts, fact) ?? []].flat().map((value) => String(value).trim()));
    return [...values]
      .filter((value) => !isPlaceholder(value))
      .slice(0, MOST_VALUES)
      .map((value) => ({ fact, value }));
  });
}

/** The facts of an earlier case that its links' figures depend on. */
export function linkFacts({ links = [], amountFact }: CategoryOptions): string[] {
  return amountFact === undefined ? [...links] : [...links, amountFact];
}
