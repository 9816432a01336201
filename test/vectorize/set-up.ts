import { randomUUID } from 'node:crypto';
import { HindsightClient } from '@vectorize-io/hindsight-client';
import { vectorize } from 'genkitx-hindsight/vectorize';
import { partitionOf } from '../../src/core/domain/scope.js';
import { setUp } from '../run/set-up.js';

export { credit, errorWith } from '../run/set-up.js';

/** An instance on a store in memory, with banks of its own on the server. */
export function served(address: { baseUrl: string; apiKey?: string }, options = {}, settings = {}) {
  const client = new HindsightClient(address);
  const { bankPrefix = randomUUID().slice(0, 8) } = settings as { bankPrefix?: string };
  const server = vectorize({ client, bankPrefix, deadlineMs: 60_000, ...settings });
  const bankOf = (scope = {}) => `${bankPrefix}-${partitionOf({ tenantId: 'default', category: 'credit', ...scope })}`;
  return { ...setUp({ server, ...options }), client, server, bankPrefix, bankOf };
}
