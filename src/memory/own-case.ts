import { type CheckedScope, visibleScopes } from '../core/domain/scope.js';
import { pastCase } from '../core/horizon.js';
import { isLive } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { caseTag } from './records.js';

/**
 * Whether the case that is being decided again was already stored at its horizon, as an import without dates is.
 * Otherwise the date alone keeps it out of what a scope has learned.
 */
export async function wasStoredThen({ store }: Runtime, scope: CheckedScope): Promise<boolean> {
  const { until, blindTo, except } = pastCase() ?? {};
  if (until === undefined) return false;
  const tags = blindTo === undefined ? [] : visibleScopes(scope).map((each) => caseTag(each, blindTo));
  const found = await Promise.all([
    except === undefined ? [] : store.get([except]),
    ...tags.map((tag) => store.list({ tag, until, limit: 1, order: 'oldest' })),
  ]);
  return found.flat().some((record) => isLive(record) && record.at <= until);
}
