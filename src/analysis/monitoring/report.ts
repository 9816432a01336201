import type { DecidedBy } from '../../core/domain/memory.js';
import type { Quality } from '../../evidence/risk/model/model.js';

export type Period = 'day' | 'week' | 'month';

/** An estimate with its 95% interval. */
export interface Interval {
  estimate: number;
  low: number;
  high: number;
}

export interface Totals {
  runs: number;
  /** Cases, by their final decision and by their label, in lower case. */
  decisions: Record<string, number>;
  outcomes: Record<string, number>;
  /** The accepted share of the cases with a decision, and the adverse share of those with a label. Absent with none. */
  acceptanceRate?: number;
  adverseRate?: number;
  /** The cases that each of those rates is over. */
  decided?: number;
  ended?: number;
  /** Cases too young to have matured. Only bad outcomes can be known yet, so outcome rates leave them out. */
  immature?: number;
}

/** How far some cases' values are from those of the earlier cases. */
export interface Shift {
  cases: number;
  /** The population stability index. */
  psi: number;
  /** Statistically significant, corrected for the report's other tests. */
  significant: boolean;
  /** Significant and large. */
  alarm: boolean;
}

/** Its `alarm` is also raised by that of one of its periods. */
export interface Drift extends Shift {
  fact: string;
  /** The earlier cases. */
  before: number;
  /** With an alarm: the start of the day that best separates the old values from the new. */
  since?: string;
  /** The share of the earlier cases, and of these, with each value or in each range. */
  values: { value: string; before: number; after: number }[];
  /** Those with enough cases, each against the same earlier cases. */
  periods: (Shift & { from: string })[];
}

/** What a report could not check. `reason` completes "not measured, because". */
export interface Unmeasured {
  part: 'drift' | 'fairness' | 'quality';
  /** Absent where nothing of the part was measured. */
  fact?: string;
  reason: string;
}

export interface FairnessGroup {
  fact: string;
  value: string;
  /** Its cases with a decision, and how many of those were accepted. */
  runs: number;
  accepted: number;
  /** Its acceptance rate over that of the fact's reference group, with the 95% interval of that. */
  ratio: number;
  low: number;
  high: number;
  /** The best-treated of the groups that are large enough to compare with. */
  reference: boolean;
  underFourFifths: boolean;
  /** Its gap to the reference group is more than chance explains. */
  significant: boolean;
  /** Significant and under four fifths. */
  alarm: boolean;
  /** Those in which it and the reference group have enough cases. In a long report, of an even sample. */
  periods: { from: string; runs: number; accepted: number; ratio: number }[];
  /** Absent where too few of its runs have a label to be anonymous. */
  adverseRate?: number;
  ended?: number;
}

/** One measure in the two arms. `difference` is with memory minus without. */
export interface ArmComparison<Count extends string> {
  withMemory: Record<'runs' | Count, number>;
  without: Record<'runs' | Count, number>;
  /** Absent where an arm has no such run. */
  difference?: Interval;
  finding: 'too early to tell' | 'no clear difference' | 'higher with memory' | 'lower with memory';
}

/** The top-level fields compare accuracy, over the runs with a verdict. */
export interface Holdout extends ArmComparison<'right'> {
  acceptance: ArmComparison<'accepted'>;
  adverse: ArmComparison<'adverse'>;
}

/** Of runs that went against the estimate: how many, and of those with an outcome, who proved right. */
export interface Overruled {
  runs: number;
  modelRight: number;
  estimateRight: number;
}

/** Of live runs alone. The fields of `Quality` need enough outcomes, of both kinds. */
export interface LiveQuality extends Partial<Quality> {
  /** The runs that had an estimate, and the cases of those that have ended. In a long period, of an even sample. */
  runs: number;
  known: number;
  /** With the fields of `Quality`: the mean estimate of those cases, and the share of them that ended badly. */
  predicted?: number;
  observed?: number;
}

export interface RiskWatch extends LiveQuality {
  /** The calibration error is large, and more than chance explains. */
  alarm: boolean;
  periods: (Omit<LiveQuality, 'deciles'> & { from: string })[];
  /** Against the estimates of the earlier runs. `psi` is that of `drift`. */
  psi?: number;
  drift?: Drift;
  /** Above `cutOff`, the estimate would have turned down as many cases as the model did. */
  overruled?: { cutOff: number; rate: number; accepted: Overruled; declined: Overruled };
}

/** The cases in which one rule or person replaced one kind of decision with another. */
export interface Overruling {
  decidedBy: DecidedBy;
  /** The rule's id, or the person's name. */
  by?: string;
  over: DecidedBy;
  /** The id of the rule that was overruled. */
  overRule?: string;
  /** Absent where the model gave no decision. */
  from?: string;
  to?: string;
  cases: number;
  /** How the new decisions turned out. A declined case seldom has an outcome, so it is `unknown`. */
  right: number;
  wrong: number;
  unknown: number;
}

export interface TriageWatch {
  /** The runs that the estimate settled, with no model call. */
  callsSaved: number;
  /** In USD, at the mean recorded cost of the category's latest model runs. Absent where none has one. */
  moneySaved?: number;
  /** The clear cases that went to the model, and those in which it decided as triage would have. */
  sampled: number;
  agreed: number;
  agreement?: Interval;
}

export interface Monitoring extends Totals {
  /** Cases, by who gave the final decision, and by the rule that did. */
  decidedBy?: Partial<Record<DecidedBy, number>>;
  rules?: Record<string, number>;
  triage?: TriageWatch;
  /** The commonest first. */
  overrulings?: Overruling[];
  /** The length of `periods`, here and in `groups` and `risk`. */
  by: Period;
  periods: (Totals & { from: string })[];
  policies: (Totals & { policyVersion?: string })[];
  /** The runs from `driftFrom` on, against the scope's cases before them. Alarms first, then the largest. */
  drift: Drift[];
  driftFrom?: string;
  risk?: RiskWatch;
  groups: FairnessGroup[];
  /** By monitored fact: the cases in groups too small to show. */
  hiddenGroups: { fact: string; cases: number }[];
  /** The facts that are proxies for a monitored fact, by Cramér's V. Strongest first. */
  proxies: { fact: string; of: string; strength: number }[];
  holdout?: Holdout;
  unmeasured: Unmeasured[];
}
