import type { Store } from '../core/ports/store.js';
import { candidateClauses } from './contract/candidates.js';
import { caseClauses } from './contract/cases.js';
import { conditionClauses } from './contract/conditions.js';
import { erasureClauses } from './contract/erasure.js';
import { eventClauses } from './contract/events.js';
import { largePartitionClauses } from './contract/large-partitions.js';
import { listClauses } from './contract/lists.js';
import { recordClauses } from './contract/records.js';
import type { Clauses } from './contract/samples.js';

/** The two functions that Vitest, Jest, Mocha and `node:test` all have. */
interface TestRunner {
  describe(name: string, body: () => void): unknown;
  it(name: string, test: () => Promise<void>): unknown;
}

const CONTRACT: Record<string, Clauses> = {
  records: recordClauses,
  'conditions and counters': conditionClauses,
  events: eventClauses,
  'lists and counts': listClauses,
  cases: caseClauses,
  erasure: erasureClauses,
  candidates: candidateClauses,
  'large partitions': largePartitionClauses,
};

/** Declares the tests that every `Store` must pass. Each test calls `open` for an empty store, and closes it. */
export function storeContract({ describe, it }: TestRunner, open: () => Store | Promise<Store>): void {
  for (const [topic, clauses] of Object.entries(CONTRACT)) {
    describe(`store contract: ${topic}`, () => {
      for (const [promise, check] of Object.entries(clauses)) {
        it(promise, async () => {
          const store = await open();
          try {
            await check(store);
          } finally {
            await store.close();
          }
        });
      }
    });
  }
}
