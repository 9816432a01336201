import { sum } from 'd3-array';
import { reporter } from '../../core/events.js';
import { factKey } from '../../core/input/facts.js';
import { digest } from '../../core/records/digest.js';
import { nextRevision } from '../../core/records/revision.js';
import type { Runtime } from '../../core/runtime.js';
import { ExampleReader, type TrainingExample } from './examples.js';
import { type Fit, type Screened, settingsDigest, type TrainingScope, type Trial } from './fit.js';
import { fitsOf } from './fits.js';
import { inputDirections, specialCodes } from './inputs.js';
import { clashing, dropStaleAges, findLeftOut } from './left-out.js';
import { CROWD, Headcount } from './model/anonymity.js';
import { logLoss } from './model/boosting.js';
import { fitModel } from './model/fit.js';
import { type Example, logistic, type Model, type Work } from './model/model.js';
import { score } from './model/score.js';
import type { EndedCase } from './model/screening.js';
import { isEnough } from './outcome-summary.js';
import { withoutTwinRows } from './versions.js';

/** A trial has at least so many cases, and at most this share of all. */
const HELD_OUT = { least: 10, share: 0.2 };
/** A challenger is worse where its loss is higher by more than so many standard errors. */
const CHANCE = 1.5;

export interface FitOptions extends Pick<Fit, 'standing' | 'epoch'> {
  /** The version to try the new one against. */
  champion?: Fit;
  /** Called with the facts to leave out, long before the fit is done. */
  onScreened?(found: Screened): void;
}

/** Learns from the scope's outcomes. It stores nothing. */
export async function makeFit(runtime: Runtime, source: TrainingScope, options: FitOptions): Promise<Fit> {
  const { standing, epoch, champion, onScreened } = options;
  const began = { standing, epoch, madeAt: Date.now(), revision: nextRevision() };
  const { pace, patient } = fitsOf(runtime);
  const category = runtime.category(source.category);
  const preview = async (cases: EndedCase[]): Promise<void> => onScreened?.(await pace(findLeftOut(cases, category)));
  const { examples, table, through } = await new ExampleReader(runtime, source).read(onScreened && preview);
  // A backtest's runs take their facts from a file that was written afterwards.
  if (patient) for (const each of examples) each.live = false;
  const { leftOut, ignored } = await pace(findLeftOut(examples, category));
  onScreened?.({ leftOut, ignored });
  const refused = new Set(leftOut.map(({ fact }) => factKey(fact)));
  table.drop((key) => refused.has(key));
  const stale = await pace(dropStaleAges(examples, table));

  const directions = [...inputDirections(category)];
  const learn = (some: Example[]): Work<Model> => fitModel(some, new Map(directions), specialCodes(category));
  const isWorthIt = category.risk !== false && areEnough(examples);
  const people = new Headcount();
  for (const each of examples) people.add(each);
  const hasFewPeople = isWorthIt && people.count < CROWD;
  const model = isWorthIt && !hasFewPeople ? await pace(learn(examples)) : undefined;
  for (const { fact, why } of (model?.clashes ?? []).map(clashing))
    reporter(runtime)({ part: 'risk', reason: `The fact "${fact}" ${why}.` });
  // A version that relies on a fact which has since proved a leak would win any trial on stored cases, so it gets none.
  const canDefend = champion?.model?.terms.every(({ key }) => !refused.has(key));
  const trial = model && champion && canDefend ? await pace(runTrial(champion, examples, learn)) : undefined;

  const settings = settingsDigest(category);
  const content = JSON.stringify([withoutTwinRows(model) ?? hasFewPeople, leftOut, ignored, settings]);
  const overall = totalWeight(examples.filter(({ adverse }) => adverse)) / totalWeight(examples);
  const learned = { model, hasFewPeople, leftOut, ignored, stale, overall, through, trial };
  return { ...began, ...learned, version: digest(content).slice(0, 12), settings, directions };
}

function areEnough(examples: readonly Example[]): boolean {
  return isEnough({ cases: examples.length, adverse: examples.filter(({ adverse }) => adverse).length });
}

function totalWeight(examples: Iterable<Example>): number {
  return sum(examples, ({ weight }) => weight);
}

/**
 * Holds out the later half of the cases that are new to the champion, fits a challenger to all the others, and scores
 * both. Too few new cases make no trial: on old ones, a champion would win for having seen them.
 */
function* runTrial(
  champion: Fit,
  examples: TrainingExample[],
  learn: (some: Example[]) => Work<Model>,
): Work<Trial | undefined> {
  const recent = examples.filter(({ knownAt, revision }) => knownAt > champion.through || revision > champion.revision);
  if (recent.length < HELD_OUT.least) return undefined;
  const size = Math.min(Math.max(HELD_OUT.least, recent.length / 2), HELD_OUT.share * examples.length);
  const heldOut = new Set(recent.slice(-Math.ceil(size)));
  const rest = examples.filter((each) => !heldOut.has(each));
  if (!areEnough(rest)) return undefined;
  const challenger = yield* learn(rest);

  const total = totalWeight(heldOut);
  let [loss, lossAgainst, variance] = [0, 0, 0];
  for (const { inputs, adverse, weight } of heldOut) {
    const [own, other] = [score(challenger, inputs).logOdds, score(champion.model!, inputs).logOdds];
    const [share, chance] = [weight / total, logistic((own + other) / 2)];
    loss += share * logLoss(Number(adverse), own);
    lossAgainst += share * logLoss(Number(adverse), other);
    // Uses the predicted probabilities: the losses' sample variance is far too small where a few cases happen to end
    // alike.
    variance += (share * (own - other)) ** 2 * chance * (1 - chance);
    yield;
  }
  const passed = loss - lossAgainst <= CHANCE * Math.sqrt(variance);
  return { against: champion.version, cases: heldOut.size, loss, lossAgainst, passed };
}
