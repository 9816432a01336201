import type { LeftOut } from '../../core/domain/assessment.js';
import { factKey } from '../../core/input/facts.js';
import type { Fit, Trial } from './fit.js';
import { lossOf } from './model/boosting.js';
import { type Example, logistic, type Model, type Work } from './model/model.js';
import { score } from './model/score.js';
import { isEnough } from './outcome-summary.js';

/** A trial has at least so many cases, and at most this share of all. */
const HELD_OUT = { least: 10, share: 0.2 };
/** A challenger is worse where its loss is higher by more than so many standard errors. */
const CHANCE = 1.5;

type Champion = Fit & { model: Model };

/** A version that relies on a fact which has since proved a leak would win any trial on stored cases, so it gets none. */
export function canDefend(champion: Fit | undefined, leftOut: readonly LeftOut[]): champion is Champion {
  const refused = new Set(leftOut.map(({ fact }) => factKey(fact)));
  return champion?.model?.terms.every(({ key }) => !refused.has(key)) ?? false;
}

/** Whether a case was stored, or has ended, since the fit. */
export function isNewTo(fit: Fit, { revision, knownAt }: { revision: string; knownAt: number }): boolean {
  return knownAt > fit.through || revision > fit.revision;
}

/**
 * Holds out the later half of the cases that are new to the champion, fits a challenger to all the others, and scores
 * both. Too few new cases make no trial: on old ones, a champion would win for having seen them.
 */
export function* trialOf(
  champion: Champion,
  examples: readonly Example[],
  isNew: readonly boolean[],
  learn: (examples: Example[]) => Work<Model>,
): Work<Trial | undefined> {
  const recent = examples.filter((_, i) => isNew[i]);
  if (recent.length < HELD_OUT.least) return undefined;
  const size = Math.min(Math.max(HELD_OUT.least, recent.length / 2), HELD_OUT.share * examples.length);
  const heldOut = new Set(recent.slice(-Math.ceil(size)));
  const rest = examples.filter((each) => !heldOut.has(each));
  if (!isEnough({ cases: rest.length, adverse: rest.filter(({ adverse }) => adverse).length })) return undefined;
  const challenger = yield* learn(rest);

  const total = [...heldOut].reduce((sum, { weight }) => sum + weight, 0);
  let [loss, lossAgainst, variance] = [0, 0, 0];
  for (const { inputs, adverse, weight } of heldOut) {
    const [own, other] = [score(challenger, inputs).logOdds, score(champion.model, inputs).logOdds];
    const [share, chance] = [weight / total, logistic((own + other) / 2)];
    loss += share * lossOf(Number(adverse), own);
    lossAgainst += share * lossOf(Number(adverse), other);
    // By the chance of each ending. The losses' own spread is far too small where a few cases happen to end alike.
    variance += (share * (own - other)) ** 2 * chance * (1 - chance);
    yield;
  }
  const passed = loss - lossAgainst <= CHANCE * Math.sqrt(variance);
  return { against: champion.version, cases: heldOut.size, loss, lossAgainst, passed };
}
