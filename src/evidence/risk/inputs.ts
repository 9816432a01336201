import { riskOptionsOf } from '../../core/domain/category.js';
import type { Facts, FactValue } from '../../core/domain/memory.js';
import { factKey } from '../../core/input/facts.js';
import type { Category } from '../../core/runtime.js';
import { DAY_MS } from '../../core/time.js';
import { isBlank } from '../../risk/bins.js';
import type { Direction, Inputs } from '../../risk/model.js';
import { streakOf } from '../links/line.js';
import { amountIn, type Linked } from '../links/linked.js';

const OVER_USUAL = 'amount over the usual';

/** A link's own value is no input: it is an identifier, and its history speaks for it. */
export function inputsOf(facts: Facts, category: Category, linked: readonly Linked[] = [], now = 0): Inputs {
  const inputs = new Map<string, { name: string; value: FactValue; link?: string }>();
  for (const [name, value] of Object.entries(facts))
    if (!isBlank(value) && category.allows(name)) inputs.set(factKey(name), { name, value });
  for (const link of category.links ?? []) inputs.delete(factKey(link));
  // Of a list, the value with the most adverse outcomes speaks.
  for (const link of linked.toSorted((a, b) => a.adverse - b.adverse)) {
    for (const [name, value] of Object.entries(figuresOf(link, amountIn(facts, category.amountFact), now)))
      if (!Number.isNaN(value)) inputs.set(figureKey(link.fact, name), { name, value, link: link.fact });
  }
  return inputs;
}

/** With a space, which no fact's key has. */
function figureKey(link: string, figure: string): string {
  return `${factKey(link)} ${figure}`;
}

function figuresOf(link: Linked, amount: number, now: number): Record<string, number> {
  const { cases, latestKnown, usualAmount = Number.NaN, rings } = link;
  const daysSince = (at: number): number => (Number.isFinite(at) ? (now - at) / DAY_MS : Number.NaN);
  const shareBad = (some: Linked['latestKnown']): number =>
    some.filter(({ ending }) => ending === 2).length / some.length;
  const streak = streakOf(link);
  return {
    'cases in an hour': cases.hour,
    'cases in a day': cases.day,
    'cases in a week': cases.week,
    'cases in a month': cases.month,
    [OVER_USUAL]: usualAmount > 0 ? amount / usualAmount : Number.NaN,
    'bad outcomes in a row': streak,
    'days since those began': streak > 0 ? daysSince(latestKnown[streak - 1]!.at) : Number.NaN,
    'share bad of the latest 10': shareBad(latestKnown.slice(0, 10)),
    'days since a bad case': daysSince(link.lastAdverseAt),
    'most different others': Math.max(0, ...rings.map(({ count }) => count)),
    'share of others bad elsewhere': Math.max(
      0,
      ...rings.map(({ count, adverseElsewhere }) => adverseElsewhere / count),
    ),
  };
}

/** By the key of an input. The amount's direction also holds against each link's usual amount. */
export function directionsOf(category: Category): Map<string, Direction> {
  const { links = [], amountFact = '' } = category;
  const given = Object.entries(riskOptionsOf(category).directions);
  const directions = new Map(given.map(([name, direction]) => [factKey(name), direction]));
  const ofAmount = directions.get(factKey(amountFact));
  if (ofAmount) for (const link of links) directions.set(figureKey(link, OVER_USUAL), ofAmount);
  return directions;
}
