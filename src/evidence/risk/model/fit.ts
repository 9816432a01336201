import { sum } from 'd3-array';
import { CrowdCounter } from './anonymity.js';
import { binCount, chooseBins, findBin } from './bins.js';
import { type Boosted, boost, type Column, FOLDS, heldOut, type Sample } from './boosting.js';
import {
  type Binning,
  type Direction,
  type Example,
  logistic,
  logit,
  type Model,
  type Term,
  type Work,
} from './model.js';
import { findPairs } from './pairs.js';
import { qualityOf, shiftFor } from './quality.js';
import { findClash, isInteraction, supportedBins } from './significance.js';
import { byNumber, byValue } from './steps.js';
import { fitTwins } from './twins.js';

/** The facts count only where the held-out AUC is this many standard errors above chance. */
const SURE = 2.5;
/** Pairs are kept only if they cut the held-out loss by this share. */
const PAIRS_MUST_SAVE = 0.003;
/** Up to this share of the effects' spread is given up to be rid of noise. */
const NOISE_SHARE = 0.05;

/** The same examples, oldest first, give the same model. `directions` and `special` codes are by `factKey`. */
export function* fitModel(
  examples: readonly Example[],
  directions: ReadonlyMap<string, Direction>,
  special: ReadonlyMap<string, number[]> = new Map(),
): Work<Model> {
  const sample = stratifiedFolds(examples);
  const { binnings, identifiers } = yield* chooseBins(examples, directions, special);
  const columns: Column[] = [];
  for (const binning of binnings) {
    const step = binning.edges ? byNumber(directions.get(binning.key), binning.codes?.length ?? 0) : byValue;
    const bins = new Uint8Array(examples.map(({ inputs }) => findBin(binning, inputs)));
    columns.push({ bins, size: binCount(binning), step });
    yield;
  }

  const overall = logit(mean(sample, (i) => sample.outcomes[i]!));
  const flat = Array.from({ length: FOLDS }, () => new Float64Array(examples.length).fill(overall));
  const alone = yield* boost(sample, columns, { effects: flat.map(() => []), scores: flat });
  const adverse = sum(sample.outcomes);
  const clashes: Model['clashes'] = [];
  for (const [place, binning] of binnings.entries()) {
    const direction = binning.link === undefined && directions.get(binning.key);
    if (!direction) continue;
    const at = findClash(sample, alone, binning, columns[place]!, direction);
    if (at !== undefined) clashes.push({ fact: binning.name, direction, at });
    yield;
  }
  const counts = { cases: examples.length, adverse, identifiers, clashes };
  const { auc } = rate(sample, heldOut(sample, alone).entries());
  const certainty = (auc - 0.5) * Math.sqrt((12 * adverse * (examples.length - adverse)) / (examples.length + 1));
  if (certainty < SURE)
    return { ...counts, baseline: overall, terms: [], pairs: [], quality: rate(sample, flat[0]!.entries()) };
  yield;

  // A fact with a direction stays out of pairs and twins, through which it could move the other way.
  // So does one with special codes, which are neither near nor far from an amount.
  const first = columns.map((column, i) => makeTerm(binnings[i]!, column, meanEffects(sample, alone, column, i, 1)));
  const free = [...first.keys()]
    .filter((i) => !directions.has(first[i]!.key) && !first[i]!.codes)
    .sort((a, b) => importance(first[b]!) - importance(first[a]!));
  yield;
  const tried = yield* findPairs(sample, alone, first, columns, free);
  const paired = tried.length > 0 ? yield* boost(sample, [...columns, ...tried], alone) : alone;
  const [candidates, boosted] = paired.loss < alone.loss * (1 - PAIRS_MUST_SAVE) ? [tried, paired] : [[], alone];
  const all = [...columns, ...candidates];

  // A weak signal is shrunk towards the overall rate.
  const trust = 1 - (SURE / certainty) ** 2 / 2;
  const supported: Term[] = [];
  for (const [place, binning] of binnings.entries()) {
    const column = columns[place]!;
    const term = makeTerm(binning, column, meanEffects(sample, boosted, column, place, trust));
    supported.push(
      withoutThinBins({ ...term, ...supportedBins(sample, boosted, binning, column, place) }, column, examples),
    );
    yield;
  }
  const terms = withoutNoise(supported);
  yield;
  const pairs = candidates.map(({ terms, groups }, i) => ({
    terms,
    groups,
    effects: meanEffects(sample, boosted, candidates[i]!, columns.length + i, trust),
    isSupported: isInteraction(sample, boosted, candidates[i]!, columns.length + i),
  }));
  const sums = new Float64Array(examples.length);
  for (const [place, { effects }] of [...terms, ...pairs].entries()) {
    const { bins } = all[place]!;
    for (let i = 0; i < bins.length; i++) sums[i]! += effects[bins[i]!]!;
    yield;
  }
  const baseline = shiftFor(sums, 1, sample.outcomes, sample.weights);
  yield;

  const raw = heldOut(sample, boosted);
  const shift = shiftFor(raw, trust, sample.outcomes, sample.weights);
  const scores = raw.map((score) => shift + trust * score);
  const heard = yield* fitTwins(sample, scores, terms, columns, free, examples);
  yield;
  const quality = rate(sample, heard?.scores ?? scores.entries());
  return { ...counts, baseline, terms, pairs, twins: heard?.twins, quality };
}

/** Stratified folds, so that all have the same adverse rate. */
function stratifiedFolds(examples: readonly Example[]): Sample {
  const dealt = [0, 0];
  const outcomes = Uint8Array.from(examples, ({ adverse }) => Number(adverse));
  return {
    outcomes,
    weights: Float64Array.from(examples, ({ weight }) => weight),
    folds: outcomes.map((outcome) => dealt[outcome]!++ % FOLDS),
  };
}

function mean({ weights }: Sample, valueAt: (i: number) => number): number {
  return sum(weights, (weight, i) => weight * valueAt(i)) / sum(weights);
}

/** The quality of some examples' log odds. */
function rate({ outcomes, weights }: Sample, scores: Iterable<[example: number, score: number]>): Model['quality'] {
  return qualityOf(
    Array.from(scores, ([i, score]) => ({
      probability: logistic(score),
      adverse: outcomes[i] === 1,
      weight: weights[i]!,
    })),
  );
}

/** The folds' mean for the column at `place`, centred on the average case. */
function meanEffects(
  sample: Sample,
  { effects }: Boosted,
  { bins, size }: Column,
  place: number,
  trust: number,
): number[] {
  const sums = Array.from({ length: size }, (_, bin) => sum(effects, (own) => own[place]![bin]));
  const centre = mean(sample, (i) => sums[bins[i]!]!);
  return sums.map((each) => Math.round((1e4 * trust * (each - centre)) / FOLDS) / 1e4);
}

function makeTerm(binning: Binning, { bins }: Column, all: readonly number[]): Term {
  const cases = all.map(() => 0);
  for (const bin of bins) cases[bin]!++;
  const effects = all.map((effect, bin) => (cases[bin] === 0 ? 0 : effect));
  return { ...binning, effects, cases, against: [], inFavour: [] };
}

/** A bin of a few people would tell how their cases ended, so it is left as if it were empty. */
function withoutThinBins(term: Term, { bins }: Column, examples: readonly Example[]): Term {
  const crowds = new CrowdCounter<number>();
  for (let i = 0; i < bins.length; i++) crowds.add(bins[i]!, examples[i]!);
  const shared = (figures: number[]): number[] => figures.map((figure, bin) => (crowds.has(bin) ? figure : 0));
  return {
    ...term,
    effects: shared(term.effects),
    cases: shared(term.cases),
    against: term.against.filter((bin) => crowds.has(bin)),
    inFavour: term.inFavour.filter((bin) => crowds.has(bin)),
  };
}

/** Zeroes insignificant terms, unless together they are a real part of the model, as many weak facts are. */
function withoutNoise(terms: Term[]): Term[] {
  const weak = terms.filter(({ against, inFavour }) => against.length + inFavour.length === 0);
  const spreadOf = (some: readonly Term[]): number => sum(some, (term) => importance(term) ** 2);
  if (spreadOf(weak) > NOISE_SHARE * spreadOf(terms)) return terms;
  return terms.map((term) => (weak.includes(term) ? { ...term, effects: term.effects.map(() => 0) } : term));
}

/** The mean size of a term's effect. */
export function importance({ effects, cases }: Term): number {
  const all = sum(cases);
  return all && sum(cases, (count, bin) => count * Math.abs(effects[bin]!)) / all;
}
