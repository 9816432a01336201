import type { LeftOut } from '../../core/domain/assessment.js';
import { factKey } from '../../core/input/facts.js';
import { tickOf } from '../../core/records/revision.js';
import type { Fit, Trial } from './fit.js';
import type { Example, Model, Work } from './model/model.js';
import { score } from './model/score.js';
import { isEnough } from './outcome-summary.js';

/** A trial has at least so many cases, and at most this share of all. */
const HELD_OUT = { least: 10, share: 0.2 };
/** A challenger is worse where its loss is higher by more than so many standard errors. */
const CHANCE = 2;

type Champion = Fit & { model: Model };

/** A version that relies on a fact which has since proved a leak would win any trial on stored cases, so it gets none. */
export function canDefend(champion: Fit | undefined, leftOut: readonly LeftOut[]): champion is Champion {
  const refused = new Set(leftOut.map(({ fact }) => factKey(fact)));
  return champion?.model?.terms.every(({ key }) => !refused.has(key)) ?? false;
}

/** Whether a case was stored, or has ended, since the fit. */
export function isNewTo(fit: Fit, { revision, knownAt }: { revision: string; knownAt: number }): boolean {
  return knownAt > fit.through || tickOf(revision) / 1000 > fit.madeAt;
}

/**
 * Holds out the later half of the cases that are new to the champion, fits a challenger to all the others, and scores
 * both. Too few new cases are made up with the latest old ones, which can only favour the champion.
 */
export function* trialOf(
  champion: Champion,
  examples: readonly Example[],
  isNew: readonly boolean[],
  learn: (examples: Example[]) => Work<Model>,
): Work<Trial | undefined> {
  const [old, recent] = [examples.filter((_, i) => !isNew[i]), examples.filter((_, i) => isNew[i])];
  const size = Math.min(Math.max(HELD_OUT.least, recent.length / 2), HELD_OUT.share * examples.length);
  const heldOut = new Set([...old, ...recent].slice(-Math.ceil(size)));
  const rest = examples.filter((each) => !heldOut.has(each));
  if (!isEnough({ cases: rest.length, adverse: rest.filter(({ adverse }) => adverse).length })) return undefined;
  const challenger = yield* learn(rest);

  const total = [...heldOut].reduce((sum, { weight }) => sum + weight, 0);
  const losses: { share: number; own: number; other: number }[] = [];
  for (const each of heldOut) {
    losses.push({ share: each.weight / total, own: lossOf(challenger, each), other: lossOf(champion.model, each) });
    yield;
  }
  const loss = losses.reduce((sum, { share, own }) => sum + share * own, 0);
  const lossAgainst = losses.reduce((sum, { share, other }) => sum + share * other, 0);
  const gap = loss - lossAgainst;
  const variance = losses.reduce((sum, { share, own, other }) => sum + (share * (own - other - gap)) ** 2, 0);
  const passed = gap <= CHANCE * Math.sqrt(variance);
  return { against: champion.version, cases: heldOut.size, loss, lossAgainst, passed };
}

function lossOf(model: Model, { inputs, adverse }: Example): number {
  const { logOdds } = score(model, inputs);
  return Math.log1p(Math.exp(adverse ? -logOdds : logOdds));
}
