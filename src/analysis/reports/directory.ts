import { memoriesTag } from '../../core/domain/scope.js';
import { hasCode } from '../../core/errors.js';
import type { StoredCaseRow } from '../../core/ports/cases.js';
import type { Store } from '../../core/ports/store.js';
import { bodyOf, isLive } from '../../core/records/record.js';
import { categoriesTag, type Names, TENANTS } from '../../core/records/tenants.js';
import { latestIncidents } from './incidents.js';

const LATEST = 50;
const MOST_TENANTS = 1000;
const LATEST_ROWS = 200;
export const MOST_CATEGORIES = 50;

export async function listTenants(store: Store): Promise<string[]> {
  const lists = await Promise.all([
    listNames(store, TENANTS, MOST_TENANTS),
    listNames(store, categoriesTag('default'), 1),
  ]).catch(noneInOutage);
  return [...new Set(lists.flat().map(({ tenantId }) => tenantId))].sort();
}

/** A tenant's categories: those with memories, largest first, and then those with only incidents. */
export async function listCategories(store: Store, tenantId: string): Promise<string[]> {
  const withMemories = async (): Promise<{ category: string }[]> => {
    const names = await listNames(store, categoriesTag(tenantId), MOST_CATEGORIES);
    const counted = await Promise.all(
      names.map(async ({ category }) => ({
        category,
        ...(await store.count({ tag: memoriesTag(tenantId, category) })),
      })),
    );
    return counted.filter(({ records }) => records > 0).sort((a, b) => b.records - a.records);
  };
  const lists = await Promise.all([withMemories(), latestIncidents(store, tenantId)]).catch(noneInOutage);
  return [...new Set(lists.flat().flatMap(({ category }) => category ?? []))];
}

/** The policy versions of a category's latest memories, newest first. */
export async function listPolicies(store: Store, tenantId: string, category: string): Promise<(string | undefined)[]> {
  const rows = await store
    .cases({ category: memoriesTag(tenantId, category), order: 'newest', limit: LATEST })
    .catch(noneInOutage);
  return [...new Set(rows.map(({ policy }) => policy))];
}

async function listNames(store: Store, tag: string, limit: number): Promise<Names[]> {
  return (await store.list({ tag, limit, order: 'newest' })).filter(isLive).map(bodyOf<Names>);
}

/** Returns no names in an outage, which the page's other reads report. */
function noneInOutage(error: unknown): never[] {
  if (hasCode(error, 'store_unavailable', 'store_misconfigured')) return [];
  throw error;
}

/** A few rows of each category, to learn which decisions and outcomes are in use. */
export async function latestRows(
  store: Store,
  { tenantId, categories }: { tenantId: string; categories: readonly string[] },
): Promise<StoredCaseRow[]> {
  const limit = Math.ceil(LATEST_ROWS / categories.length);
  const lists = categories.map((name) =>
    store.cases({ category: memoriesTag(tenantId, name), order: 'newest', limit, allowPartial: true }),
  );
  return (await Promise.all(lists)).flat();
}
