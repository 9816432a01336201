import assert from 'node:assert/strict';
import { LIMITS } from '../../core/input/limits.js';
import { digest } from '../../core/records/digest.js';
import { RECORD_FORMAT } from '../../core/records/record.js';
import { listed, put, read, refuses } from './calls.js';
import { ANN, BOB, type Clauses, event, record, searchable, times } from './samples.js';

const ODD_TEXT = 'nul \0, lone \ud800 and \udfff, 😀, e\u0301, \u2028, \ufeff, \\u0000, "\'; -- %_ __name__ a/b.c';

export const recordClauses: Clauses = {
  async 'gives back every field of a record, and says that the write will last'(store): Promise<void> {
    const full = searchable('full', 'income 94,000', {
      owners: [ANN],
      claim: digest('claim'),
      measure: 0.1,
      events: [event(1)],
      quotes: [
        { owners: [ANN, BOB], text: 'said' },
        { owners: [], text: null },
      ],
    });
    const bare = record('bare', { tags: [] });
    assert.equal(await store.apply([full, bare].map((each) => ({ op: 'put', record: each }))), 'primary');
    assert.deepEqual(await store.get([full.key, bare.key]), [full, bare]);
    assert.deepEqual(await listed(store), [full]);
  },

  async 'answers each key in its place, whether missing or repeated'(store): Promise<void> {
    const [a, b] = [record('a'), record('b')];
    await put(store, a, b);
    assert.deepEqual(await store.get([b.key, digest('none'), a.key, b.key]), [b, undefined, a, b]);
  },

  async 'takes an empty batch and an empty list of keys'(store): Promise<void> {
    await store.apply([]);
    assert.deepEqual(await store.get([]), []);
  },

  async 'keeps NUL, lone surrogates and other odd text unchanged'(store): Promise<void> {
    const body = JSON.stringify({ [ODD_TEXT]: ODD_TEXT });
    const odd = record('odd', { body, events: [{ ...event(1), body }], quotes: [{ owners: [ANN], text: ODD_TEXT }] });
    await put(store, odd);
    assert.deepEqual(await read(store, 'odd'), odd);
    assert.deepEqual(await listed(store), [odd]);
  },

  async 'keeps a record that is near every size limit at once'(store): Promise<void> {
    const { textBytes, responseBytes, metadataBytes, factsBytes, outcomeBytes, outcomesPerMemory } = LIMITS;
    const body = JSON.stringify('é'.repeat((textBytes + responseBytes + metadataBytes + factsBytes) / 2));
    const events = times(outcomesPerMemory, (i) => ({ ...event(i), body: JSON.stringify('x'.repeat(outcomeBytes)) }));
    const large = searchable('large', times(8000, (i) => `w${i}`).join(' '), { body, events });
    await put(store, large);
    assert.deepEqual(await read(store, 'large'), large);
  },

  async 'lets the higher revision stand, in whichever order the writes arrive'(store): Promise<void> {
    const [a1, a2, b1, b2] = [record('a'), record('a'), record('b'), record('b')];
    await put(store, a1, b2);
    await put(store, a2, b1);
    assert.deepEqual(await listed(store), [a2, b2]);
  },

  async 'takes a write twice with the effect of once'(store): Promise<void> {
    const a = record('a');
    await put(store, a);
    await put(store, a);
    assert.deepEqual(await listed(store), [a]);
  },

  async 'applies a batch in order, each write seeing the ones before it'(store): Promise<void> {
    const [a, b, outcome] = [record('a'), record('b'), event(1)];
    await store.apply([
      { op: 'put', record: a },
      { op: 'append', key: a.key, event: outcome },
      { op: 'put', record: b },
      { op: 'drop', key: b.key },
    ]);
    assert.deepEqual(await store.get([a.key, b.key]), [{ ...a, events: [outcome] }, undefined]);
  },

  async 'applies nothing of a batch in which one write is refused'(store): Promise<void> {
    const kept = record('kept');
    await put(store, kept);
    await refuses(
      store,
      'not_found',
      { op: 'put', record: record('new') },
      { op: 'drop', key: kept.key },
      { op: 'append', key: digest('none'), event: event(1) },
    );
    assert.deepEqual(await listed(store), [kept]);
  },

  async 'drops a record without a trace, so that an older one can take its key'(store): Promise<void> {
    const [older, newer] = [record('a'), record('a')];
    await put(store, newer);
    await store.apply([older.key, digest('none')].map((key) => ({ op: 'drop', key })));
    assert.equal(await read(store, 'a'), undefined);
    assert.deepEqual(await listed(store), []);
    await put(store, older);
    assert.deepEqual(await read(store, 'a'), older);
  },

  async 'never overwrites a record that a newer release wrote'(store): Promise<void> {
    await put(store, record('a', { format: RECORD_FORMAT + 1 }));
    await refuses(store, 'newer_format', { op: 'put', record: record('a') });
  },
};
