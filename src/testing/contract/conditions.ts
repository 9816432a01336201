import assert from 'node:assert/strict';
import { hasCode } from '../../core/errors.js';
import type { Store, Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import { put, read, refuses } from './calls.js';
import { type Clauses, record, times } from './samples.js';

function spend(receipt: string, amounts: Record<string, number>, max?: Record<string, number>): Write[] {
  return [
    { op: 'once', record: record(receipt) },
    { op: 'add', record: record('counter', { body: JSON.stringify(amounts) }), max },
  ];
}

async function totals(store: Store): Promise<unknown> {
  return JSON.parse((await read(store, 'counter'))?.body ?? 'null');
}

/** Sends the batches at once, and counts those that are no conflict. */
async function winners(store: Store, batches: Write[][]): Promise<number> {
  const results = await Promise.allSettled(batches.map((batch) => store.apply(batch)));
  for (const result of results) {
    if (result.status === 'rejected' && !hasCode(result.reason, 'conflict')) throw result.reason;
  }
  return results.filter(({ status }) => status === 'fulfilled').length;
}

export const conditionClauses: Clauses = {
  async 'takes a conditional put only over the revision that it names, and takes its retry'(store): Promise<void> {
    const [first, second] = [record('a'), record('a')];
    await refuses(store, 'conflict', { op: 'put', record: second, ifRevision: first.revision });
    await store.apply([{ op: 'put', record: first, ifRevision: null }]);
    await refuses(store, 'conflict', { op: 'put', record: second, ifRevision: null });
    await store.apply([{ op: 'put', record: second, ifRevision: first.revision }]);
    await store.apply([{ op: 'put', record: second, ifRevision: first.revision }]);
    await refuses(store, 'conflict', { op: 'put', record: record('a'), ifRevision: first.revision });
    assert.deepEqual(await read(store, 'a'), second);
  },

  async 'lets one of two racing conditional puts win'(store): Promise<void> {
    const racers = times(2, (): Write[] => [{ op: 'put', record: record('a'), ifRevision: null }]);
    assert.equal(await winners(store, racers), 1);
  },

  async 'drops only the revision that a conditional drop names'(store): Promise<void> {
    const [stale, a] = [record('a'), record('a')];
    await put(store, a);
    await store.apply([{ op: 'drop', key: a.key, ifRevision: stale.revision }]);
    assert.deepEqual(await read(store, 'a'), a);
    await store.apply([{ op: 'drop', key: a.key, ifRevision: a.revision }]);
    assert.equal(await read(store, 'a'), undefined);
  },

  async 'keeps the first of two creates, and goes on with the batch'(store): Promise<void> {
    const [first, second, other] = [record('a'), record('a'), record('b')];
    await store.apply([{ op: 'create', record: first }]);
    await store.apply([second, other].map((each) => ({ op: 'create', record: each })));
    assert.deepEqual(await store.get([first.key, other.key]), [first, other]);
  },

  async 'refuses a put with another claim, older or newer'(store): Promise<void> {
    const [mine, theirs] = [{ claim: digest('mine') }, { claim: digest('theirs') }];
    const [older, first, again] = [record('a', theirs), record('a', mine), record('a', mine)];
    await put(store, first);
    await put(store, again);
    await refuses(store, 'conflict', { op: 'put', record: older });
    await refuses(store, 'conflict', { op: 'put', record: record('a', theirs) });
    assert.deepEqual(await read(store, 'a'), again);
  },

  async 'skips the whole of a batch whose receipt is there already'(store): Promise<void> {
    await store.apply(spend('receipt', { calls: 1 }));
    await store.apply([{ op: 'put', record: record('before') }, ...spend('receipt', { calls: 1 })]);
    assert.deepEqual(await totals(store), { calls: 1 });
    assert.equal(await read(store, 'before'), undefined);
  },

  async 'adds up counters to their maximum, and leaves no receipt past it'(store): Promise<void> {
    await store.apply(spend('first', { calls: 1, cost: 2.5 }, { cost: 4 }));
    await store.apply(spend('second', { cost: 1.5 }, { cost: 4 }));
    await refuses(store, 'conflict', ...spend('third', { calls: 1, cost: 0.5 }, { cost: 4 }));
    assert.deepEqual(await totals(store), { calls: 1, cost: 4 });
    assert.equal(await read(store, 'third'), undefined);
  },

  async 'takes a refund from a counter that is over its maximum'(store): Promise<void> {
    await store.apply(spend('first', { cost: 9 }));
    await store.apply(spend('refund', { cost: -1 }, { cost: 4 }));
    assert.deepEqual(await totals(store), { cost: 8 });
  },

  async 'neither loses a racing addition nor lets one pass the maximum'(store): Promise<void> {
    const racers = times(3, (i) => spend(`receipt ${i}`, { calls: 1 }, { calls: 2 }));
    assert.equal(await winners(store, racers), 2);
    assert.deepEqual(await totals(store), { calls: 2 });
  },
};
