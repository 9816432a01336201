import type { Facts } from '../../core/domain/memory.js';
import { isPlaceholder } from '../../core/input/fact-value.js';
import { factKey } from '../../core/input/facts.js';
import type { UnderWay } from '../../core/runtime.js';
import { identityOf, SUBJECT_COLUMN } from '../../memory/search/text/features.js';
import { count, keep, type LinkHistory, type Moment, othersOf, type Past } from './history.js';
import type { Ring, Rings } from './rings.js';

/** Of a fact that is a list. */
const MOST_VALUES = 4;

/** One linked value of a case, with all that is known of it. */
export interface Linked extends Past {
  fact: string;
  value: string;
  /** The median of its latest cases that are not known to have ended badly. */
  usualAmount?: number;
  rings: Ring[];
}

export function factIn(facts: Facts | undefined, name = ''): Facts[string] | undefined {
  return Object.entries(facts ?? {}).find(([own]) => factKey(own) === factKey(name))?.[1];
}

export function valuesOf(facts: Facts | undefined, link: string): string[] {
  const values = [factIn(facts, link) ?? []].flat().map((value) => String(value).trim());
  return [...new Set(values.filter((value) => !isPlaceholder(value)))].slice(0, MOST_VALUES);
}

/** `unstored` are earlier cases that the index lacks. */
export function linkedOf(
  history: LinkHistory,
  rings: Rings,
  facts: Facts | undefined,
  moment: Moment,
  unstored: readonly UnderWay[] = [],
): Linked[] {
  const { rules } = history;
  return rules.links.flatMap((fact) =>
    valuesOf(facts, fact).map((value): Linked => {
      const past = history.pastOf(fact, value, moment);
      for (const run of unstored) {
        if (!valuesOf(run.facts, fact).some((each) => each.toLowerCase() === value.toLowerCase())) continue;
        if (run.caseId !== undefined && history.hasCounted(run.caseId)) continue;
        const others = othersOf(rules, fact).map((other) => identityIn(run, other));
        count(past, run.at, moment.now);
        keep(past.latest, { at: run.at, ending: 0, amount: amountIn(run.facts, rules.amountFact), others });
      }
      return Object.assign(past, {
        fact,
        value,
        usualAmount: usualOf(past),
        rings: rings.of(fact, value, past, moment),
      });
    }),
  );
}

export function amountIn(facts: Facts | undefined, amountFact?: string): number {
  const amount = factIn(facts, amountFact);
  return typeof amount === 'number' ? amount : Number.NaN;
}

function identityIn({ facts, subjectId = [] }: UnderWay, fact: string): number {
  const value = fact === SUBJECT_COLUMN ? [subjectId].flat()[0] : factIn(facts, fact);
  return (typeof value === 'string' || typeof value === 'number') && !isPlaceholder(String(value))
    ? identityOf(value)
    : Number.NaN;
}

function usualOf({ latest }: Past): number | undefined {
  const stated = latest.filter(({ amount }) => Number.isFinite(amount));
  const honest = stated.filter(({ ending }) => ending !== 2);
  const amounts = new Float64Array((honest.length > 0 ? honest : stated).map(({ amount }) => amount)).sort();
  if (amounts.length === 0) return undefined;
  const median = amounts[amounts.length >> 1]! / 2 + amounts[(amounts.length - 1) >> 1]! / 2;
  // The index keeps a small number to about six digits, and a large one to five.
  return Number(median.toPrecision(Math.abs(median) < 1000 ? 6 : 5));
}
