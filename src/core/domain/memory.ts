import * as v from 'valibot';
import { LIMITS } from '../input/limits.js';
import {
  type GivenTime,
  ID,
  type Input,
  OBJECT,
  options,
  SUBJECTS,
  TEXT,
  TIME,
  unchecked,
  wholeNumber,
} from '../input/schema.js';
import { SCOPE } from './scope.js';

export interface Scope {
  /** "default" when absent. */
  tenantId?: string;
  /** Whose private memory this is. Without it, a memory is shared within the tenant and category. */
  userId?: string;
  category: string;
}

export type FactValue = string | number | boolean | null | string[];

/** A case's fields as they are stored, such as income, amount and country. */
export type Facts = Record<string, FactValue>;

type GivenValue = FactValue | undefined | bigint | GivenTime | NestedFacts;

/** Facts as a caller may give them. `{ applicant: { income } }` is stored as `applicant_income`. */
export type NestedFacts = { [name: string]: GivenValue | readonly GivenValue[] };

/** A memory's provenance: a model said it, a person said it, or an outcome confirmed it. */
export type Trust = 'model' | 'person' | 'confirmed';

/** Facts are checked as they are flattened. */
const FACTS = v.optional(unchecked<NestedFacts>());

export const OUTCOME = options({
  /** What really happened. `null` withdraws a label that was given by mistake. */
  label: v.optional(v.nullable(ID)),
  /** Whether the decision was right. `null` withdraws the verdict. */
  correct: v.optional(v.nullable(v.boolean())),
  reason: v.optional(TEXT),
  /** The reviewer or system that says so. */
  by: v.optional(ID),
  /** When it became known; now when absent. */
  at: v.optional(TIME),
});

export interface Outcome extends Input<typeof OUTCOME> {
  /** What really happened: "repaid", "defaulted". */
  label?: string;
  /** Whether the decision was right. */
  correct?: boolean;
}

export const NOTE = options({
  ...SCOPE,
  /** The same id in a scope replaces the earlier note. */
  id: v.optional(ID),
  text: TEXT,
  /** "note" when absent. A run leaves "interaction". */
  kind: v.optional(ID, 'note'),
  facts: FACTS,
  /** "person" when absent. */
  trust: v.optional(v.picklist(['model', 'person', 'confirmed']), 'person'),
  decision: v.optional(ID),
  /** Whom the note is about, for erasure and look-up. */
  subjectId: v.optional(SUBJECTS),
  /** The caller's own key, such as a loan number. */
  caseId: v.optional(ID),
  /** Joins the notes of one conversation or case, in time order. */
  threadId: v.optional(ID),
  metadata: v.optional(OBJECT),
  /** When it happened and became known; now when absent. */
  at: v.optional(TIME),
  // `presumed` is accepted so that a recalled memory's outcome can be passed back.
  outcome: v.optional(options({ ...OUTCOME.entries, presumed: v.optional(v.boolean()) })),
  /** A pinned note, such as a preference, reaches every context of its scope whatever the request. */
  pinned: v.optional(v.boolean()),
  /** The id of an older memory in the same scope. That one leaves recall from this note's time, and `asOf` still sees it. */
  replaces: v.optional(ID),
});

export interface Note extends Input<typeof NOTE> {
  outcome?: Outcome;
}

export interface Reflection {
  issues: { code: string; message: string }[];
  improvements: string[];
  needsReview: boolean;
  /** How often answers of the stated confidence have been right in this category, once that is known. */
  calibratedConfidence?: number;
}

export type DecidedBy = 'rule' | 'estimate' | 'model' | 'person';

/** A decision on a case, and who made it. */
export interface Ruling {
  decision?: string;
  reasons?: string[];
  decidedBy: DecidedBy;
  /** The rule's id, or the person's name. */
  by?: string;
  /** ISO 8601, in UTC. */
  at: string;
}

export interface Memory extends Note {
  id: string;
  facts?: Facts;
  tenantId: string;
  kind: string;
  trust: Trust;
  /** ISO 8601, in UTC. */
  at: string;
  /** `presumed` marks a label that was not recorded, but follows from the category's `matures`. */
  outcome?: Outcome & { at: string; presumed?: true };
  /** In an imported case that had no date, so that `at` is only when it was stored. */
  undated?: true;
  /** When it left recall, because a later note replaced it. */
  replacedAt?: string;
  /** In an extracted fact: the id of the run whose request said it, and since when it holds. */
  source?: string;
  validFrom?: string;
  /** Who gave `decision`, which is always the final one. Absent in a note, and in a run of an older release. */
  decidedBy?: DecidedBy;
  /** The rule's id, or the person's name. */
  by?: string;
  /** When a person decided. */
  decidedAt?: string;
  /** True where `decision` leaves the case to a person. */
  referred?: true;
  /** The decisions that a rule or a person replaced, oldest first. */
  overruled?: Ruling[];
  /** What triage would have decided, in a clear case that went to the model as a sample. */
  triageWould?: string;
  /** This and the fields below are set only for a run. */
  request?: string;
  response?: string;
  confidenceScore?: number;
  reasons?: string[];
  policyVersion?: string;
  reflection?: Reflection;
  /** The ids of the lessons that the run read. */
  lessons?: string[];
  /** Digests of the attachments and earlier turns, and of what tools returned. Only equal ones make the same case. */
  inputs?: string;
  toolResults?: string;
}

/** One message that a model read beside the request. */
export interface Turn {
  role: 'system' | 'user' | 'model' | 'tool';
  text: string;
}

export interface RecalledMemory extends Memory {
  score: number;
  /** Why it was recalled: each signal that counted, from 0 to 1. */
  signals: Record<string, number>;
}

const FILTER = v.optional(ID);

export const QUERY = options({
  ...SCOPE,
  request: TEXT,
  /** Ranks by likeness. */
  facts: FACTS,
  /** Exact filters, applied before the limit. */
  where: v.optional(options({ kind: FILTER, subjectId: FILTER, threadId: FILTER, facts: FACTS, outcome: FILTER })),
  limit: v.optional(wholeNumber(0, LIMITS.recall), 4),
  since: v.optional(TIME),
  /** Only what was known by then, outcomes included. */
  asOf: v.optional(TIME),
});

export interface RecallQuery extends Input<typeof QUERY> {}

/** The filters of a query that has been checked. */
export type Where = Omit<NonNullable<RecallQuery['where']>, 'facts'> & { facts?: Facts };

/** With filters and no request, recall lists the newest memories that pass them. */
export type ListingQuery = Omit<RecallQuery, 'request'> & Required<Pick<RecallQuery, 'where'>> & { request?: string };

export function hasFacts(facts: NestedFacts = {}): boolean {
  return Object.values(facts).some((value) => value !== null);
}

/** The text of an imported case that has only facts. */
export const NO_TEXT = 'Case';

export function isReplaced({ replacedAt }: Memory, time: number): boolean {
  return replacedAt !== undefined && Date.parse(replacedAt) <= time;
}
