import assert from 'node:assert/strict';
import { LIMITS } from '../../core/input/limits.js';
import type { Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import type { RecordEvent } from '../../core/records/record.js';
import { put, read, refuses } from './calls.js';
import { ANN, type Clauses, erasureOf, event, record, times } from './samples.js';

function append(added: RecordEvent): Write {
  return { op: 'append', key: digest('a'), event: added };
}

export const eventClauses: Clauses = {
  async 'keeps events by time and then by id, each once'(store): Promise<void> {
    const [a, late, early, tied] = [record('a'), event(2), event(1), event(1)];
    await put(store, a);
    for (const each of [late, tied, early, late]) await store.apply([append(each)]);
    assert.deepEqual(await read(store, 'a'), { ...a, events: [early, tied, late] });
  },

  async 'refuses an event for a key with no record'(store): Promise<void> {
    await refuses(store, 'not_found', append(event(1)));
    assert.equal(await read(store, 'a'), undefined);
  },

  async 'keeps the events of a replaced record, and of a write that came too late to stand'(store): Promise<void> {
    const [one, two] = [event(1), event(2)];
    const [late, first, second] = [record('a', { events: [one] }), record('a', { events: [two] }), record('a')];
    for (const each of [first, second, late]) await put(store, each);
    assert.deepEqual(await read(store, 'a'), { ...second, events: [one, two] });
  },

  async 'refuses an event past the limit, and keeps the others'(store): Promise<void> {
    const full = record('a', { events: times(LIMITS.outcomesPerMemory, event) });
    await put(store, full);
    await refuses(store, 'limit_exceeded', append(event(0)));
    assert.deepEqual(await read(store, 'a'), full);
  },

  async 'adds no event to an erased record'(store): Promise<void> {
    await put(store, record('a', { owners: [ANN], events: [event(1)] }));
    await store.erase(erasureOf(ANN));
    await store.apply([append(event(2))]);
    const tombstone = await read(store, 'a');
    assert.deepEqual([tombstone?.body, tombstone?.events], [null, undefined]);
  },
};
