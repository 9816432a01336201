import { memoriesTag } from '../../core/domain/scope.js';
import type { CaseCountQuery } from '../../core/ports/cases.js';
import type { Runtime } from '../../core/runtime.js';
import { countRuns } from '../monitoring/counts.js';
import { totalsOf } from '../monitoring/totals.js';
import type { Watched } from './watch.js';

export interface Imported {
  rows: number;
  outcomes: Record<string, number>;
}

/** The imported cases and notes of a period, which a report leaves out. */
export async function importedOf(runtime: Runtime, { tenantId, category, since, until }: Watched): Promise<Imported> {
  const query: CaseCountQuery = { category: memoriesTag(tenantId, category), kinds: ['case', 'note'], since, until };
  const counts = await countRuns(runtime.store, query, runtime.category(category), runtime.now());
  const { runs, outcomes } = totalsOf(counts);
  return { rows: runs, outcomes };
}
