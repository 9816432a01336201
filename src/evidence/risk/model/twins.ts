import { sum } from 'd3-array';
import type { TwinRow } from '../../../core/records/twin-rows.js';
import { type Column, logLoss, type Sample } from './boosting.js';
import { logistic, logit, type Term, type Twins, type Whose, type Work } from './model.js';

const MOST_ROWS = 8000;
const MOST_TERMS = 24;
const NEIGHBOURS = 5;
/** So many examples show whether twins help, before more are searched for. */
const TRIALS = [400, 3000];
const REACHES = [0.005, 0.01, 0.02, 0.04];
const PRIORS = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3];
/** The share of the loss that twins must save. A smaller gain is not worth a copy of the cases. */
const LEAST_GAIN = 0.03;
/** The distance of two different texts, or of a missing value from any other. That of two numbers is at most 1. */
const APART = 0.5;
/** Twins never make an outcome surer than this. */
const DOUBT = 0.002;

interface Neighbour {
  distance: number;
  adverse: number;
}

/** The examples of a `Twins`, ready to be searched. */
class TwinIndex {
  /** For each term, each bin's place among the examples, from 0 to 1. NaN where bins have no order. */
  private readonly places: Float32Array[];

  constructor(
    terms: readonly Term[],
    private readonly rows: Uint8Array,
  ) {
    this.places = terms.map(({ edges, cases }) => {
      const all = sum(cases.slice(1));
      let before = -cases[0]!;
      return Float32Array.from(cases, (count, bin) => {
        before += count;
        return edges && bin > 0 ? (before - count / 2) / all : Number.NaN;
      });
    });
  }

  /** By the mean distance over the terms. */
  nearest(bins: readonly number[], except = -1): Neighbour[] {
    const { rows } = this;
    const width = bins.length;
    const gaps = new Float32Array(width * 256);
    for (const [term, places] of this.places.entries()) {
      for (let bin = 0; bin < places.length; bin++) {
        const gap = Math.abs(places[bin]! - places[bins[term]!]!);
        gaps[term * 256 + bin] = bin === bins[term] ? 0 : (Number.isNaN(gap) ? APART : gap) / width;
      }
    }
    const found: Neighbour[] = [];
    let farthest = 1;
    for (let start = 0, row = 0; start < rows.length; start += width + 1, row++) {
      let distance = 0;
      for (let term = 0; term < width && distance < farthest; term++)
        distance += gaps[term * 256 + rows[start + term]!]!;
      if (distance >= farthest || row === except) continue;
      found.push({ distance, adverse: rows[start + width]! });
      found.sort((a, b) => a.distance - b.distance).splice(NEIGHBOURS);
      if (found.length === NEIGHBOURS) farthest = found[NEIGHBOURS - 1]!.distance;
    }
    return found;
  }
}

/** Updates the model's log odds, as a prior, with the outcomes of close examples. */
function updated(
  score: number,
  neighbours: readonly Neighbour[],
  { reach, prior }: Pick<Twins, 'reach' | 'prior'>,
): number {
  let [adverse, all] = [prior * logistic(score), prior];
  for (const neighbour of neighbours) {
    const weight = Math.exp(-neighbour.distance / reach);
    adverse += weight * (neighbour.adverse === 1 ? 1 - DOUBT : DOUBT);
    all += weight;
  }
  return logit(adverse / all);
}

const indexes = new WeakMap<Twins, TwinIndex>();

/** The log odds after the nearest-neighbour correction. `bins` has the case's bin in each of the model's terms. */
export function withTwins(twins: Twins, terms: readonly Term[], bins: readonly number[], score: number): number {
  const used = twins.terms.map((i) => terms[i]!);
  const decoded = (): Buffer => Buffer.concat((twins.rows ?? []).map(([, row]) => Buffer.from(row, 'base64')));
  const index = indexes.get(twins) ?? new TwinIndex(used, decoded());
  indexes.set(twins, index);
  return updated(score, index.nearest(twins.terms.map((i) => bins[i]!)), twins);
}

/** Twins where they help, with the held-out log odds that they give to some of the examples. */
export function* fitTwins(
  sample: Sample,
  scores: Float64Array,
  terms: readonly Term[],
  columns: readonly Column[],
  free: readonly number[],
  examples: readonly Whose[],
): Work<{ twins: Twins; scores: Map<number, number> } | undefined> {
  // A sample that favours one outcome would put that outcome nearer to every case.
  if (free.length === 0 || sample.weights.some((weight) => weight !== sample.weights[0])) return undefined;
  const used = free.slice(0, MOST_TERMS);
  const first = Math.max(0, scores.length - MOST_ROWS);
  const count = scores.length - first;
  const binsOf = (row: number): number[] => used.map((term) => columns[term]!.bins[first + row]!);
  const rows = new Uint8Array(count * (used.length + 1));
  for (let row = 0; row < count; row++)
    rows.set([...binsOf(row), sample.outcomes[first + row]!], row * (used.length + 1));
  const usedTerms = used.map((term) => terms[term]!);
  const index = new TwinIndex(usedTerms, rows);

  let found: { twins: Twins; scores: Map<number, number> } | undefined;
  for (const trials of TRIALS) {
    const tried = new Map<number, Neighbour[]>();
    for (let place = 0; place < count; place += Math.max(1, count / trials)) {
      const row = Math.floor(place);
      tried.set(first + row, index.nearest(binsOf(row), row));
      yield;
    }
    let least = (1 - LEAST_GAIN) * sum(tried.keys(), (i) => logLoss(sample.outcomes[i]!, scores[i]!));
    found = undefined;
    for (const how of REACHES.flatMap((reach) => PRIORS.map((prior) => ({ reach, prior })))) {
      const heard = new Map([...tried].map(([i, neighbours]) => [i, updated(scores[i]!, neighbours, how)]));
      const loss = sum(heard, ([i, score]) => logLoss(sample.outcomes[i]!, score));
      if (loss < least) [least, found] = [loss, { twins: { terms: used, ...how }, scores: heard }];
      yield;
    }
    if (!found) return undefined;
  }
  const [bytes, width] = [Buffer.from(rows.buffer), used.length + 1];
  const named = examples
    .slice(first)
    .map(({ key = '' }, row): TwinRow => [key, bytes.toString('base64', row * width, (row + 1) * width)]);
  return found && { ...found, twins: { ...found.twins, rows: named } };
}
