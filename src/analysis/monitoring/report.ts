import type { DecidedBy } from '../../core/domain/memory.js';
import type { Quality } from '../../evidence/risk/model/model.js';

export interface MonitorQuery {
  tenantId?: string;
  category: string;
  /** The runs from `since` to `until`, both included. Their outcomes are those that are known now. */
  since?: Date | string;
  until?: Date | string;
  /** The length of a period, in UTC. When absent, it suits the time that the runs span. */
  by?: 'day' | 'week' | 'month';
}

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
}

export interface Group {
  fact: string;
  value: string;
  /** Its cases with a decision, and how many of those were accepted. */
  runs: number;
  accepted: number;
  /** Its acceptance rate over that of the fact's best-treated group, with the 95% interval of that. */
  ratio: number;
  low: number;
  high: number;
  underFourFifths: boolean;
  /** Absent where too few of its runs have a label to be anonymous. */
  adverseRate?: number;
}

/** One measure in the two arms. `difference` is with memory, less without. */
export interface Comparison<Count extends string> {
  withMemory: Record<'runs' | Count, number>;
  without: Record<'runs' | Count, number>;
  difference: Interval;
  finding: 'too early to tell' | 'no clear difference' | 'higher with memory' | 'lower with memory';
}

/** At its top level, of the runs with a verdict. */
export interface Holdout extends Comparison<'right'> {
  acceptance: Comparison<'accepted'>;
  adverse: Comparison<'adverse'>;
}

/** Of runs that went against the estimate: how many, and of those with an outcome, who proved right. */
export interface Overruled {
  runs: number;
  modelRight: number;
  estimateRight: number;
}

export interface RiskWatch extends Partial<Quality> {
  /** The runs that had an estimate, and those of them with a label. In a long period, of an even sample. */
  runs: number;
  known: number;
  /** Against the estimates of the runs before `since`. */
  psi?: number;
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
  /** How the new decision proved. A declined case seldom has an outcome, so it is `unknown`. */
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
  periods: (Totals & { from: string })[];
  policies: (Totals & { policyVersion?: string })[];
  /** The population stability index of each fact, against the scope's cases before `since`. Largest first. */
  drift: { fact: string; psi: number }[];
  risk?: RiskWatch;
  groups: Group[];
  /** The facts that give a monitored fact away, by Cramér's V. Strongest first. */
  proxies: { fact: string; of: string; strength: number }[];
  holdout?: Holdout;
}
