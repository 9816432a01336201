import { sum } from 'd3-array';
import { CROWD } from './anonymity.js';
import { asNumber, findBin, isAmount } from './bins.js';
import { importance } from './fit.js';
import type { Inputs, Model, ModelInput, Term } from './model.js';

/** A number is unusual once it is this share of the range beyond it, or this share of the smallest. */
const BEYOND = 0.25;
/** So many times too large or too small, a number is more likely in another unit. */
const OTHER_UNIT = 20;
/** A fact is optional where this share of the history lacks it. */
const OPTIONAL = 0.02;

const GAPS = {
  missing: 'is missing',
  unreadable: 'cannot be read as in past cases',
  new: 'has a value that no past case had',
  scale: 'is far outside its past range, as if in another unit',
};

/** Whether the case is like no example in this term. */
export function isUnusual(term: Term, bin: number, inputs: Inputs): boolean {
  if (term.link !== undefined) return false;
  if (!isAmount(term, bin)) return term.cases[bin] === 0 || (bin === 0 && inputs.has(term.key));
  const { range: [least, most] = [0, 0], smallest = 0, isAge } = term;
  const number = asNumber(inputs.get(term.key)?.value);
  const isTiny = !isAge && least >= 0 && number < BEYOND * smallest && (number > 0 || least >= 1);
  // The range omits `CROWD` people at each end, so a small history needs a wider margin.
  const margin = BEYOND + (10 * CROWD) / sum(term.cases);
  return isTiny || Math.max(least - number, number - most) > margin * (most - least);
}

/**
 * The facts in which a case is outside the training data, most important first, if they are most of what the model
 * relies on. Otherwise none. It names facts, and never a value.
 */
export function findGaps({ terms }: Model, inputs: ReadonlyMap<string, ModelInput>): string[] {
  const sharesNoFact = inputs.size > 0 && !terms.some(({ key }) => inputs.has(key));
  const gap = (term: Term): keyof typeof GAPS | undefined => (sharesNoFact ? 'missing' : gapInTerm(term, inputs));
  const lacking = terms.filter(gap).sort((a, b) => importance(b) - importance(a));
  const isMost = lacking.length > 0 && (sharesNoFact || 2 * sum(lacking, importance) > sum(terms, importance));
  return isMost ? [...new Set(lacking.map((term) => `"${term.link ?? term.name}" ${GAPS[gap(term)!]}`))] : [];
}

function gapInTerm(term: Term, inputs: Inputs): keyof typeof GAPS | undefined {
  const { key, link, cases, isAge, smallest = 0, range: [least, most] = [0, 0] } = term;
  if (!inputs.has(key)) return cases[0]! < OPTIONAL * sum(cases) ? 'missing' : undefined;
  if (link !== undefined) return undefined;
  const bin = findBin(term, inputs);
  if (bin === 0) return term.hasWords ? undefined : 'unreadable';
  if (!isAmount(term, bin)) return cases[bin] === 0 ? 'new' : undefined;
  const number = asNumber(inputs.get(key)?.value);
  if (isAge || number <= 0) return undefined;
  const isTooSmall = least >= 0 && number * OTHER_UNIT < smallest;
  return isTooSmall || (most > 1 && number > OTHER_UNIT * most) ? 'scale' : undefined;
}
