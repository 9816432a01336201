import type { FactValue } from '../../../core/domain/memory.js';
import type { TwinRow } from '../../../core/records/twin-rows.js';

export interface ModelInput {
  name: string;
  value: FactValue;
  /** For a figure from a link's history. */
  link?: string;
  /** The keys of rising figures whose effect this one may cancel, and no more. */
  fades?: string[];
  /** For an age: the fit learns from its true value, but the case is scored as if it were the lowest. */
  staysFresh?: boolean;
  /** For a date, whose value is then its age in days: whether that is counted to the case, or only to its import. */
  ageAt?: 'case' | 'import';
}

/** What the estimate reads of a case, by `factKey`. */
export type Inputs = Pick<ReadonlyMap<string, ModelInput>, 'get' | 'has'> & Iterable<[string, ModelInput]>;

export interface Whose {
  /** The key of the case's memory. */
  key?: string;
  /** Its subjects. A case with none counts as one person. */
  people?: readonly string[];
}

/** A case that has ended. Its `weight` is how many cases it represents, where only a sample is read. */
export interface Example extends Whose {
  inputs: Inputs;
  adverse: boolean;
  weight: number;
}

export type Direction = 'up' | 'down';

/** How one input is cut into bins. Bin 0 is for a missing value. */
export interface Binning {
  key: string;
  name: string;
  link?: string;
  /** A number: bin `i + 1` starts at `edges[i - 1]`. `range` holds all but a few people at each end. */
  edges?: number[];
  range?: [number, number];
  /** The smallest of its values above zero, but for a stray few. */
  smallest?: number;
  /** Whether it often had text in place of a number. That counts as missing. */
  hasWords?: boolean;
  /** Its special codes, each with a bin after those of the amounts. */
  codes?: number[];
  /** Whether it is the age of a date, in days. */
  isAge?: boolean;
  /** A text: bin `i + 1` is `values[i]`, and the last bin is every other value. */
  values?: string[];
  /** A list: bin 2 has this item, and bin 1 lacks it. */
  item?: string;
}

/** By bin: the effect in log odds, and the number of examples. Both are 0 in a bin of under `CROWD` people. */
export interface Term extends Binning {
  effects: number[];
  cases: number[];
  /** The bins whose higher risk is significant. Only those can be a reason. */
  against: number[];
  /** Likewise for a lower risk. */
  inFavour: number[];
}

/** What two terms do together, beyond their own effects. `groups` gives each of their bins a row or a column. */
export interface Pair {
  terms: [number, number];
  groups: [number[], number[]];
  effects: number[];
  /** Whether the interaction is significant on held-out cases. */
  isSupported: boolean;
}

/** The latest examples, kept for a nearest-neighbour correction where that beats the terms alone. */
export interface Twins {
  terms: number[];
  /** In base64, for each example: its bin in each of those terms, then 1 if it ended adversely. They are stored apart. */
  rows?: TwinRow[];
  /** Bandwidth of the nearest-neighbour kernel. */
  reach: number;
  /** The weight of the model's own estimate, in neighbours. */
  prior: number;
}

/** The quality of held-out predictions. */
export interface Quality {
  auc: number;
  calibrationError: number;
  /** Ten groups of equal size, from the safest. */
  deciles: { predicted: number; observed: number }[];
}

/** An additive model of the log odds of an adverse outcome. It is plain JSON, and has no terms where none helped. */
export interface Model {
  cases: number;
  adverse: number;
  baseline: number;
  terms: Term[];
  pairs: Pair[];
  twins?: Twins;
  quality: Quality;
  /** The facts that were left out as identifiers. */
  identifiers: string[];
  /** The facts whose outcomes go against their direction, most clearly on either side of the value `at`. */
  clashes: { fact: string; direction: Direction; at: number }[];
}

/** Work that can pause at each `yield`, so that it need not block the event loop. */
export type Work<T> = Generator<void, T>;

export function logistic(logOdds: number): number {
  return 1 / (1 + Math.exp(-logOdds));
}

export function logit(probability: number): number {
  return Math.log(probability / (1 - probability));
}
