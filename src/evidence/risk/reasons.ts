import type { Risk } from '../../core/domain/assessment.js';
import { riskOptionsOf } from '../../core/domain/category.js';
import type { FactValue } from '../../core/domain/memory.js';
import type { Category } from '../../core/runtime.js';
import { factIn } from '../links/values.js';
import { isAmount, isBlank } from './model/bins.js';
import type { Term } from './model/model.js';

/** A fact that raises the odds by less than about 5% is no reason. */
export const TELLING = 0.05;
const SAYS_LOW = /\b(?:low|insufficient|few|little|short|small)\b/i;
const SAYS_HIGH = /\b(?:high|excessive|many|much|long|large)\b/i;

/** A factor in words. `bin` is the case's in `term`, the one that counts most against it. */
export function reasonOf(
  { fact, value }: Risk['factors'][number],
  term: Term,
  bin: number,
  category: Category,
): string {
  if (bin === 0) return `${fact} ${isBlank(value as FactValue) ? 'was not given' : 'could not be read'}`;
  const { reasons, directions } = riskOptionsOf(category);
  const wording = factIn(reasons, fact);
  if (typeof wording === 'string' && isTrue(wording, factIn(directions, fact), term, bin)) return wording;
  return `${fact} is ${[value].flat().join(', ') || 'empty'}`;
}

/** A number's wording speaks of one end, so it is true only of the half of all cases at that end, and of no special code. */
function isTrue(wording: string, direction: unknown, term: Term, bin: number): boolean {
  if (!term.edges) return true;
  if (!isAmount(term, bin)) return false;
  const cases = term.cases.map((count, each) => (isAmount(term, each) ? count : 0));
  const total = (some: readonly number[]): number => some.reduce((a, b) => a + b, 0);
  const sideOf = (each: number): number => Math.sign(total(cases.slice(0, each)) - total(cases.slice(each + 1)));
  if (direction) return sideOf(bin) === (direction === 'up' ? 1 : -1);
  const isYesOrNo = term.edges.length === 1 && term.range?.[0] === 0 && term.range[1] === 1;
  const said = isYesOrNo ? 0 : Number(SAYS_HIGH.test(wording)) - Number(SAYS_LOW.test(wording));
  const riskier = Math.sign(total(cases.map((count, each) => count * sideOf(each) * term.effects[each]!)));
  return sideOf(bin) === (said || riskier);
}
