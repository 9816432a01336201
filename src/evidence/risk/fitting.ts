import { reporter } from '../../core/events.js';
import { digest } from '../../core/records/digest.js';
import { nextRevision } from '../../core/records/revision.js';
import type { Runtime } from '../../core/runtime.js';
import { withoutStaleAges } from './ages.js';
import { readExamples, type TrainingScope } from './examples.js';
import { type Fit, type Screened, settingsOf } from './fit.js';
import { fitsOf } from './fits.js';
import { codesOf, directionsOf } from './inputs.js';
import { clashing, screened, withoutInAll } from './left-out.js';
import { fitModel } from './model/fit.js';
import type { Example, Model, Work } from './model/model.js';
import { CROWD, Headcount } from './model/people.js';
import type { EndedCase } from './model/screening.js';
import { isEnough } from './outcome-summary.js';
import { withoutTwinRows } from './stored-twins.js';
import { canDefend, isNewTo, trialOf } from './trial.js';

export interface FitOptions extends Pick<Fit, 'standing' | 'epoch'> {
  /** The version to try the new one against. */
  champion?: Fit;
  /** Hears what to leave out, long before the fit is done. */
  onScreened?(found: Screened): void;
}

/** Learns from the scope's outcomes. It stores nothing. */
export async function makeFit(
  runtime: Runtime,
  source: TrainingScope,
  { standing, epoch, champion, onScreened }: FitOptions,
): Promise<Fit> {
  const [madeAt, revision] = [Date.now(), nextRevision()];
  const { pace, patient } = fitsOf(runtime);
  const category = runtime.category(source.category);
  const preview = async (cases: EndedCase[]): Promise<void> => onScreened?.(await pace(screened(cases, category)));
  const { examples: all, through } = await readExamples(runtime, source, pace, onScreened && preview);
  // A backtest's runs take their facts from a file that was written afterwards.
  const cases = patient ? all.map((each) => ({ ...each, live: false })) : all;
  const { leftOut, ignored } = await pace(screened(cases, category));
  onScreened?.({ leftOut, ignored });
  const isNew = champion ? all.map((each) => isNewTo(champion, each)) : [];
  const { examples, stale } = await pace(withoutStaleAges(await pace(withoutInAll(all, leftOut))));

  const directions = [...directionsOf(category)];
  const learn = (some: Example[]): Work<Model> => fitModel(some, new Map(directions), codesOf(category));
  const adverse = examples.filter((each) => each.adverse);
  const isWorthIt = category.risk !== false && isEnough({ cases: examples.length, adverse: adverse.length });
  const people = new Headcount();
  for (const each of examples) people.add(each);
  const hasFewPeople = isWorthIt && people.count < CROWD;
  const model = isWorthIt && !hasFewPeople ? await pace(learn(examples)) : undefined;
  for (const { fact, why } of (model?.clashes ?? []).map(clashing))
    reporter(runtime)({ part: 'risk', reason: `The fact "${fact}" ${why}.` });
  const trial =
    model && canDefend(champion, leftOut) ? await pace(trialOf(champion, examples, isNew, learn)) : undefined;

  const weightOf = (some: Example[]): number => some.reduce((sum, { weight }) => sum + weight, 0);
  const settings = settingsOf(category);
  const version = digest(JSON.stringify([withoutTwinRows(model) ?? hasFewPeople, leftOut, ignored, settings])).slice(
    0,
    12,
  );
  const overall = weightOf(adverse) / weightOf(examples);
  return {
    model,
    hasFewPeople,
    leftOut,
    ignored,
    stale,
    version,
    settings,
    directions,
    overall,
    standing,
    through,
    revision,
    madeAt,
    epoch,
    trial,
  };
}
