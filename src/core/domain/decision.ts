import * as v from 'valibot';
import { callback, ID, type Input, mustBe, options, type Schema, SHARE, satisfying } from '../input/schema.js';
import type { Link, Risk } from './assessment.js';
import type { Facts, Memory, RecalledMemory, Ruling } from './memory.js';

/** What a rule sees. A holdout and `shadow` hide the evidence from the model alone. */
export interface RuleInput<F = Facts> {
  /** As the run gave them, before any is excluded. */
  facts: F;
  risk?: Risk;
  links?: Link[];
  previous?: RecalledMemory;
  memories: RecalledMemory[];
  /** This case as it will be stored, to compare with `previous` and `memories`. */
  current: Pick<Memory, 'request' | 'facts' | 'policyVersion' | 'subjectId' | 'caseId'>;
  evidenceMissing?: string;
  /** The run's abort signal. */
  signal?: AbortSignal;
}

/** The input of a rule with `after`, which also sees the answer. */
export interface AfterRuleInput<F = Facts> extends RuleInput<F> {
  answer: { decision?: string; reasons?: string[]; confidenceScore?: number };
}

interface RuleOn<Input> {
  id: string;
  when(input: Input): unknown;
  decision: string;
  /** The reason given to the applicant. */
  reason: string | ((input: Input) => string | string[] | Promise<string | string[]>);
}

export type Rule<F = Facts> =
  (RuleOn<RuleInput<F>> & { after?: false }) | (RuleOn<AfterRuleInput<F>> & { after: true });

const RULE = options({
  id: ID,
  when: callback(),
  decision: ID,
  reason: v.lazy((reason) => (typeof reason === 'function' ? callback() : ID)),
  after: v.optional(v.boolean()),
});

export const RULES = v.pipe(
  v.array(RULE, mustBe('an array of rules')),
  v.checkItems(
    ({ id }, index, rules) => rules.findIndex((other) => other.id === id) === index,
    ({ input }) => `has the id "${input.id}" twice. Rename one.`,
  ),
) as Schema<readonly Rule[]>;

const PRICE = satisfying<number>('a number above 0', (price) => Number.isFinite(price) && price > 0);

export const COSTS = options({ acceptedBad: PRICE, declinedGood: PRICE });

/** The price of each kind of error. */
export type Costs = Input<typeof COSTS>;

export const TRIAGE = options({
  /** The estimate accepts a case whose risk is below this, and declines one above `declineAbove`. */
  acceptBelow: v.optional(SHARE),
  declineAbove: v.optional(SHARE),
  /** The share of clear cases that still go to the model. 0.05 when absent. */
  sample: v.optional(SHARE),
});

export type TriageOptions = Input<typeof TRIAGE>;

/** All that a notice may say of a case. */
export interface Statement {
  caseId: string;
  decision: string;
  /** Whether the decision turns the case down. */
  adverse: boolean;
  reasons: string[];
  /** The day of the decision in UTC, such as "2026-03-01". */
  date: string;
}

/** Gives a notice's title, and then its paragraphs, of which an array is a list. All of it is plain text. */
export type NoticeWording = (statement: Statement) => (string | string[])[];

/** What one rule, or triage, found. The record and the dashboard show it without knowing its kind. */
export interface TraceStep {
  step: 'rule' | 'triage';
  /** The rule's id. */
  id?: string;
  after?: true;
  /** `sampled`: triage would have decided, and sent the case to the model to compare the two. */
  found: 'decided' | 'passed' | 'failed' | 'sampled';
  decision?: string;
  /** Why, in words that hold no fact of the case. */
  note?: string;
}

/** The memory as it was before its latest override. */
export function beforeOverride(memory: Memory): Memory {
  const { by: _by, decidedBy: _who, decidedAt: _at, referred: _referred, overruled = [], ...rest } = memory;
  const { at, decision, reasons, decidedBy, by } = overruled.at(-1) ?? {};
  // An imported decision has no name, and was no override.
  const who = decidedBy === 'person' ? by && { decidedBy, by, decidedAt: at } : { decidedBy, ...(by && { by }) };
  return { ...rest, decision, reasons, ...who, ...(overruled.length > 1 && { overruled: overruled.slice(0, -1) }) };
}

/** The decision that the run first came to, before a rule or a person replaced it. */
export function firstDecision({
  overruled,
  decision,
  reasons,
  decidedBy = 'model',
  by,
  at,
}: Partial<Ruling> & Pick<Memory, 'at' | 'overruled'>): Ruling {
  return overruled?.[0] ?? { decision, reasons, decidedBy, by, at };
}
