import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { brotliDecompressSync } from 'node:zlib';
import { createHindsight, withFallback } from 'genkitx-hindsight';
import { firestoreStore } from 'genkitx-hindsight/firestore';
import { memoryStore } from 'genkitx-hindsight/testing';
import { describe, expect, it, vi } from 'vitest';
import { MIGRATED_ON_OPEN } from '../../../src/stores/migration.js';
import { times } from '../../../src/testing/contract/samples.js';
import { ASKED_AT, answers, categories, payments, SECRET, withoutYoung } from '../../formats/0.2.0/desk.js';
import { loadFirestore } from '../../formats/raw.js';
import { emulatorFirestore, hasEmulator } from '../../support/emulator.js';
import { meter } from './meter.js';

const read = (name) => readFileSync(new URL(`../../formats/0.2.0/secret/${name}`, import.meta.url));
const kept = JSON.parse(brotliDecompressSync(read('firestore.json.br')));
const { stored } = JSON.parse(read('answers.json'));
const isMemory = ([, { type, body }]) => type === 'memory' && body !== null;

async function database(documents) {
  const projectId = `demo-${randomUUID().slice(0, 18)}`;
  const raw = emulatorFirestore({ projectId });
  await loadFirestore(raw, documents);
  const open = () => {
    const firestore = emulatorFirestore({ projectId });
    const store = withFallback(firestoreStore({ firestore }), memoryStore(), { deadlineMs: 60_000 });
    const options = { store, secret: SECRET, categories, deadlineMs: 60_000, now: () => new Date(ASKED_AT) };
    return { store, seen: meter(firestore), hindsight: createHindsight(options) };
  };
  return { raw, open };
}

describe.skipIf(!hasEmulator)('migrating Firestore', () => {
  it('survives being cut off after each commit, and two processes at once', async () => {
    const { open, raw } = await database(kept);
    for (let cut = 0; cut < 4; cut++) {
      const { store, seen } = open();
      seen.beforeCommit = () => seen.commits.length > 0 && Promise.reject(new Error('cut off'));
      await expect(store.migrate()).rejects.toThrow('cut off');
    }
    const progress = vi.fn();
    await Promise.all([open().store.migrate(progress), open().store.migrate(progress)]);
    expect(progress).toHaveBeenCalled();
    expect(await open().store.migrate()).toEqual({ done: 0, total: 0 });
    expect(await answers(open().hindsight)).toEqual(withoutYoung(stored));
    // This is the format that release 0.2.0 checks before it reads, changes or erases a record.
    expect(JSON.parse((await raw.doc(kept.find(isMemory)[0]).get()).get('rest')).format).toBe(2);
  });

  it('catches up with what release 0.2.0 writes afterwards', async () => {
    const late = kept.filter(
      (doc) => isMemory(doc) && doc[1].unsealed && JSON.parse(doc[1].body).category === payments.category,
    );
    expect(late).not.toEqual([]);
    const { open, raw } = await database(kept.filter((doc) => !late.includes(doc)));
    const { hindsight } = open();
    await hindsight.recall({ ...payments, request: 'payment' });
    await loadFirestore(raw, late);
    await hindsight.recall({ ...payments, request: 'payment' });
    expect(await answers(hindsight)).toEqual(withoutYoung(stored));
  });

  it('decides nothing on a large store until it is migrated', async () => {
    const many = times(MIGRATED_ON_OPEN + 1, (i) => [
      `hindsight/store/hindsightRecords/${i}`,
      { type: 'memory', at: i, rest: '{}' },
    ]);
    const { hindsight } = (await database(many)).open();
    const executor = vi.fn();
    await expect(hindsight.run({ ...payments, request: 'Pay' }, executor)).rejects.toMatchObject({
      code: 'migration_needed',
      message: expect.stringContaining('genkitx-hindsight migrate'),
    });
    expect(executor).not.toHaveBeenCalled();
  });
});
