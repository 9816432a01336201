import { setImmediate as nextTurn } from 'node:timers/promises';
import { localStore } from 'genkitx-hindsight';
import Sqlite from 'libsql';
import { expect, it, onTestFinished, vi } from 'vitest';
import { BLOCK_ROWS, Block } from '../../../src/memory/search/index/block.js';
import { Connection } from '../../../src/stores/local/connection.js';
import { finds, put } from '../../../src/testing/contract/calls.js';
import { PARTITION, query, record, searchable, times } from '../../../src/testing/contract/samples.js';
import { scratchFile } from '../../support/scratch.js';

async function opened() {
  const path = scratchFile();
  const store = localStore({ path, volatile: false });
  onTestFinished(() => store.close());
  await store.get([]);
  // For each commit, SQLite's `synchronous`: 2 syncs, and 1 does not.
  const commits = [];
  const { exec } = Connection.prototype;
  const spy = vi.spyOn(Connection.prototype, 'exec').mockImplementation(function (sql) {
    if (sql === 'COMMIT') commits.push(this.value('SELECT synchronous FROM pragma_synchronous'));
    exec.call(this, sql);
  });
  onTestFinished(() => spy.mockRestore());
  return { path, store, commits };
}

it('lets waiting writes share one sync, acknowledges none before it, and refuses a conflict alone', async () => {
  const { store, commits } = await opened();
  const [a, b, c] = times(3, (i) => record(`r${i}`));
  const batches = [
    [{ op: 'put', record: a }],
    [b, record('r0')].map((each) => ({ op: 'put', record: each, ifRevision: null })),
    [{ op: 'put', record: c, transient: true }],
  ];
  const ends = batches.map((batch) =>
    store.apply(batch).then(
      () => [...commits],
      ({ code }) => code,
    ),
  );
  expect(await Promise.all(ends)).toEqual([[2], 'conflict', [2]]);
  expect(await store.get([a, b, c].map(({ key }) => key))).toEqual([a, undefined, c]);
});

it.for([
  ['is damaged', { partition: PARTITION, body: 'no JSON' }, { code: 'store_damaged' }],
  ['is damaged and has links', { partition: PARTITION, body: 'no JSON', links: ['card'] }, expect.any(Error)],
  ['fills the disk', { body: JSON.stringify('x'.repeat(900_000)) }, { code: 'store_full' }],
])('fails alone a batch that %s', async ([, fault, error]) => {
  const { store } = await opened();
  const { transaction } = Connection.prototype;
  const smallDisk = vi.spyOn(Connection.prototype, 'transaction').mockImplementation(function (work) {
    this.exec('PRAGMA max_page_count = 150');
    return transaction.call(this, work);
  });
  onTestFinished(() => smallDisk.mockRestore());
  const [a, b, c, d] = times(4, (i) => record(`r${i}`));
  const ends = await Promise.allSettled([put(store, a), put(store, b, { ...c, ...fault }), put(store, d)]);
  expect(ends).toMatchObject([{ status: 'fulfilled' }, { reason: error }, { status: 'fulfilled' }]);
  expect(await store.get([a, b, c, d].map(({ key }) => key))).toEqual([a, undefined, undefined, d]);
});

it('skips the sync of a transient record, and of no later one', async () => {
  const { store, commits } = await opened();
  const transient = (name) => store.apply([{ op: 'put', record: record(name), ifRevision: null, transient: true }]);
  await transient('a');
  await expect(transient('a')).rejects.toMatchObject({ code: 'conflict' });
  await store.apply([{ op: 'put', record: record('b') }]);
  expect(commits).toEqual([1, 1, 2]);
});

it('stores a write that is waiting as it closes', async () => {
  const { path, store } = await opened();
  const a = record('a');
  await Promise.all([store.apply([{ op: 'put', record: a }]), store.close()]);
  const again = localStore({ path, volatile: false });
  onTestFinished(() => again.close());
  expect(await again.get([a.key])).toEqual([a]);
});

it('lets the event loop turn under a caller that reads without end', async () => {
  const { store } = await opened();
  let turned = false;
  const turn = nextTurn().then(() => {
    turned = true;
  });
  for (let reads = 0; !turned && reads < 1e6; reads++) await store.scan({ limit: 1 });
  expect(turned).toBe(true);
  await turn;
});

it('stores no block that holds a record which was dropped while the block was built', async () => {
  const { path, store } = await opened();
  const notes = times(BLOCK_ROWS + 50, (i) => searchable(`note ${i}`, `boat${i}`));
  const other = localStore({ path, volatile: false });
  onTestFinished(() => other.close());
  await other.get([]);
  const { of } = Block;
  const build = vi.spyOn(Block, 'of').mockImplementationOnce((rows) => {
    const file = new Sqlite(path);
    file.exec(`DELETE FROM cases; DELETE FROM records WHERE key = '${notes[0].key}'`);
    file.close();
    return of.call(Block, rows);
  });
  onTestFinished(() => build.mockRestore());
  await store.apply(notes.map((note) => ({ op: 'put', record: note })));
  expect(build).toHaveBeenCalled();
  await finds(other, query('boat0 boat1'), ['note 1']);
});
