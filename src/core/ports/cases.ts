import type { DecidedBy, Facts } from '../domain/memory.js';

/** A memory's outcome from one time on. */
export interface OutcomeState {
  /** When it became known. */
  at: number;
  /** In lower case. */
  label?: string;
  correct?: boolean;
}

/** A decision, and who made it. */
export interface DecisionStep {
  /** In lower case. */
  decision?: string;
  decidedBy?: DecidedBy;
  /** The rule's id, or the person's name. */
  decider?: string;
}

/**
 * What the database keeps of a memory in typed columns, to answer exact questions. `stores/case-row.ts` derives it
 * from the record, in the transaction that writes the record. People, cases and linked values are full digests.
 */
export interface StoredCaseRow extends DecisionStep {
  /** The memory's record. */
  key: string;
  revision: string;
  /** The digest of the tenant and category. */
  category: string;
  /** The digest of the category's shared memories, or of one user's. */
  partition: string;
  /** Equal for the memories of one `caseId`. With no `caseId`, it is `key`. */
  caseKey: string;
  /** A `case` is a note with facts or a decision, such as an imported row. A `note` is words alone, or pinned. */
  kind: 'run' | 'case' | 'note';
  at: number;
  /** True where `at` is only the time of an import. */
  undated: boolean;
  subjects: string[];
  /** What the decision replaced, oldest first, without a person's own earlier ones. */
  overruled?: DecisionStep[];
  /** For a case in triage's sample: what triage would have decided, in lower case. */
  triageWould?: string;
  policy?: string;
  confidence?: number;
  /** The estimate's probability, as the run was decided. */
  risk?: number;
  /** The run's holdout arm. `unit` identifies the person for whom the arm was drawn. */
  heldOut?: boolean;
  unit?: number;
  /** By monitored fact: the case's value, or its band. */
  groups?: Record<string, string>;
  /** Each change in the label or verdict, oldest first. The last is current. */
  outcomes: OutcomeState[];
  /** Only the facts that the query asked for. */
  facts?: Facts;
}

/** All conditions hold together. Within one list, any member will do. */
export interface CaseFilter {
  category: string;
  /** Every partition of the category when absent. */
  partitions?: string[];
  /** Of `at`. Both ends are included. */
  since?: number;
  until?: number;
  undated?: boolean;
  kinds?: StoredCaseRow['kind'][];
  caseKeys?: string[];
  subjects?: string[];
  /** A fact with one of these values, whatever their letter case or type: see `valueKey`. */
  fact?: { name: string; values: string[] };
  /** `null` matches rows with none. */
  decisions?: (string | null)[];
  labels?: (string | null)[];
  /** `labels`, and the groups of a count, go by what was known then. Today when absent. */
  knownBy?: number;
}

export interface CaseQuery extends CaseFilter {
  /** By `at`, then by `revision`. */
  order: 'oldest' | 'newest';
  limit: number;
  /** The last row of the page before. */
  after?: Pick<StoredCaseRow, 'at' | 'revision'>;
  /** The facts to return with each row: some by name, or all. */
  withFacts?: string[] | true;
  /** In an outage, accepts only the rows that this machine has, and reports that as `list` does. */
  allowPartial?: boolean;
}

/** What rows can be grouped by. `day` is the start of the day of `at`, in UTC. */
export interface CaseGroup
  extends Partial<Pick<StoredCaseRow, 'kind' | 'overruled' | 'triageWould' | 'policy' | 'heldOut' | 'groups'>>,
    DecisionStep,
    Omit<OutcomeState, 'at'> {
  day?: number;
  /** Whether the row has its case's final decision, among the rows that pass the filter: see `finalRows`. */
  final?: boolean;
}

export interface CaseCountQuery extends CaseFilter {
  /** With none, there is one count, even of no rows. */
  by?: (keyof CaseGroup)[];
}

export interface CaseCount extends CaseGroup {
  rows: number;
  /** The number of distinct cases, each counted by its representative row: see `outranksInCase`. */
  cases: number;
}
