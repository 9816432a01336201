import { randomUUID } from 'node:crypto';
import { Timestamp } from 'firebase-admin/firestore';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import indexFile from '../../../firestore.indexes.json' with { type: 'json' };
import { memoriesTag } from '../../../src/core/domain/scope.js';
import type { Store, Write } from '../../../src/core/ports/store.js';
import { digest } from '../../../src/core/records/digest.js';
import type { StoredRecord } from '../../../src/core/records/record.js';
import { PartitionIndex } from '../../../src/memory/search/index/partition-index.js';
import { featureHash } from '../../../src/memory/search/text/features.js';
import { Compactor } from '../../../src/stores/firestore/compactor.js';
import { firestoreStore } from '../../../src/stores/firestore/index.js';
import { FirestoreIndexes } from '../../../src/stores/firestore/indexes.js';
import { Layout } from '../../../src/stores/firestore/layout.js';
import { NearestSearch } from '../../../src/stores/firestore/nearest.js';
import { shelfBlocks } from '../../../src/stores/firestore/shelves.js';
import { WORKING_SET } from '../../../src/stores/working-set.js';
import {
  ANN,
  embedded,
  erasureOf,
  event,
  meaning,
  PARTITION,
  query,
  record,
  searchable,
  TAG,
  times,
} from '../../../src/testing/contract/samples.js';
import { memoryStore } from '../../../src/testing/index.js';
import { emulatorFirestore, hasEmulator } from '../../support/emulator.js';
import { meter, touchesShelf, type Wire } from './meter.js';

const puts = (records: StoredRecord[]) => records.map((record): Write => ({ op: 'put', record }));
const loans = (length: number, from = 0) =>
  times(length, (i) => searchable(`loan ${from + i}`, `loan for shop${(from + i) % 37} income ${1000 + from + i}`));
const found = async (store: Store, words: string) =>
  (await store.candidates(query(words))).candidates.map(({ key }) => key);
/** Only a batch of eight rows or more then checks its tail. */
const sealOnlyInBulk = () => vi.spyOn(Math, 'random').mockReturnValue(0.99);

const direction = (seed: number, dimensions: number) => times(dimensions, (i) => Math.sin((seed + 1) * (i + 1) ** 2));
/** Enough to fill more than one shelf. Each is alone in its direction, and the first is Ann's. */
const embeddedLoans = (length: number, dimensions: number) =>
  loans(length).map((loan, i) => embedded({ ...loan, at: i, owners: i ? [] : [ANN] }, direction(i, dimensions)));
const vectorSearches = (seen: Wire) => seen.queries.filter(({ query }: Wire) => query.findNearest).length;

function database() {
  const projectId = `demo-${randomUUID().slice(0, 18)}`;
  const layout = new Layout(emulatorFirestore({ projectId }), 'hindsight');
  const instance = () => {
    const firestore = emulatorFirestore({ projectId });
    return { firestore, seen: meter(firestore), store: firestoreStore({ firestore }) };
  };
  /** A short-lived writer, followed to the end of any seal that it starts. */
  const write = async (writes: Write[]) => {
    const store = firestoreStore({ firestore: layout.firestore });
    await store.apply(writes);
    await (store as Wire).backend.compactor.idle();
  };
  const blocks = async () => {
    const { docs } = await layout.firestore.collectionGroup('hindsightShelves').get();
    return docs.filter((doc) => doc.get('blocks')).flatMap(shelfBlocks);
  };
  const holds = async (word: string) =>
    (await blocks()).some((block) => block.features.includes(featureHash('word', word)));
  return { layout, instance, write, blocks, holds };
}

afterEach(() => vi.restoreAllMocks());

describe.skipIf(!hasEmulator)('the Firestore store', () => {
  it('writes new records in one commit, with a page and a sum, after reading only that page', async () => {
    sealOnlyInBulk();
    const { store, seen } = database().instance();
    await store.count({ tag: TAG });
    seen.reads = 0;
    await store.apply(puts([...loans(1), record('decision')]));
    expect([seen.reads, seen.commits.map(({ writes }) => writes.length)]).toEqual([1, [4]]);
  });

  it('loses no commit to a record that it would create and finds there', async () => {
    const { store, seen } = database().instance();
    for (const key of ['one', 'two'])
      await store.apply([...puts([record(key)]), { op: 'create', record: record('name') }]);
    expect(seen.commits).toHaveLength(2);
  });

  it('keeps fields that a later release adds', async () => {
    const { store } = database().instance();
    const plain = searchable('a', 'text');
    const later = { ...plain, seal: { n: [[1]] }, entry: { ...plain.entry, weights: [0.1, 2] } };
    await store.apply(puts([later as StoredRecord]));
    expect(await store.get([plain.key])).toEqual([later]);
  });

  it('recalls as a local store does, in few reads, what writers that never recalled have left', async () => {
    const { instance, write } = database();
    const local = memoryStore();
    const batches = [...times(5, (i) => loans(200, i * 200)), ...times(150, (i) => loans(1, 1000 + i))];
    for (const batch of batches) await Promise.all([write(puts(batch)), local.apply(puts(batch))]);
    const { store, seen } = instance();
    const asked = query('loan for shop3 income 2100');
    expect(await store.candidates(asked)).toEqual(await local.candidates(asked));
    expect(seen.reads).toBeLessThan(150);

    seen.reads = 0;
    for (const loan of loans(80, 2000)) {
      await Promise.all([write(puts([loan])), local.apply(puts([loan]))]);
      expect(await store.candidates(asked)).toEqual(await local.candidates(asked));
    }
    expect(seen.reads / 80).toBeLessThan(5);
  });

  it.each([
    ['a new record', 'late'],
    ['a new version of a record in the tail', 'loan 3'],
  ])('finds %s whose commit shows up behind later stamps', async (_, name) => {
    const { instance, write, layout } = database();
    const { store } = instance();
    await write(puts(loans(30)));
    await found(store, 'loan');
    const late = searchable(name, 'zebra');
    await write(puts([late]));
    await layout.records.doc(late.key).update({ written: Timestamp.fromMillis(1) });
    expect(await found(store, 'zebra')).toEqual([late.key]);
  });

  it('checks an unchanged partition in one read, and notices a compaction that left its tail as it was', async () => {
    const { instance, write } = database();
    const { store, seen } = instance();
    await found(store, 'loan');
    seen.reads = 0;
    await found(store, 'loan');
    expect(seen.reads).toBe(1);
    await write(puts(loans(70)));
    expect(await found(store, 'shop5')).toHaveLength(2);
  });

  it('compacts each record once when instances seal at the same time', async () => {
    sealOnlyInBulk();
    const { instance, write, blocks } = database();
    for (let i = 0; i < 10; i++) await write(puts(loans(7, i * 7)));
    const failed = vi.fn();
    const layouts = times(3, () => new Layout(instance().firestore));
    await Promise.all(
      layouts.map((layout) => new Compactor(layout, new FirestoreIndexes(layout), failed).start(PARTITION)),
    );
    expect((await blocks()).map(({ size }) => size)).toEqual([70]);
    expect(failed).not.toHaveBeenCalled();
  });

  it('compacts the rows that its searches have read without reading them again', async () => {
    sealOnlyInBulk();
    const { instance, write, blocks } = database();
    for (let i = 0; i < 9; i++) await write(puts(loans(7, i * 7)));
    const { store, seen } = instance();
    await found(store, 'loan');
    seen.reads = 0;
    await store.apply(puts(loans(8, 63)));
    await (store as Wire).backend.compactor.idle();
    expect((await blocks()).map(({ size }) => size)).toEqual([71]);
    expect(seen.reads).toBeLessThan(16);
  });

  it.each([false, true])(
    'never compacts a version that was erased meanwhile (searched before: %s)',
    async (searched) => {
      const { instance, holds } = database();
      const [writer, eraser] = [instance(), instance()];
      if (searched) await found(writer.store, 'loan');
      const erased = vi.fn(() => eraser.store.erase(erasureOf(ANN)));
      sealOnlyInBulk();
      writer.seen.beforeCommit = (commit) => touchesShelf(commit) && erased();
      await writer.store.apply(puts([searchable('ann', 'zebra', { owners: [ANN] }), ...loans(70)]));
      await (writer.store as Wire).backend.compactor.idle();
      // Rows that turn out stale are read afresh, for a second try.
      expect(erased).toHaveBeenCalledTimes(searched ? 2 : 1);
      expect([await holds('zebra'), await found(instance().store, 'zebra')]).toEqual([false, []]);
    },
  );

  it('stores a write whose seal fails or hangs, and tells of the failure', async () => {
    const { store, seen } = database().instance();
    const emit = vi.fn();
    store.observe?.(emit);
    seen.beforeCommit = (commit) => touchesShelf(commit) && Promise.reject(new Error('cut off'));
    expect(await store.apply(puts(loans(70)))).toBe('primary');
    await (store as Wire).backend.compactor.idle();
    expect(emit).toHaveBeenCalledWith(expect.objectContaining({ type: 'degraded', part: 'sealing' }));
    seen.beforeCommit = (commit) => touchesShelf(commit) && new Promise(() => undefined);
    expect(await store.apply(puts(loans(70, 70)))).toBe('primary');
    expect(await found(store, 'shop5')).toHaveLength(4);
  });

  it('erases every compacted version from the blocks, also after an erasure that was cut short', async () => {
    const { instance, write, holds } = database();
    const other = digest('other partition');
    const moved = searchable('moved', 'okapi');
    await write(puts([searchable('ann', 'zebra', { owners: [ANN] }), moved, ...loans(70)]));
    const again = [searchable('ann', 'llama', { owners: [ANN] }), searchable('moved', 'okapi', { partition: other })];
    await write(puts([...again, ...loans(70, 70)]));
    const reader = instance().store;
    expect([await holds('zebra'), await holds('llama'), await found(reader, 'zebra okapi')]).toEqual([true, true, []]);

    const { store, seen } = instance();
    seen.beforeCommit = (commit) => touchesShelf(commit) && Promise.reject(new Error('cut off'));
    await expect(store.erase(erasureOf(ANN))).rejects.toMatchObject({ code: 'store_unavailable' });
    await instance().store.erase(erasureOf(ANN));
    expect([await holds('zebra'), await holds('llama')]).toEqual([false, false]);
    expect(await found(reader, 'zebra llama okapi')).toEqual([]);
    expect(await found(reader, 'shop5')).toHaveLength(4);
    expect((await reader.candidates(query('okapi', { partitions: [other] }))).candidates).toHaveLength(1);
  });

  it('takes an outcome without sending the body again, and hands the row to the index anew', async () => {
    const { instance, write, layout } = database();
    await write(puts(loans(70)));
    const { store, seen } = instance();
    await store.apply([{ op: 'append', key: digest('loan 1'), event: event(1) }]);
    expect(seen.commits[0].writes[0].updateMask.fieldPaths).not.toContain('body');
    expect((await layout.tail(PARTITION).orderBy('written').get()).docs.map(({ id }) => id)).toEqual([
      digest('loan 1'),
    ]);
  });

  it('applies nothing on a condition that stopped holding before the commit', async () => {
    const { instance, write } = database();
    const { store, seen } = instance();
    const gate = record('gate');
    await write(puts([gate]));
    seen.beforeCommit = () => {
      seen.beforeCommit = undefined;
      return write(puts([record('gate')]));
    };
    const writes: Write[] = [{ op: 'put', record: gate, ifRevision: 'earlier' }, ...puts([record('other')])];
    await expect(store.apply(writes)).rejects.toMatchObject({ code: 'conflict' });
    expect(await store.get([digest('other')])).toEqual([undefined]);
  });

  it('erases a page of large records in commits under the request limit', async () => {
    const { store, seen } = database().instance();
    const body = JSON.stringify('x'.repeat(900_000));
    for (let i = 0; i < 4; i++) await store.apply(puts(times(3, (j) => record(`${i} ${j}`, { body, owners: [ANN] }))));
    seen.commits.length = 0;
    expect(await store.erase(erasureOf(ANN))).toMatchObject({ erased: 12 });
    expect(Math.max(...seen.commits.map(({ writes }) => writes.length)) * body.length).toBeLessThan(10 * 2 ** 20);
    expect(await store.list({ tag: ANN, limit: 1, order: 'oldest' })).toEqual([]);
  });

  it('refuses for good a record that Firestore cannot hold', async () => {
    const huge = record('huge', { body: JSON.stringify('x'.repeat(1_100_000)) });
    await expect(
      database()
        .instance()
        .store.apply(puts([huge])),
    ).rejects.toMatchObject({ code: 'record_refused' });
  });

  it('keeps a bounded working set on its shelves, and reads little more than that for an old row', async () => {
    const { rows: usual } = WORKING_SET;
    WORKING_SET.rows = 150;
    onTestFinished(() => void Object.assign(WORKING_SET, { rows: usual }));
    const { instance, write, blocks } = database();
    const rows = loans(1200).map((loan, at) => ({ ...loan, at }));
    for (let from = 0; from < rows.length; from += 100) {
      await write(puts(rows.slice(from, from + 100)));
      expect((await blocks()).reduce((sum, { size }) => sum + size, 0)).toBeLessThanOrEqual(300);
    }
    const { store, seen } = instance();
    const report = vi.fn();
    for (const i of [0, 1, 2, 3]) {
      seen.reads = 0;
      const [best] = (await store.candidates(query(`income ${1000 + i}`), report)).candidates;
      expect(best.key).toBe(rows[i].key);
      expect(seen.reads).toBeLessThanOrEqual(5);
    }
    expect(report).not.toHaveBeenCalled();
  });

  it('keeps every text where it would keep only a working set of as many cases', async () => {
    const { rows: usual } = WORKING_SET;
    WORKING_SET.rows = 100;
    onTestFinished(() => void Object.assign(WORKING_SET, { rows: usual }));
    const kept = async (facts?: { income: number }) => {
      const { write, blocks } = database();
      await write(puts(times(180, (at) => searchable(`loan ${at}`, 'loan for a shop', { at }, { facts }))));
      return (await blocks()).reduce((sum, { size }) => sum + size, 0);
    };
    expect(await kept()).toBe(180);
    expect(await kept({ income: 1 })).toBeLessThanOrEqual(100);
  });

  it('finds by meaning with one vector search, then in the process, and erases a vector everywhere', async () => {
    const { instance, write, layout } = database();
    const rows = embeddedLoans(480, 2048);
    const local = memoryStore();
    const elsewhere = embedded(searchable('elsewhere', 'loan', { partition: digest('other') }), direction(0, 2048));
    for (const batch of [rows.slice(0, 240), [...rows.slice(240), elsewhere]]) {
      await Promise.all([write(puts(batch)), local.apply(puts(batch))]);
    }
    const asked = query('shop5', { meaning: meaning(direction(0, 2048)), limit: 4 });
    const expected = await local.candidates(asked);
    expect(expected.candidates.map(({ key }) => key)).toContain(rows[0].key);
    const { store, seen } = instance();
    for (let i = 0; i < 3; i++) expect(await store.candidates(asked)).toEqual(expected);
    expect(vectorSearches(seen)).toBe(1);

    // More rows than a vector search returns are nearer than the one that the filter lets through.
    const nearer = times(60, (i) => direction(i + 1, 2048));
    const blend = direction(0, 2048).map((own, d) => nearer.reduce((sum, other) => sum + other[d], own * 0.3));
    const early = query('zebra', { meaning: { ...meaning(blend), baseline: -1 }, until: 0 });
    expect((await instance().store.candidates(early)).candidates.map(({ key }) => key)).toEqual([rows[0].key]);

    const unindexed = instance();
    const emit = vi.fn();
    unindexed.store.observe?.(emit);
    const vectorQuery = Object.getPrototypeOf(
      layout.records.findNearest({ vectorField: 'v', queryVector: [1], limit: 1, distanceMeasure: 'COSINE' }),
    );
    const missing = Object.assign(new Error('Missing vector index configuration.'), { code: 9 });
    vi.spyOn(vectorQuery, 'get').mockRejectedValueOnce(missing);
    for (let i = 0; i < 2; i++) expect(await unindexed.store.candidates(asked)).toEqual(expected);
    expect(emit.mock.calls).toEqual([[expect.objectContaining({ reason: expect.stringMatching(/gcloud .*"2048"/) })]]);

    const bytes = Buffer.from(rows[0].entry.vector.bytes, 'base64');
    const copies = async () => {
      const { docs } = await layout.firestore.collectionGroup('hindsightShelves').get();
      const own = (await layout.records.doc(rows[0].key).get()).data();
      const shelved = docs.flatMap((doc) => doc.get('vectors') ?? []).some((all) => all?.includes(bytes));
      return [shelved, 'embedding' in own, own.rest.includes(bytes.toString('base64'))];
    };
    expect(await copies()).toEqual([true, true, true]);
    const erasure = erasureOf(ANN);
    await Promise.all([instance().store.erase(erasure), local.erase(erasure)]);
    expect(await copies()).toEqual([false, false, false]);
    const next = query('zebra', { meaning: meaning(direction(1, 2048)), limit: 1 });
    expect((await store.candidates(next)).candidates.map(({ key }) => key)).toEqual([rows[1].key]);
  });

  it('finds by vectors that are too long for vector search', async () => {
    const { instance, write } = database();
    const rows = embeddedLoans(300, 3072);
    await write(puts(rows));
    const { store, seen } = instance();
    const [best] = (await store.candidates(query('zebra', { meaning: meaning(direction(7, 3072)) }))).candidates;
    expect([best?.key, vectorSearches(seen)]).toEqual([rows[7].key, 0]);
  });

  it('ships an index for every query that it makes, and no other', async () => {
    const { store, seen, firestore } = database().instance();
    const near = new NearestSearch(new Layout(firestore, 'hindsight'), vi.fn());
    await near.indexFor(PARTITION, new PartitionIndex(), query('loan', { meaning: meaning(direction(0, 384)) }));
    await store.apply(puts([searchable('ann', 'zebra', { owners: [ANN], measure: 1 }), ...loans(9)]));
    await store.apply(puts(loans(70, 9)));
    await (store as Wire).backend.compactor.idle();
    await store.apply(puts(loans(1, 79)));
    for (let i = 0; i < 2; i++) await found(store, 'loan');
    for (const range of [{ tag: TAG }, { tag: TAG, since: 0, until: 9e12 }]) {
      await store.count(range);
      await store.list({ ...range, limit: 1, order: 'oldest', after: record('a') });
      await store.list({ ...range, limit: 1, order: 'newest' });
    }
    const [category, fact] = [memoriesTag(undefined), { name: 'card', values: ['c1'] }];
    for (const filter of [{}, { fact }, { labels: ['fraud'] }, { caseKeys: [TAG], since: 1 }]) {
      for (const order of ['oldest', 'newest']) await store.cases({ category, ...filter, order, limit: 5 });
      await store.countCases({ category, ...filter, since: 1 });
    }
    await store.cases({
      category,
      fact: { ...fact, values: ['c1', 'c2'] },
      labels: ['fraud'],
      order: 'newest',
      limit: 5,
    });
    await (store as Wire).backend.lookUp(PARTITION, { limit: 1 });
    await store.erase(erasureOf(ANN));
    // What doctor tries must need the same indexes.
    const doctor = database().instance();
    await (doctor.store as Wire).backend.tryQueries(384);

    const shipped = [
      ...indexFile.indexes,
      ...indexFile.fieldOverrides.flatMap(({ indexes, ...field }) =>
        indexes.map((index) => ({ ...field, fields: [{ ...field, ...index }] })),
      ),
    ].map(({ collectionGroup, fields }) =>
      [
        collectionGroup,
        ...fields.map(
          (field: Wire) => `${field.fieldPath} ${field.order ?? field.arrayConfig ?? field.vectorConfig.dimension}`,
        ),
      ].join(),
    );
    expect(new Set(doctor.seen.queries.map(indexFor))).toEqual(new Set(shipped));
    expect(new Set(seen.queries.map(indexFor))).toEqual(new Set(shipped));
  });
});

/** Firestore's order for an index: equality filters, the sort order or else the range's field, then summed fields. */
function indexFor({ query, aggregations }: Wire) {
  const filters: Wire[] = (query.where?.compositeFilter?.filters ?? [query.where ?? []].flat()).map(
    (filter: Wire) => filter.fieldFilter,
  );
  const fields = new Map<string, string>();
  const add = ({ fieldPath }: Wire, mode: string) => fields.has(fieldPath) || fields.set(fieldPath, mode);
  for (const { field, op } of filters) {
    if (op.startsWith('ARRAY_CONTAINS')) add(field, 'CONTAINS');
    if (op === 'EQUAL' || op === 'IN') add(field, 'ASCENDING');
  }
  for (const { field, direction } of query.orderBy ?? []) if (field.fieldPath !== '__name__') add(field, direction);
  for (const { field } of [...filters, ...aggregations.flatMap(({ sum }: Wire) => sum ?? [])]) add(field, 'ASCENDING');
  const { vectorField, queryVector } = query.findNearest ?? {};
  if (vectorField) add(vectorField, queryVector.mapValue.fields.value.arrayValue.values.length);
  return [query.from[0].collectionId, ...[...fields].map((field) => field.join(' '))].join();
}
