import assert from 'node:assert/strict';
import { digest } from '../../core/records/digest.js';
import { erasureKey } from '../../core/records/markers.js';
import { quotedTag, RECORD_FORMAT } from '../../core/records/record.js';
import { listed, put, read } from './calls.js';
import { ANN, BOB, type Clauses, erasureOf, event, PARTITION, record, searchable, TAG, times } from './samples.js';

const HERS = { owners: [ANN] };
const QUOTE = { owners: [ANN], text: 'her words' };

export const erasureClauses: Clauses = {
  async 'leaves a bare tombstone of what a person owns, alone or jointly, and nobody else’s'(store): Promise<void> {
    const more = { claim: digest('claim'), measure: 1, events: [event(1)], quotes: [QUOTE] };
    const [hers, his] = [searchable('hers', 'loan', { owners: [ANN, BOB], ...more }), record('his', { owners: [BOB] })];
    await put(store, hers, his, record('her decision', { ...HERS, type: 'decision' }));
    const erasure = erasureOf(ANN);
    assert.deepEqual(await store.erase(erasure), { erased: 1, held: 0, pending: 0 });
    const kept = { format: RECORD_FORMAT, key: hers.key, type: 'memory', partition: PARTITION };
    const blank = { at: 0, body: null, tags: [], owners: [] };
    assert.deepEqual(await read(store, 'hers'), { ...kept, ...blank, revision: erasure.revision });
    for (const tag of [TAG, BOB]) assert.deepEqual(await listed(store, { tag }), [his]);
  },

  async 'blanks what other records quote of the person, and nothing else of them'(store): Promise<void> {
    const his = { owners: [BOB], text: 'his words' };
    const quoting = record('a', { quotes: [QUOTE, his] });
    await put(store, quoting);
    assert.equal((await store.erase(erasureOf(ANN))).erased, 0);
    assert.deepEqual(await read(store, 'a'), { ...quoting, quotes: [{ owners: [], text: null }, his] });
    assert.deepEqual(await listed(store, { tag: quotedTag(ANN) }), []);
  },

  async 'lets no earlier write bring an erased record back, and takes a later one'(store): Promise<void> {
    const [first, delayed] = [record('a', HERS), record('a', { ...HERS, events: [event(1)] })];
    await put(store, first);
    await store.erase(erasureOf(ANN));
    await put(store, first, delayed);
    assert.equal((await read(store, 'a'))?.body, null);
    const later = record('a', HERS);
    await put(store, later);
    assert.deepEqual(await read(store, 'a'), later);
  },

  async 'erases a record from a machine whose clock is ahead'(store): Promise<void> {
    const erasure = erasureOf(ANN);
    const ahead = record('a', HERS);
    await put(store, ahead);
    await store.erase(erasure);
    await put(store, ahead);
    assert.equal((await read(store, 'a'))?.body, null);
  },

  async 'spares what was written after an erasure that arrives late'(store): Promise<void> {
    const [before, erasure, after] = [record('before', HERS), erasureOf(ANN), record('after', HERS)];
    await put(store, before, after);
    assert.equal((await store.erase({ ...erasure, late: true })).erased, 1);
    assert.deepEqual(await listed(store), [after]);
  },

  async 'takes an erasure of one key as a write, which makes no record where there was none'(store): Promise<void> {
    const [a, b, erasure] = [record('a', HERS), record('b', HERS), erasureOf(ANN)];
    await put(store, a, b);
    await store.apply([a.key, digest('none')].map((key) => ({ op: 'erase', key, erasure })));
    assert.deepEqual([await listed(store), await read(store, 'none')], [[b], undefined]);
  },

  async 'marks when a person was last erased, even one with no records'(store): Promise<void> {
    const [earlier, latest] = [erasureOf(ANN), erasureOf(ANN)];
    for (const erasure of [latest, earlier]) assert.equal((await store.erase(erasure)).erased, 0);
    assert.equal((await store.get([erasureKey(ANN)]))[0]?.revision, latest.revision);
  },

  async 'erases more records and quotes than a page holds, and can be run again'(store): Promise<void> {
    await put(store, ...times(205, (i) => record(`own ${i}`, HERS)));
    await put(store, ...times(105, (i) => record(`quoting ${i}`, { quotes: [QUOTE] })));
    const erasure = erasureOf(ANN);
    assert.equal((await store.erase(erasure)).erased, 205);
    const left = await listed(store, { limit: 400 });
    assert.deepEqual(
      left.map(({ quotes }) => quotes?.[0]?.text),
      times(105, () => null),
    );
    assert.equal((await store.erase(erasure)).erased, 0);
  },
};
