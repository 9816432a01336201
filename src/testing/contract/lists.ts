import assert from 'node:assert/strict';
import { digest } from '../../core/records/digest.js';
import { pagesOf } from '../../core/records/pages.js';
import { quotedTag, type StoredRecord } from '../../core/records/record.js';
import { listed, put } from './calls.js';
import { ANN, BOB, type Clauses, NOW, record, searchable, TAG, times } from './samples.js';

const OTHER_TAG = digest('other tag');

export const listClauses: Clauses = {
  async 'lists by time, before 1970 too, whatever the order of writing'(store): Promise<void> {
    const [c, a, b] = [record('c', { at: NOW }), record('a', { at: -NOW }), record('b', { at: 0 })];
    await put(store, b, c, a);
    assert.deepEqual(await listed(store), [a, b, c]);
    assert.deepEqual(await listed(store, { order: 'newest', limit: 2 }), [c, b]);
  },

  async 'pages through records of one time by revision, missing and repeating none'(store): Promise<void> {
    const records = times(11, (i) => record(`r${i}`, { at: Math.floor(i / 5) }));
    await put(store, ...records.toReversed());
    for (const order of ['oldest', 'newest'] as const) {
      const seen: StoredRecord[] = [];
      for await (const page of pagesOf(store, { tag: TAG, limit: 3, order })) {
        assert.ok(page.length <= 3 && seen.push(...page) <= records.length, 'a page is too long, or repeats');
      }
      assert.deepEqual(seen, order === 'oldest' ? records : records.toReversed());
    }
  },

  async 'includes both ends of a range, and keeps to it from any cursor'(store): Promise<void> {
    const records = times(7, (at) => record(`r${at}`, { at }));
    const [range, within] = [{ since: 2, until: 4 }, records.slice(2, 5)];
    await put(store, ...records);
    assert.deepEqual(await listed(store, range), within);
    assert.deepEqual(await listed(store, { ...range, after: records[0] }), within);
    assert.deepEqual(await listed(store, { ...range, after: records[2] }), within.slice(1));
    assert.deepEqual(await listed(store, { ...range, after: records[6], order: 'newest' }), within.toReversed());
    assert.deepEqual(await listed(store, { until: 0 }), records.slice(0, 1));
    assert.deepEqual(await listed(store, { since: 4, until: 2 }), []);
  },

  async 'lists a record once under each tag, owner and quoted person, and under no other'(store): Promise<void> {
    const quote = { owners: [BOB], text: 'said' };
    const a = record('a', { tags: [TAG, TAG, ANN], owners: [ANN], quotes: [quote, quote] });
    await put(store, a);
    for (const tag of [TAG, ANN, quotedTag(BOB)]) assert.deepEqual(await listed(store, { tag }), [a]);
    for (const tag of [OTHER_TAG, BOB, quotedTag(ANN)]) assert.deepEqual(await listed(store, { tag }), []);
  },

  async 'lists and counts a replaced record by its new tags alone'(store): Promise<void> {
    await put(store, record('a', { measure: 1 }));
    const moved = record('a', { tags: [OTHER_TAG], at: 5 });
    await put(store, moved);
    assert.deepEqual([await listed(store), await listed(store, { tag: OTHER_TAG })], [[], [moved]]);
    assert.deepEqual(await store.count({ tag: TAG }), { records: 0, measured: 0, sum: 0 });
    assert.deepEqual(await store.count({ tag: OTHER_TAG }), { records: 1, measured: 0, sum: 0 });
  },

  async 'scans every record in key order, tombstones too, and nothing that was dropped'(store): Promise<void> {
    assert.deepEqual(await store.scan({ limit: 3 }), []);
    const dropped = times(8, (i) => searchable(`dropped${i}`, 'a loan'));
    await put(store, searchable('moved', 'a loan'), ...dropped);
    const kept = [
      ...times(6, (i) => record(`r${i}`, { tags: [] })),
      record('tombstone', { body: null, tags: [] }),
      searchable('moved', 'a loan', { partition: digest('other partition') }),
    ].sort((a, b) => (a.key < b.key ? -1 : 1));
    await put(store, ...kept);
    await store.apply(dropped.map(({ key }) => ({ op: 'drop', key })));
    for (const from of [0, 3, 6, 8]) {
      assert.deepEqual(await store.scan({ after: kept[from - 1]?.key, limit: 3 }), kept.slice(from, from + 3));
    }
  },

  async 'counts the records of a range, and adds up those with a measure, zero among them'(store): Promise<void> {
    const measures = [{ measure: 0.5 }, { measure: 0 }, {}, { measure: -2 }, { measure: 8 }];
    await put(store, ...measures.map((fields, at) => record(`r${at}`, { at, ...fields })));
    await put(store, record('elsewhere', { at: 2, tags: [OTHER_TAG], measure: 100 }));
    assert.deepEqual(await store.count({ tag: TAG }), { records: 5, measured: 4, sum: 6.5 });
    assert.deepEqual(await store.count({ tag: TAG, since: 1, until: 3 }), { records: 3, measured: 2, sum: -2 });
  },
};
