import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { localStore } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import Database from 'libsql';
import { expect, onTestFinished, test } from 'vitest';
import { digest } from '../../src/core/records/digest.js';
import { newRecord } from '../../src/core/records/record.js';

const DAY = 86_400_000;
const time = fc
  .tuple(fc.integer({ min: -8, max: 8 }), fc.constantFrom(-1, 0, 1, DAY / 2))
  .map(([d, ms]) => d * DAY + ms);

test('the local store counts exactly from its day sums, through backdating, replacement and removal', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'hindsight-'));
  const path = join(folder, 'store.db');
  const [local, plain] = [localStore({ path }), memoryStore()];
  onTestFinished(() => local.close().then(() => rmSync(folder, { recursive: true })));
  const tag = digest('counted');
  const key = (i: number) => digest('record', i % 900);
  const summed = () => new Database(path).prepare('SELECT tag FROM summed_tags').all();
  const writes = fc.sample(time, { seed: 1, numRuns: 1500 }).map((at, i) => {
    if (i % 7 === 0) return { op: 'drop', key: key(i) } as const;
    const record = newRecord({ key: key(i), type: 'test', at, tags: [tag], owners: [] }, {});
    return { op: 'put', record: i % 3 ? { ...record, measure: (i % 16) / 16 } : record } as const;
  });
  for (let from = 0; from < writes.length; from += 100) {
    for (const store of [local, plain]) await store.apply(writes.slice(from, from + 100));
    const end = fc.option(time, { nil: undefined });
    for (const [since, until] of fc.sample(fc.tuple(end, end), { seed: from, numRuns: 30 }))
      expect(await local.count({ tag, since, until })).toEqual(await plain.count({ tag, since, until }));
  }
  expect(summed()).toHaveLength(1);

  await local.apply(Array.from({ length: 900 }, (_, i) => ({ op: 'drop', key: key(i) })));
  expect(await local.count({ tag })).toEqual({ records: 0, measured: 0, sum: 0 });
  expect(summed()).toEqual([]);
});
