import { LRUCache } from 'lru-cache';

/** What the tools found for a model, as JSON by ticket, for as long as a tool loop may take. An erasure clears its tenant's. */
export const toolResults = new LRUCache<string, { tenantId: string; json: string }>({
  maxSize: 16_000_000,
  sizeCalculation: ({ json }: { json: string }, ticket: string): number => json.length + ticket.length,
  ttl: 600_000,
  ttlAutopurge: true,
});

export function forgetToolResults(tenantId: string): void {
  for (const [ticket, result] of [...toolResults]) if (result.tenantId === tenantId) toolResults.delete(ticket);
}
