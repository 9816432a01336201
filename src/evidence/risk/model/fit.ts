import { binningsOf, binOf, sizeOf } from './bins.js';
import { type Book, type Boosted, boost, type Column, FOLDS, heldOut } from './boosting.js';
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
import { pairsOf } from './pairs.js';
import { Crowds } from './people.js';
import { qualityOf, shiftFor } from './quality.js';
import { byNumber, byValue } from './steps.js';
import { clashOf, isInteraction, type Support, supportOf } from './support.js';
import { twinsOf } from './twins.js';

/** The facts count only where the held-out AUC is this many standard errors above chance. */
const SURE = 2.5;
/** The share of the held-out loss that makes pairs worth having to explain. */
const PAIRS_MUST_SAVE = 0.003;
/** Up to this share of the effects' spread is given up to be rid of noise. */
const NOISE_SHARE = 0.05;

/** The same examples, oldest first, give the same model. `directions` and `special` codes are by `factKey`. */
export function* fitModel(
  examples: readonly Example[],
  directions: ReadonlyMap<string, Direction>,
  special: ReadonlyMap<string, number[]> = new Map(),
): Work<Model> {
  const book = bookOf(examples);
  const { binnings, identifiers } = yield* binningsOf(examples, directions, special);
  const columns: Column[] = [];
  for (const binning of binnings) {
    const step = binning.edges ? byNumber(directions.get(binning.key), binning.codes?.length ?? 0) : byValue;
    columns.push({
      bins: new Uint8Array(examples.map(({ inputs }) => binOf(binning, inputs))),
      size: sizeOf(binning),
      step,
    });
    yield;
  }

  const overall = logit(mean(book, (i) => book.outcomes[i]!));
  const flat = Array.from({ length: FOLDS }, () => new Float64Array(examples.length).fill(overall));
  const alone = yield* boost(book, columns, { effects: flat.map(() => []), scores: flat });
  const adverse = book.outcomes.reduce((sum, outcome) => sum + outcome, 0);
  const clashes: Model['clashes'] = [];
  for (const [place, binning] of binnings.entries()) {
    const direction = binning.link === undefined && directions.get(binning.key);
    if (!direction) continue;
    const at = clashOf(book, alone, binning, columns[place]!, direction);
    if (at !== undefined) clashes.push({ fact: binning.name, direction, at });
    yield;
  }
  const counts = { cases: examples.length, adverse, identifiers, clashes };
  const rated = (scores: Iterable<[number, number]>): Model['quality'] =>
    qualityOf(
      Array.from(scores, ([i, score]) => ({
        probability: logistic(score),
        adverse: book.outcomes[i] === 1,
        weight: book.weights[i]!,
      })),
    );
  const { auc } = rated(heldOut(book, alone).entries());
  const certainty = (auc - 0.5) * Math.sqrt((12 * adverse * (examples.length - adverse)) / (examples.length + 1));
  if (certainty < SURE)
    return { ...counts, baseline: overall, terms: [], pairs: [], quality: rated(flat[0]!.entries()) };
  yield;

  // A fact with a direction stays out of pairs and twins, through which it could move the other way.
  // So does one with special codes, which are neither near nor far from an amount.
  const first = termsOf(book, binnings, columns, alone, 1);
  const free = [...first.keys()]
    .filter((i) => !directions.has(first[i]!.key) && !first[i]!.codes)
    .sort((a, b) => weightOf(first[b]!) - weightOf(first[a]!));
  yield;
  const tried = yield* pairsOf(book, alone, first, columns, free);
  const paired = tried.length > 0 ? yield* boost(book, [...columns, ...tried], alone) : alone;
  const [candidates, boosted] = paired.loss < alone.loss * (1 - PAIRS_MUST_SAVE) ? [tried, paired] : [[], alone];
  const all = [...columns, ...candidates];

  // A signal that barely shows is drawn towards the overall rate.
  const trust = 1 - (SURE / certainty) ** 2 / 2;
  const supports: Support[] = [];
  for (const [place, binning] of binnings.entries()) {
    supports.push(supportOf(book, boosted, binning, columns[place]!, place));
    yield;
  }
  const shared: Term[] = [];
  for (const [place, term] of termsOf(book, binnings, columns, boosted, trust).entries()) {
    shared.push(withoutThinBins({ ...term, ...supports[place] }, columns[place]!, examples));
    yield;
  }
  const terms = withoutNoise(shared);
  yield;
  const pairs = candidates.map(({ terms, groups }, i) => ({
    terms,
    groups,
    effects: effectsOf(book, all, boosted, columns.length + i, trust),
    isSupported: isInteraction(book, boosted, candidates[i]!, columns.length + i),
  }));
  const sums = new Float64Array(examples.length);
  for (const [place, { effects }] of [...terms, ...pairs].entries()) {
    const { bins } = all[place]!;
    for (let i = 0; i < bins.length; i++) sums[i]! += effects[bins[i]!]!;
    yield;
  }
  const baseline = shiftFor(sums, 1, book.outcomes, book.weights);
  yield;

  const raw = heldOut(book, boosted);
  const shift = shiftFor(raw, trust, book.outcomes, book.weights);
  const scores = raw.map((score) => shift + trust * score);
  const heard = yield* twinsOf(book, scores, terms, columns, free, examples);
  yield;
  return { ...counts, baseline, terms, pairs, twins: heard?.twins, quality: rated(heard?.scores ?? scores.entries()) };
}

/** Each outcome is dealt round the folds by itself, so that all have the same rate. */
function bookOf(examples: readonly Example[]): Book {
  const dealt = [0, 0];
  const outcomes = Uint8Array.from(examples, ({ adverse }) => Number(adverse));
  return {
    outcomes,
    weights: Float64Array.from(examples, ({ weight }) => weight),
    folds: outcomes.map((outcome) => dealt[outcome]!++ % FOLDS),
  };
}

function mean({ weights }: Book, valueAt: (i: number) => number): number {
  let [sum, all] = [0, 0];
  for (let i = 0; i < weights.length; i++) [sum, all] = [sum + weights[i]! * valueAt(i), all + weights[i]!];
  return sum / all;
}

/** The folds' mean, centred on the average case. */
function effectsOf(
  book: Book,
  columns: readonly Column[],
  { effects }: Boosted,
  place: number,
  trust: number,
): number[] {
  const { bins, size } = columns[place]!;
  const sums = Array.from({ length: size }, (_, bin) => effects.reduce((sum, own) => sum + own[place]![bin]!, 0));
  const centre = mean(book, (i) => sums[bins[i]!]!);
  return sums.map((sum) => Math.round((1e4 * trust * (sum - centre)) / FOLDS) / 1e4);
}

function termsOf(
  book: Book,
  binnings: readonly Binning[],
  columns: readonly Column[],
  boosted: Boosted,
  trust: number,
): Term[] {
  return binnings.map((binning, place) => {
    const effects = effectsOf(book, columns, boosted, place, trust);
    const cases = effects.map(() => 0);
    for (const bin of columns[place]!.bins) cases[bin]!++;
    return {
      ...binning,
      effects: effects.map((effect, bin) => (cases[bin] === 0 ? 0 : effect)),
      cases,
      against: [],
      inFavour: [],
    };
  });
}

/** A bin of a few people would tell how their cases ended, so it is left as if it were empty. */
function withoutThinBins(term: Term, { bins }: Column, examples: readonly Example[]): Term {
  const crowds = new Crowds<number>();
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

/** Terms that may be chance lose their effects, unless they are a real part of the model together, as many weak facts are. */
function withoutNoise(terms: Term[]): Term[] {
  const weak = terms.filter(({ against, inFavour }) => against.length + inFavour.length === 0);
  const spreadOf = (some: readonly Term[]): number => some.reduce((sum, term) => sum + weightOf(term) ** 2, 0);
  if (spreadOf(weak) > NOISE_SHARE * spreadOf(terms)) return terms;
  return terms.map((term) => (weak.includes(term) ? { ...term, effects: term.effects.map(() => 0) } : term));
}

/** The mean size of a term's effect. */
export function weightOf({ effects, cases }: Term): number {
  const all = cases.reduce((a, b) => a + b);
  return all && cases.reduce((sum, count, bin) => sum + count * Math.abs(effects[bin]!), 0) / all;
}
