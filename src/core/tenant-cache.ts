/** A key in a cache that all tenants share. */
export function tenantKey(tenantId: string, key: string): string {
  return `${JSON.stringify(tenantId)}${key}`;
}

/** Drops one tenant's entries, as its erasures must, and leaves the others'. */
export function dropTenant(cache: { keys(): Iterable<string>; delete(key: string): unknown }, tenantId: string): void {
  const prefix = tenantKey(tenantId, '');
  for (const key of [...cache.keys()]) if (key.startsWith(prefix)) cache.delete(key);
}
