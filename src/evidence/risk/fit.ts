import type { LeftOut } from '../../core/domain/assessment.js';
import type { Model } from './model/model.js';
import type { OutcomeSummary } from './outcome-summary.js';

/** What neither the estimate nor the precedents may learn from a scope's history. */
export interface Screened {
  leftOut: LeftOut[];
  /** How search knows those facts, and the stored ones that the category no longer keeps. */
  ignored: number[];
}

/** A risk model, with the outcomes that it was made from. */
export interface Fit extends Screened {
  /** Absent where too few of the outcomes had facts, and under `risk: false`. */
  model?: Model;
  /** The dates that it could not read as ages. */
  stale: string[];
  version: string;
  /** The share of the outcomes that were adverse. */
  overall: number;
  standing: OutcomeSummary;
  through: number;
  /** By the real clock. */
  madeAt: number;
  /** The revision of the tenant's latest erasure, as the fit began. */
  epoch: string;
}
