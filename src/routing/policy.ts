import { mean } from 'd3-array';
import { digest } from '../core/records/digest.js';
import { cutOff } from './cut-off.js';
import { dot, ridge } from './ridge.js';
import type { Traits } from './traits.js';
import { Vectorizer } from './vocabulary.js';

const FOLDS = 5;
/** With fewer outcomes than this, a tier follows the rules. */
const LEAST_OUTCOMES = 20;

export interface RoutingExample extends Traits {
  model: string;
  correct: boolean;
}

/** What has been learned for one tenant and category. */
export interface Policy {
  vocabulary: Vectorizer;
  /**
   * For each tier below the top that has enough outcomes: weights for the top tier's expected gain, and the most gain
   * to forgo.
   */
  tiers: ({ weights: Float32Array; cutOff: number } | undefined)[];
  /** False where both tiers' results are given for nearly every prompt, so that there is nothing to explore. */
  explores: boolean;
}

export interface Aims {
  /** Cheapest first. */
  models: readonly string[];
  quality: number;
  exploration: number;
  embedderId?: string;
}

interface Unit {
  traits: Traits;
  results: Map<string, boolean>;
}

/** Groups the results of several tiers on one use of a prompt, so that they cannot leak across folds. */
function groupByPrompt(examples: readonly RoutingExample[]): Unit[] {
  const units = new Map<string, Unit>();
  const askings = new Map<string, number>();
  for (const { model, correct, ...traits } of examples) {
    const prompt = digest(traits.terms);
    const asking = (askings.get(prompt + model) ?? 0) + 1;
    askings.set(prompt + model, asking);
    const unit = units.get(`${prompt} ${asking}`) ?? { traits, results: new Map() };
    unit.results.set(model, correct);
    units.set(`${prompt} ${asking}`, unit);
  }
  return [...units.values()];
}

export async function policyFrom(examples: readonly RoutingExample[], aims: Aims): Promise<Policy> {
  const units = groupByPrompt(examples.filter(({ model }) => aims.models.includes(model)));
  const prompts = units.map(({ traits }) => traits);
  const vocabulary = Vectorizer.of(prompts, aims.embedderId);
  const rows = prompts.map((traits) => vocabulary.rowOf(traits));
  const explores = units.filter(({ results }) => results.size > 1).length < 0.9 * units.length;
  const [top = '', lower] = [aims.models.at(-1), aims.models.slice(0, -1)];
  /** For each fold, the weights that predict a model's being right, learned from the other folds. */
  const fitted = async (model: string): Promise<Float64Array[]> => {
    const known = units.flatMap(({ results }, i) =>
      results.has(model) ? { i, right: Number(results.get(model)) } : [],
    );
    const accuracy = mean(known, ({ right }) => right) ?? 0;
    const samples = known.map(({ i, right }) => ({ fold: i % FOLDS, row: rows[i]!, target: right - accuracy }));
    const folds: Float64Array[] = [];
    for (let fold = 0; fold < FOLDS; fold++) {
      const others = samples.filter((sample) => sample.fold !== fold);
      folds.push(await ridge(others, vocabulary.width));
    }
    return folds;
  };
  const ofTop = await fitted(top);
  const tiers: Policy['tiers'] = [];
  for (const model of lower) {
    if (units.filter(({ results }) => results.has(model)).length < LEAST_OUTCOMES) {
      tiers.push(undefined);
      continue;
    }
    const gains = (await fitted(model)).map((own, fold) => own.map((weight, i) => ofTop[fold]![i]! - weight));
    const trials = units.map(({ results }, i) => ({
      gain: dot(rows[i]!, gains[i % FOLDS]!),
      lower: results.get(model),
      top: results.get(top),
    }));
    tiers.push({
      weights: Float32Array.from({ length: vocabulary.width }, (_, i) => mean(gains, (gain) => gain[i]) ?? 0),
      // The tiers share the loss that is allowed.
      cutOff: cutOff(trials, (1 - aims.quality) / lower.length, explores ? aims.exploration : 0),
    });
  }
  return { vocabulary, tiers, explores };
}

/** The cheapest tier that is good enough, or undefined where the policy cannot tell. */
export function tierByPolicy({ vocabulary, tiers }: Policy, traits: Traits, byRule: number): number | undefined {
  if (!tiers.some(Boolean) || !vocabulary.reads(traits)) return undefined;
  const row = vocabulary.rowOf(traits);
  const enough = tiers.findIndex((tier, i) => (tier ? dot(row, tier.weights) <= tier.cutOff : i >= byRule));
  return enough < 0 ? tiers.length : enough;
}
