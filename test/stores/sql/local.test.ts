import { writeFileSync } from 'node:fs';
import { localStore } from 'genkitx-hindsight';
import Sqlite from 'libsql';
import { expect, it } from 'vitest';
import { scratchFile } from '../../support/scratch.js';
import { expectExactLargeCounts, expectKeptAnswers, kept, migrateInChild } from './shared.js';

function keptStore() {
  const path = scratchFile();
  writeFileSync(path, kept('store.db'));
  return path;
}

it('counts a busy value exactly from cached spans, whatever is written', async () => {
  const path = scratchFile();
  const cached = async () => new Sqlite(path).prepare('SELECT count(counts) AS spans FROM case_counts').get().spans;
  await expectExactLargeCounts(() => localStore({ path, volatile: false }), cached);
});

it('finishes a migration that was killed again and again, with several processes at once', async () => {
  const path = keptStore();
  for (const statements of [2, 3, 4, 6, 40, 600]) expect(await migrateInChild({ path }, statements)).toBe('SIGKILL');
  expect(await Promise.all([migrateInChild({ path }), migrateInChild({ path })])).toEqual([0, 0]);
  await expectKeptAnswers(localStore({ path, volatile: false }), 'local');
});

it('tells its progress, and then refuses the writes of a process that opened format 1', async () => {
  const path = keptStore();
  const old = new Sqlite(path);
  const insert = old.prepare("INSERT INTO records (key, part, head_slot, body_slot) VALUES ('k', NULL, 1, NULL)");
  const [store, seen] = [localStore({ path, volatile: false }), []];
  await store.migrate((progress) => seen.push(progress));
  const total = (await store.scan({ limit: 10_000 })).filter(({ type }) => type === 'memory').length;
  expect(seen[0]).toEqual({ done: expect.toSatisfy((done) => done > 0 && done < total), total });
  expect(seen.at(-1)).toEqual({ done: total, total });
  expect(await store.migrate()).toEqual({ done: 0, total: 0 });
  expect(() => insert.run()).toThrow('Upgrade genkitx-hindsight');
  expect(() => old.exec('DELETE FROM records')).toThrow('Upgrade genkitx-hindsight');
  await store.close();
});
