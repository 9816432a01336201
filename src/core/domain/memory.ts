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

/** A Date, ISO 8601 text or a Firestore Timestamp. */
export type GivenTime = Date | string | { toDate(): Date };

type GivenValue = FactValue | undefined | bigint | GivenTime | NestedFacts;

/** Facts as a caller may give them. `{ applicant: { income } }` is stored as `applicant_income`. */
export type NestedFacts = { [name: string]: GivenValue | readonly GivenValue[] };

/** Who stands behind a memory: a model said it, a person said it, or an outcome confirmed it. */
export type Trust = 'model' | 'person' | 'confirmed';

export interface Outcome {
  /** What really happened: "repaid", "defaulted". */
  label?: string;
  /** Whether the decision was right. */
  correct?: boolean;
  reason?: string;
  /** The reviewer or system that says so. */
  by?: string;
  /** When it became known; now when absent. */
  at?: GivenTime;
}

export interface Note extends Scope {
  /** The same id in a scope replaces the earlier note. */
  id?: string;
  text: string;
  /** "note" when absent. A run leaves "interaction". */
  kind?: string;
  facts?: NestedFacts;
  /** "person" when absent. */
  trust?: Trust;
  decision?: string;
  /** Whom the note is about, for erasure and look-up. */
  subjectId?: string | string[];
  /** The caller's own key, such as a loan number. */
  caseId?: string;
  /** Joins the notes of one conversation or case, in time order. */
  threadId?: string;
  metadata?: Record<string, unknown>;
  /** When it happened and became known; now when absent. */
  at?: GivenTime;
  outcome?: Outcome;
  /** A pinned note, such as a preference, reaches every context of its scope whatever the request. */
  pinned?: boolean;
  /** The id of an older memory in the same scope. That one leaves recall from this note's time, and `asOf` still sees it. */
  replaces?: string;
}

export interface Reflection {
  issues: { code: string; message: string }[];
  improvements: string[];
  needsReview: boolean;
  /** How often answers of the stated confidence have been right in this category, once that is known. */
  calibratedConfidence?: number;
}

export type DecidedBy = 'rule' | 'estimate' | 'model' | 'person';

/** One step's word on a case. */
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
  /** `presumed` marks a label that stands only because the category `matures`. */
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
  /** This and the fields below are a run's. */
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

export interface RecallQuery extends Scope {
  request: string;
  /** Ranks by likeness. */
  facts?: NestedFacts;
  /** Exact filters, applied before the limit. */
  where?: { kind?: string; subjectId?: string; threadId?: string; facts?: NestedFacts; outcome?: string };
  limit?: number;
  since?: GivenTime;
  /** Only what was known by then, outcomes included. */
  asOf?: GivenTime;
}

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
