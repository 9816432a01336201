import type { BaseRate, LeftOut, Link, Risk } from '../core/domain/assessment.js';
import type { Memory, RecalledMemory } from '../core/domain/memory.js';
import type { Wanted } from '../core/ports/search.js';
import type { OnDegraded } from '../core/ports/store.js';
import type { Category, Runtime } from '../core/runtime.js';
import type { Calibration } from '../memory/learning/calibration.js';
import type { Recollection } from '../memory/recall.js';
import type { CheckedQuery } from '../memory/recall-query.js';
import type { Section } from './briefing.js';
import type { StoredFigures } from './links/figures.js';
import type { Announcement } from './links/under-way.js';
import type { Fit } from './risk/fit.js';

/** The case that evidence is wanted for. */
export interface Inquiry {
  runtime: Runtime;
  query: CheckedQuery;
  category: Category;
  report: OnDegraded;
  /** Set for a run in progress that others count in their links' velocity. */
  announcement?: Announcement;
  readOnly?: boolean;
}

/** The one search that all sources share, the scope's risk model, and the facts that nothing may learn from. */
export type Retrieval = Promise<Recollection & { fit?: Fit; leftOut?: LeftOut[] }>;

/** What the sources give an executor. */
export interface GivenEvidence {
  memories: RecalledMemory[];
  /** A person's decision on the case, or else the latest run with the same facts (with none, request) and policy. */
  previous?: RecalledMemory;
  /** Absent where the category has no links, or where their history cannot be read. */
  links?: Link[];
  /** Absent while there is too little to learn from. */
  risk?: Risk;
  baseRate?: BaseRate;
  /** Present where the run will be flagged `evidence_missing`, and says why. Refer such a case to a person. */
  evidenceMissing?: string;
}

/** What one source found about a case. */
export interface Evidence {
  /** Its lines for the context. */
  section?: Section;
  /** Its fields of the executor's second argument. */
  given?: Partial<GivenEvidence>;
  /** What the answer is checked against. */
  standards?: { previous?: Memory; calibration?: Calibration };
  /** What it lacks, for the flag `evidence_missing`. */
  missing?: string;
  /** Its fields of the decision record's `learned`. They must share no object with `given`, which an executor may change. */
  learned?: object;
  /** The ids of the lessons in its section. The record names those that the executor got to read. */
  lessons?: string[];
  /** Kept with the run's memory. */
  linkFigures?: StoredFigures;
}

/** One kind of evidence. The run handles the budget, `shadow`, erasure and failure for all sources. */
export interface Source {
  /** What it needs of the search that all sources share. */
  wants?(inquiry: Inquiry): Wanted | undefined;
  /** Called while the search is under way, so that its own reads run beside that. */
  gather(inquiry: Inquiry, retrieval: Retrieval): Promise<Evidence>;
}
