import { setTimeout as sleep } from 'node:timers/promises';
import { createHindsight, localStore } from 'genkitx-hindsight';
import Sqlite from 'libsql';
import { expect, it, onTestFinished, vi } from 'vitest';
import { sqliteDatabase } from '../../../src/stores/local/case-table.js';
import { Connection } from '../../../src/stores/local/connection.js';
import { bytesOfFile } from '../../databases/local.js';
import { scratchFile } from '../../support/scratch.js';

// The other connection lets go from this same event loop, so a store that blocked the loop could never get its lock.
async function shared() {
  const path = scratchFile();
  const hindsight = createHindsight({ store: localStore({ path, volatile: false }) });
  onTestFinished(() => hindsight.close());
  await hindsight.retain({ category: 'credit', subjectId: 's1', text: 'Owns a marina' });
  return { path, hindsight, other: new Sqlite(path) };
}

it('lets runs wait side by side for a write lock, while the event loop turns', async () => {
  const { hindsight, other } = await shared();
  other.exec('BEGIN IMMEDIATE');
  const runs = [1, 2, 3].map(() => hindsight.run({ category: 'credit', request: 'boat' }, async () => 'Approved.'));
  await sleep(200);
  other.exec('COMMIT');
  expect((await Promise.all(runs)).map(({ stored }) => stored)).toEqual(['primary', 'primary', 'primary']);
});

it('still commits after a write to the cache of counts has met a lock', async () => {
  const { path, other } = await shared();
  const connection = new Connection(Sqlite, path);
  onTestFinished(() => connection.close());
  const database = sqliteDatabase(async (work) => work(connection));
  other.exec('BEGIN IMMEDIATE');
  await expect(database.run('DELETE FROM case_counts', [], true)).rejects.toThrow('locked');
  other.exec('COMMIT');
  connection.transaction(() => connection.run("INSERT INTO generations VALUES ('p', 1)"));
  expect(other.prepare("SELECT generation FROM generations WHERE part = 'p'").raw().get()).toEqual([1]);
});

it('erases while another reader is open, and clears the journal once it has gone', async () => {
  const { path, hindsight, other } = await shared();
  other.exec('BEGIN; SELECT count(*) FROM records');
  expect(await hindsight.forget({ subjectId: 's1' })).toMatchObject({ erased: 1 });
  expect(await hindsight.recall({ category: 'credit', request: 'marina' })).toEqual([]);
  expect(bytesOfFile(path)).toContain('marina');
  other.exec('COMMIT');
  await vi.waitFor(() => expect(bytesOfFile(path)).not.toContain('marina'), { timeout: 30_000, interval: 200 });
});
