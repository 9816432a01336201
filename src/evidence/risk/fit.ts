import { sum } from 'd3-array';
import type { LeftOut } from '../../core/domain/assessment.js';
import { riskOptionsOf } from '../../core/domain/category.js';
import type { CheckedScope } from '../../core/domain/scope.js';
import { labelMeaning, vocabulary } from '../../core/domain/vocabulary.js';
import { digest } from '../../core/records/digest.js';
import type { Category } from '../../core/runtime.js';
import { DAY_MS } from '../../core/time.js';
import type { Direction, Model } from './model/model.js';
import type { OutcomeSummary } from './outcome-summary.js';

/** A fit is made again once the number of outcomes, or of adverse ones, has moved by this share. */
const DRIFT = 0.05;
/** Or once about this share of the cases differ, as after a bad import was put right. */
const CORRECTED = 0.3;
/** Changes with the method, so that a stored fit of another release is made again. */
const METHOD = 3;

/** Whose cases a fit learns from: a `userId` adds that user's own to the shared ones. */
export interface TrainingScope extends CheckedScope {
  until?: number;
  /** The part of the cases that is left out. */
  blind?: number;
}

/** What neither the estimate nor the precedents may learn from a scope's history. */
export interface Screened {
  leftOut: LeftOut[];
  /** The search features of those facts, and of stored ones that the category no longer keeps. */
  ignored: number[];
}

/** The outcomes as they stood when a fit began, and that time by the real clock. */
export interface Snapshot {
  standing: OutcomeSummary;
  madeAt: number;
}

/** A risk model, with the outcomes that it was made from. */
export interface Fit extends Screened, Snapshot {
  /** Absent where too few of the outcomes had facts, and under `risk: false`. */
  model?: Model;
  /** True where the model is absent because the cases belong to too few people to be anonymous. */
  hasFewPeople?: boolean;
  /** The dates that it could not read as ages. */
  stale: string[];
  version: string;
  /** See `settingsDigest`. */
  settings: string;
  /** The monotonic constraints at the time of the fit, for its model card. */
  directions: [key: string, Direction][];
  /** The share of the outcomes that were adverse. */
  overall: number;
  through: number;
  /** Stamped as it began, so that later writes sort after it even where stamps have run ahead of the clock. */
  revision: string;
  /** The revision of the tenant's latest erasure, as the fit began. */
  epoch: string;
  /** How it did against the version that it challenged. */
  trial?: Trial;
}

/** The mean log loss of two versions on the same held-out cases. */
export interface Trial {
  against: string;
  cases: number;
  loss: number;
  lossAgainst: number;
  passed: boolean;
}

/** How far the outcomes have moved since a fit, where 1 is far enough for another. */
export function staleness({ standing, madeAt }: Snapshot, present: OutcomeSummary): number {
  // About how many ended cases one has and the other lacks, where that is known. A corrected case counts twice.
  const changes = standing.sketch ? sum(present.sketch ?? [], (each, i) => (each - standing.sketch![i]!) ** 2) : 0;
  const corrected = changes / Math.max(10, CORRECTED * standing.cases);
  const moved = (now: number, then: number): number => Math.abs(now - then) / Math.max(2, DRIFT * then);
  const drift = Math.max(moved(present.cases, standing.cases), moved(present.adverse, standing.adverse), corrected);
  if (drift === 0) return 0;
  return Date.now() - madeAt > DAY_MS ? Math.max(1, drift) : drift;
}

/** A digest of the settings that shape a model. */
export function settingsDigest(category: Category): string {
  const { directions, special } = riskOptionsOf(category);
  const { labels, decisions } = vocabulary(category);
  // `import` fits with the built-in good labels, and prints settings without the unused ones. Its fit must still serve.
  const good = labels.good.filter((label) => labelMeaning({}, label) !== 'good');
  const settings = [
    { labels: { ...labels, good }, decisions },
    category.includeFacts,
    category.excludeFacts,
    Object.keys(category.monitorFacts ?? {}),
    directions,
    special,
    category.risk === false,
    category.allowFacts,
    category.matures,
    category.links,
    category.amountFact,
    category.expireAfterDays,
  ];
  return digest(METHOD, JSON.stringify(settings));
}
