import { binOf, isAmount, numberOf } from './bins.js';
import { weightOf } from './fit.js';
import type { Inputs, Model, Term } from './model.js';
import { CROWD } from './people.js';

/** A number is unusual once it is this share of the range beyond it, or this share of the smallest. */
const BEYOND = 0.25;
/** So many times too large or too small, a number is more likely in another unit. */
const OTHER_UNIT = 20;
/** A fact is optional where this share of the history lacks it. */
const OPTIONAL = 0.02;

/** A term that the history cannot speak for in this case, and why. */
export interface Gap {
  term: Term;
  cause: 'missing' | 'unreadable' | 'new' | 'scale';
}

/** Whether the case is like no example in this term. */
export function isUnusual(term: Term, bin: number, inputs: Inputs): boolean {
  if (term.link !== undefined) return false;
  if (!isAmount(term, bin)) return term.cases[bin] === 0 || (bin === 0 && inputs.has(term.key));
  const { range: [least, most] = [0, 0], smallest = 0, isAge } = term;
  const number = numberOf(inputs.get(term.key)?.value);
  const isTiny = !isAge && least >= 0 && number < BEYOND * smallest && (number > 0 || least >= 1);
  // The range lacks a crowd at each end, which is more of a small history's.
  const margin = BEYOND + (10 * CROWD) / term.cases.reduce((a, b) => a + b);
  return isTiny || Math.max(least - number, number - most) > margin * (most - least);
}

/** The case's gaps, the weightiest first, if they are most of what the model relies on. Otherwise none. */
export function mismatchOf({ terms }: Model, inputs: Inputs): Gap[] {
  const sharesNoFact = inputs.size > 0 && !terms.some(({ key }) => inputs.has(key));
  const gaps = terms.flatMap((term): Gap[] => {
    const cause = sharesNoFact ? 'missing' : causeOf(term, inputs);
    return cause ? [{ term, cause }] : [];
  });
  if (gaps.length === 0) return [];
  const total = (some: readonly Term[]): number => some.reduce((sum, term) => sum + weightOf(term), 0);
  const isMost = sharesNoFact || total(gaps.map(({ term }) => term)) * 2 > total(terms);
  return isMost ? gaps.sort((a, b) => weightOf(b.term) - weightOf(a.term)) : [];
}

function causeOf(term: Term, inputs: Inputs): Gap['cause'] | undefined {
  const { key, link, cases, isAge, smallest = 0, range: [least, most] = [0, 0] } = term;
  if (!inputs.has(key)) return cases[0]! < OPTIONAL * cases.reduce((a, b) => a + b) ? 'missing' : undefined;
  if (link !== undefined) return undefined;
  const bin = binOf(term, inputs);
  if (bin === 0) return term.hasWords ? undefined : 'unreadable';
  if (!isAmount(term, bin)) return cases[bin] === 0 ? 'new' : undefined;
  const number = numberOf(inputs.get(key)?.value);
  if (isAge || number <= 0) return undefined;
  return (least >= 0 && number * OTHER_UNIT < smallest) || (most > 1 && number > OTHER_UNIT * most)
    ? 'scale'
    : undefined;
}
