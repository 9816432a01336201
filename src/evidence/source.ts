import type { Memory, Reflection } from '../core/domain/memory.js';
import type { Wanted } from '../core/ports/search.js';
import type { OnDegraded, Write } from '../core/ports/store.js';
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
  /** Of a run that others count among their links' cases. */
  announcement?: Announcement;
  readOnly?: boolean;
}

/** The one search that all sources share, and the scope's risk model. */
export type Retrieval = Promise<Recollection & { fit?: Fit }>;

/** What one source has to say of a case. */
export interface Evidence<Given> {
  /** Its lines for the context. */
  section?: Section;
  /** Its fields of the executor's second argument. */
  given?: Given;
  /** What the answer is checked against. */
  standards?: { previous?: Memory; calibration?: Calibration };
  /** What it lacks, for the flag `evidence_missing`. */
  issues?: Reflection['issues'];
  /** Its fields of the decision record's `learned`. They must share no object with `given`, which an executor may change. */
  learned?: object;
  /** The ids of the lessons in its section. The record names those that the executor got to read. */
  lessons?: string[];
  /** Kept with the run's memory. */
  linkFigures?: StoredFigures;
}

/** One kind of evidence. The run sees to the budget, `shadow`, erasure and failure, for all sources alike. */
export interface Source<Given = object> {
  name: string;
  /** What it needs of the search that all sources share. */
  wants?(inquiry: Inquiry): Wanted | undefined;
  /** Called while the search is under way, so that its own reads run beside that. */
  gather(inquiry: Inquiry, retrieval: Retrieval): Promise<Evidence<Given>>;
  /** What the executor was given, from what `gather` put in the decision record. */
  restore?(learned: Record<string, unknown>): Given;
  /** Writes for the run's batch. `named` is true where the run may be a retry. */
  writes?(run: Memory, named: boolean): Write[];
}
