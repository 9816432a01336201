import { riskOptionsOf } from '../../core/domain/category.js';
import type { Facts, FactValue } from '../../core/domain/memory.js';
import { parseIso } from '../../core/input/dates.js';
import { readText } from '../../core/input/fact-value.js';
import { factKey } from '../../core/input/facts.js';
import type { Category } from '../../core/runtime.js';
import { DAY_MS } from '../../core/time.js';
import type { LinkFigures } from '../links/figures.js';
import { getAmount } from '../links/values.js';
import { isBlank } from './model/bins.js';
import type { Direction, ModelInput } from './model/model.js';

const OVER_USUAL = 'amount over the usual';
/**
 * Divided by the distinct values of another link, so that a device earns no trust by cycling cards. It never raises the
 * risk.
 */
const GOOD_RECORD = 'good outcomes for each other';

const STREAK_AGE = 'days since it turned bad';

type Figures = Record<string, (link: LinkFigures, now: number) => number>;

const BAD_RECORD: Figures = {
  'bad outcomes in a row': ({ streak }: LinkFigures): number => streak,
  'share bad of the latest 10': ({ recentAdverseShare }: LinkFigures): number => recentAdverseShare,
  'recency of a bad case': ({ lastAdverseAt }: LinkFigures, now: number): number =>
    lastAdverseAt === undefined ? 0 : 1 / (1 + Math.max(0, now - lastAdverseAt) / DAY_MS),
};

/** None of these falls as a link gains a case, a card or a bad outcome, and none may lower the risk as it grows. */
const WARNING_SIGNS: Figures = {
  'cases in an hour': ({ velocity }: LinkFigures): number => velocity.hour,
  'cases in a day': ({ velocity }: LinkFigures): number => velocity.day,
  'cases in a week': ({ velocity }: LinkFigures): number => velocity.week,
  'cases in a month': ({ velocity }: LinkFigures): number => velocity.month,
  ...BAD_RECORD,
  'most different others': mostOthers,
  'others bad elsewhere': ({ others }: LinkFigures): number =>
    Math.max(0, ...others.map((ring) => ring.adverseElsewhere)),
};

/**
 * The model's inputs for a case. A link gives its history's figures, never its value. `now` is the case's time or, if
 * it is `undated`, that of its import.
 */
export function modelInputs(
  facts: Facts,
  category: Category,
  linked: readonly LinkFigures[] = [],
  now = 0,
  undated = false,
): Map<string, ModelInput> {
  const inputs = new Map<string, ModelInput>();
  for (const [name, given] of Object.entries(facts)) {
    if (isBlank(given) || !category.allows(name)) continue;
    const age = ageInDays(given, now);
    // Older releases stored "$40,000" and "false" as text.
    const value = age ?? (typeof given === 'string' ? readText(given) : given) ?? given;
    inputs.set(factKey(name), { name, value, ...(age !== undefined && { ageAt: undated ? 'import' : 'case' }) });
  }
  for (const link of category.links ?? []) inputs.delete(factKey(link));
  // For a list, the value with the most adverse outcomes is used.
  for (const link of linked.toSorted((a, b) => a.adverse - b.adverse)) {
    const set = (name: string, value: number, more?: Partial<ModelInput>): void => {
      if (!Number.isNaN(value)) inputs.set(figureKey(link.fact, name), { name, value, link: link.fact, ...more });
    };
    for (const [name, figure] of Object.entries(WARNING_SIGNS)) set(name, figure(link, now));
    set(STREAK_AGE, streakAge(link, now), {
      fades: Object.keys(BAD_RECORD).map((name) => figureKey(link.fact, name)),
      // What has never had a good outcome does not recover.
      staysFresh: link.known === link.adverse,
    });
    set(GOOD_RECORD, Math.min(link.known - link.adverse, link.latest) / Math.max(1, mostOthers(link)));
    const amount = getAmount(facts, category.amountFact);
    // A first amount counts as usual. Were it missing, it would mean "new", and any second case would lower the risk.
    set(OVER_USUAL, amount / (link.usualAmount && link.usualAmount > 0 ? link.usualAmount : amount));
  }
  return inputs;
}

/** The days from an ISO date to `now`: whole ones, unless it has a time. With no zone it is in UTC. */
function ageInDays(value: FactValue, now: number): number | undefined {
  const date = typeof value === 'string' ? parseIso(value.trim()) : undefined;
  if (!date) return undefined;
  const age = (now - date.time) / DAY_MS;
  return date.precision === 'time' ? age : Math.floor(age);
}

/** The input key of a link's figure. It has a space, which no fact's key has. */
function figureKey(link: string, figure: string): string {
  return `${factKey(link)} ${figure}`;
}

/** The days since a streak of bad outcomes began, since a compromised terminal may have recovered. */
function streakAge({ streak, streakBeganAt }: LinkFigures, now: number): number {
  return streak === 0 ? Number.NaN : (now - (streakBeganAt ?? now)) / DAY_MS;
}

function mostOthers({ others }: LinkFigures): number {
  return Math.max(0, ...others.map(({ count }) => count));
}

/** The monotonic constraints, by input key. The amount's also applies to its ratio to each link's usual amount. */
export function inputDirections(category: Category): Map<string, Direction> {
  const { links = [], amountFact = '' } = category;
  const given = Object.entries(riskOptionsOf(category).directions);
  const directions = new Map(given.map(([name, direction]) => [factKey(name), direction]));
  const ofAmount = directions.get(factKey(amountFact));
  for (const link of links) {
    for (const sign of Object.keys(WARNING_SIGNS)) directions.set(figureKey(link, sign), 'up');
    for (const figure of [GOOD_RECORD, STREAK_AGE]) directions.set(figureKey(link, figure), 'down');
    if (ofAmount) directions.set(figureKey(link, OVER_USUAL), ofAmount);
  }
  return directions;
}

/** Each fact's special codes, by the key of its input. */
export function specialCodes(category: Category): Map<string, number[]> {
  return new Map(Object.entries(riskOptionsOf(category).special).map(([name, codes]) => [factKey(name), codes]));
}
