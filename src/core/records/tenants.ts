import { LRUCache } from 'lru-cache';
import type { Store, Write } from '../ports/store.js';
import { digest } from './digest.js';
import { listAll, strictReader } from './pages.js';
import { bodyOf, isLive, newRecord, type StoredRecord } from './record.js';

/** Every index has only digests, so names have records of their own. This lists each tenant but "default". */
export const TENANTS = digest('tenants');

/** Lists a record with the name of each of a tenant's categories. */
export function categoriesTag(tenantId: string): string {
  return digest('categories', tenantId);
}

export interface Names {
  tenantId: string;
  category: string;
}

async function namesUnder(store: Store, tag: string): Promise<Names[]> {
  return (await listAll(strictReader(store), { tag, limit: 200, order: 'oldest' })).filter(isLive).map(bodyOf<Names>);
}

export async function everyTenant(store: Store): Promise<string[]> {
  return ['default', ...(await namesUnder(store, TENANTS)).map(({ tenantId }) => tenantId)];
}

export function everyCategory(store: Store, tenantId: string): Promise<Names[]> {
  return namesUnder(store, categoriesTag(tenantId));
}

type NameWrite = Extract<Write, { op: 'create' }>;

const written = new WeakMap<Store, LRUCache<string, true>>();

/** Calls `write` with the writes that register these tenants' and categories' names, once per name and process. */
export async function registeringNames<T>(
  store: Store,
  scopes: readonly Names[],
  write: (names: Write[]) => Promise<T>,
): Promise<T> {
  const known = written.get(store) ?? new LRUCache<string, true>({ max: 10_000 });
  written.set(store, known);
  const fresh = scopes.filter((scope) => !known.has(scopeName(scope)));
  // Before the write, so that a burst does not contend for one record.
  for (const scope of fresh) known.set(scopeName(scope), true);
  try {
    return await write(writesFor(fresh));
  } catch (error) {
    for (const scope of fresh) known.delete(scopeName(scope));
    throw error;
  }
}

/** Lists the tenants and categories of records that an earlier release wrote. It can be applied again. */
export function nameWrites(records: readonly StoredRecord[]): NameWrite[] {
  const named = records.filter(isLive).filter(({ type }) => type === 'memory' || type === 'decision');
  return writesFor(named.map((record) => bodyOf<Names>(record)));
}

function scopeName({ tenantId, category }: Names): string {
  return JSON.stringify([tenantId, category]);
}

function writesFor(scopes: readonly Names[]): NameWrite[] {
  const create = (type: string, tag: string, names: Partial<Names>): NameWrite => ({
    op: 'create',
    record: newRecord({ key: digest(type, ...Object.values(names)), type, at: 0, tags: [tag] }, names),
  });
  const tenantIds = [...new Set(scopes.map(({ tenantId }) => tenantId))].filter((tenantId) => tenantId !== 'default');
  const categories = [...new Map(scopes.map((scope) => [scopeName(scope), scope])).values()];
  return [
    ...tenantIds.map((tenantId) => create('tenant', TENANTS, { tenantId })),
    ...categories.map(({ tenantId, category }) => create('category', categoriesTag(tenantId), { tenantId, category })),
  ];
}
