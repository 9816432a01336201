/** A fact that the estimate does not learn from. `why` completes a sentence about it: "is a protected attribute". */
export interface LeftOut {
  fact: string;
  why: string;
}

export interface Risk {
  /** The probability of an adverse outcome. */
  probability: number;
  /** The share of the known outcomes that are adverse. */
  overall: number;
  /** The log odds before any factor. */
  baseline: number;
  /** How many outcomes it was learned from. */
  cases: number;
  /** In log odds, the largest in size first. A link's factor is the effect of its history. */
  factors: { fact: string; value: unknown; effect: number }[];
  /** For an adverse decision: up to four of this case's own facts, the most important first. */
  reasons: string[];
  /** The same version and input give the same answer. */
  version: string;
  /** On cases that the fit had not seen. It is 0.5, with no factors, where the facts say nothing of the outcome. */
  auc: number;
  /** The facts whose values in this case are unlike any in the training data. */
  unusual: string[];
  /** The facts that it refused to learn from, unless `allowFacts` names them. */
  leftOut: LeftOut[];
}

/** The history and velocity of one entity that a case names, such as its card. */
export interface Link {
  fact: string;
  value: string;
  /** Earlier cases. A month is 30 days. */
  cases: { hour: number; day: number; week: number; month: number };
  /** All earlier cases: 0 where the value is new. */
  total: number;
  usualAmount?: number;
  /** Earlier cases with a known outcome, and those of them that ended adversely. */
  known: number;
  adverse: number;
  /** The date of the latest such case. */
  lastAdverseAt?: string;
  /** For each other link: how many different values the latest 40 cases had, and how many of those ended badly elsewhere. */
  others: { fact: string; count: number; adverseElsewhere: number }[];
}

/** How the closest cases with a known outcome ended. */
export interface BaseRate {
  cases: number;
  /** By label, in lower case. */
  outcomes: Record<string, number>;
  /** How many ended in one of the category's `adverseOutcomes`; absent where it names none. */
  adverse?: number;
  /** Equally close cases with no outcome, which the rate leaves out. */
  declined: number;
  open: number;
}
