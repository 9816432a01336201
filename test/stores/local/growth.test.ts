import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { localStore } from 'genkitx-hindsight';
import { expect, it, onTestFinished } from 'vitest';
import { WORKING_SET } from '../../../src/stores/working-set.js';
import { put } from '../../../src/testing/contract/calls.js';
import { PARTITION, query, searchable, times } from '../../../src/testing/contract/samples.js';

it('loads a working set once as a partition outgrows it, while its newest rows are in no block', async () => {
  const [{ rows }, folder] = [WORKING_SET, mkdtempSync(join(tmpdir(), 'growth-'))];
  const store = localStore({ path: join(folder, 'store.db') });
  onTestFinished(async () => {
    WORKING_SET.rows = rows;
    await store.close();
    rmSync(folder, { recursive: true });
  });
  WORKING_SET.rows = 100;
  const loans = times(103, (i) => searchable(`loan ${i}`, 'Loan', { at: i }, { facts: { months: i } }));
  await put(store, ...loans.slice(0, 98));
  await put(store, ...loans.slice(98));
  const asked = query('Loan', { facts: { months: 12 } });
  const { index } = await store.backend.indexOf(PARTITION, asked);
  expect((await store.backend.indexOf(PARTITION, asked)).index === index).toBe(true);
});
