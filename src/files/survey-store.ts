import { type CheckedScope, memoriesTag } from '../core/domain/scope.js';
import { isDecisionCategory } from '../core/domain/vocabulary.js';
import { pagesOf, whole } from '../core/records/pages.js';
import { isLive } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { memoryOf } from '../memory/records.js';
import { type Survey, Surveyor } from './survey.js';

const PAGE = 500;
/** Nothing can be wrong with the labels of a category that decides nothing, so only its newest memories are read. */
const PAGES_OF_OTHER_CATEGORIES = 10;

/** Surveys a category's shared memories. */
export async function surveyStore(runtime: Runtime, scope: CheckedScope): Promise<Survey> {
  const category = runtime.category(scope.category);
  const surveyor = new Surveyor(category);
  const query = { tag: memoriesTag(scope.tenantId, scope.category), limit: PAGE, order: 'newest' as const };
  let pages = 0;
  for await (const page of pagesOf(whole(runtime.store), query)) {
    for (const record of page.filter(isLive)) {
      const { userId, facts = {}, decision, outcome, undated, request } = memoryOf(record);
      if (userId !== undefined) continue;
      const at = undated ? undefined : record.at;
      surveyor.addCase({ facts, decision, label: outcome?.label, at, live: request !== undefined });
    }
    if (++pages === PAGES_OF_OTHER_CATEGORIES && !isDecisionCategory(category)) break;
  }
  return surveyor.result();
}
