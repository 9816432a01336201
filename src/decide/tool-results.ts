import { LRUCache } from 'lru-cache';

/** What the tools found for a model, as JSON by ticket, for as long as a tool loop may take. An erasure clears it. */
export const toolResults = new LRUCache<string, string>({
  maxSize: 16_000_000,
  sizeCalculation: (json: string, ticket: string): number => json.length + ticket.length,
  ttl: 600_000,
  ttlAutopurge: true,
});
