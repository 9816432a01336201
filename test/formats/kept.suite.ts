import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import { createHindsight, localStore } from 'genkitx-hindsight';
import { firestoreStore } from 'genkitx-hindsight/firestore';
import { describe, expect, it, onTestFinished } from 'vitest';
import { restore, surveyArchive } from '../../src/files/restore.js';
import { open, storeName } from '../databases/current.js';
import { behindFallback, deadlineMs } from '../databases/fallback.js';
import { database } from '../postgres/set-up.js';
import { emulatorFirestore } from '../support/emulator.js';
import { scratchFolder } from '../support/scratch.js';
import { loadFirestore, loadPostgres } from './raw.js';
import { chat, credit, DAY_MS, settings, stock, WRITTEN_AT } from './settings.js';

const { tenantId } = credit;

describe.each(readdirSync(import.meta.dirname).filter((name) => /^local-\d/.test(name)))('the data of %s', (folder) => {
  const read = (name) => readFileSync(join(import.meta.dirname, folder, name));
  const unpacked = (name) => brotliDecompressSync(read(`${name}.br`));
  const checkpoint = JSON.parse(read('checkpoint.json'));
  const copyOf = (name) => {
    const path = join(scratchFolder(), name);
    writeFileSync(path, unpacked(name));
    return path;
  };

  function instanceOn(store) {
    const hindsight = createHindsight({ ...settings, store, deadlineMs, now: () => new Date(WRITTEN_AT + DAY_MS) });
    onTestFinished(() => hindsight.close());
    return hindsight;
  }

  async function recallsVerifiesAndWrites(hindsight) {
    const best = async (request) => (await hindsight.recall({ ...stock, request }))[0];
    expect(await best('red tandem')).toMatchObject({ id: 'tandem', signals: { text: expect.any(Number) } });
    expect([(await best('bicycle')).id, (await best('boat')).id]).toEqual(['tandem', 'canoe']);
    expect(await hindsight.stats(stock)).toMatchObject({ memories: 1032 });
    expect(await hindsight.audit.verify({ tenantId, checkpoint })).toMatchObject({ ok: true });
    const run = await hindsight.run(
      { ...credit, request: 'Car loan for a baker', facts: { income: 30_000 } },
      async (_context, { previous }) => previous,
    );
    expect(run).toMatchObject({ stored: 'primary', degraded: [], result: { outcome: { label: 'defaulted' } } });
    expect(run.context).toContain('Ask for two payslips.');
    expect(await hindsight.forget({ tenantId, subjectId: 'subject-reviewed' })).toMatchObject({ erased: 1, held: 1 });
    expect(await hindsight.audit.verify({ tenantId, checkpoint })).toMatchObject({ ok: true });
  }

  it('is restored from an archive, and takes the writes that waited in an outbox', async () => {
    const primary = open();
    await restore(primary, await surveyArchive(copyOf('archive.jsonl')), { onRecords: () => undefined });
    const hindsight = instanceOn(behindFallback(primary, copyOf('outbox.db')));
    expect(await hindsight.flush()).toEqual({ pending: 0 });
    expect((await hindsight.recall({ ...credit, request: 'plumber' }))[0].id).toBe('waiting');
    expect((await hindsight.audit.explain({ tenantId, runId: 'flagged' })).outcome.label).toBe('repaid');
    expect(await hindsight.recall({ ...chat, userId: 'user-1', request: 'Polish' })).toEqual([]);
    await recallsVerifiesAndWrites(hindsight);
  });

  const asWritten = {
    local: async () => localStore({ path: copyOf('store.db'), volatile: false }),
    async firestore() {
      const firestore = emulatorFirestore();
      onTestFinished(() => firestore.terminate());
      await loadFirestore(firestore, JSON.parse(unpacked('firestore.json')));
      return firestoreStore({ firestore });
    },
    async postgres() {
      const { pool, schema, open } = database();
      await loadPostgres(pool, schema, JSON.parse(unpacked('postgres.json')));
      return open();
    },
  }[storeName];

  if (asWritten)
    it('opens as that release wrote it', async () => recallsVerifiesAndWrites(instanceOn(await asWritten())));
});
