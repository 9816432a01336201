import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createHindsight, localStore, withFallback } from 'genkitx-hindsight';
import { firestoreStore } from 'genkitx-hindsight/firestore';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { startFaultProxy } from '../../scripts/fault-proxy.js';
import { recordFromDocument } from '../../src/stores/firestore/document.js';
import { emulatorFirestore, hasEmulator } from '../support/emulator.js';

const loan = { category: 'credit', request: 'boat loan' };
const patiently = { timeout: 40_000, interval: 100 };
const deadlineMs = 500;

/** An instance behind the proxy, and another that reaches the same Firestore directly. */
async function setUp(client: 'own client' | 'firestore://') {
  const projectId = `demo-${randomUUID().slice(0, 18)}`;
  const folder = mkdtempSync(join(tmpdir(), 'hindsight-outage-'));
  const proxy = await startFaultProxy(process.env.FIRESTORE_EMULATOR_HOST as string);
  const direct = emulatorFirestore({ projectId });
  const other = createHindsight({ store: firestoreStore({ firestore: direct }), deadlineMs: 30_000 });
  const store =
    client === 'firestore://'
      ? `firestore://${projectId}`
      : withFallback(
          firestoreStore({ firestore: emulatorFirestore({ projectId, host: proxy.host }) }),
          localStore({ path: join(folder, 'outbox.db') }),
          { deadlineMs },
        );
  vi.stubEnv('FIRESTORE_EMULATOR_HOST', proxy.host);
  const cwd = vi.spyOn(process, 'cwd').mockReturnValue(folder);
  const hindsight = createHindsight({ store, deadlineMs });
  cwd.mockRestore();
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await Promise.all([hindsight.close(), other.close()]);
    await proxy.stop();
    rmSync(folder, { recursive: true });
  });
  return {
    proxy,
    hindsight,
    other,
    direct,
    flushed: () => expect.poll(() => hindsight.flush(), patiently).toEqual({ pending: 0 }),
    documents: async (type: string) =>
      (await direct.collectionGroup('hindsightRecords').get()).docs.filter(
        (doc) => recordFromDocument(doc)?.type === type,
      ).length,
  };
}

type Instance = ReturnType<typeof createHindsight>;
const decide = (instance: Instance, runId: string) =>
  instance.run({ ...loan, runId }, async () => `Approved ${runId}.`);
const recalled = async (instance: Instance, userId?: string) =>
  (await instance.recall({ ...loan, userId, limit: 20 })).map(({ id }) => id).sort();

describe.skipIf(!hasEmulator).each(['own client', 'firestore://'] as const)('Firestore through %s', (client) => {
  it.each(['stall', 'reset'] as const)('keeps runs made during a %s, and replays each once', async (fault) => {
    const { proxy, hindsight, other, flushed, documents } = await setUp(client);
    await decide(hindsight, 'before');
    await flushed();

    proxy.fail(fault);
    expect(await decide(hindsight, 'during')).toMatchObject({ result: 'Approved during.', stored: 'outbox' });
    await hindsight.recordOutcome({ category: 'credit', id: 'during', label: 'repaid' });
    expect(await recalled(hindsight)).toEqual(['before', 'during']);
    expect(await recalled(other)).toEqual(['before']);

    proxy.heal();
    await flushed();
    expect(await other.recall(loan)).toContainEqual(
      expect.objectContaining({ id: 'during', outcome: expect.objectContaining({ label: 'repaid' }) }),
    );
    expect([await documents('memory'), await documents('decision')]).toEqual([2, 2]);

    await decide(other, 'elsewhere');
    await expect.poll(() => recalled(hindsight), patiently).toEqual(['before', 'during', 'elsewhere']);
  });
});

describe.skipIf(!hasEmulator)('an erasure in an outage', () => {
  it('takes what the user wrote before it, and leaves what they wrote after', async () => {
    const { proxy, hindsight, other, flushed } = await setUp('own client');
    const note = { category: 'credit', userId: 'ann', text: 'boat loan' };
    await hindsight.retain({ ...note, id: 'before' });
    await flushed();
    await expect.poll(async () => (await decide(hindsight, 'probe')).stored, patiently).toBe('primary');

    proxy.fail('stall');
    expect((await hindsight.forget({ userId: 'ann' })).pending).toBeGreaterThan(0);
    await other.retain({ ...note, id: 'after' });
    proxy.heal();
    await flushed();
    expect(await recalled(other, 'ann')).toEqual(['after', 'probe']);
  });

  it('reaches the context of a run that recalled the memory before it heard of the erasure', async () => {
    const { proxy, hindsight, other, direct, flushed } = await setUp('own client');
    await hindsight.retain({ category: 'credit', userId: 'ann', text: 'boat loan for the Seagull' });
    await flushed();

    proxy.fail('reset');
    await other.forget({ userId: 'ann' });
    expect((await hindsight.run({ ...loan, userId: 'ann' }, async () => 'Approved.')).context).toContain('Seagull');
    proxy.heal();
    await flushed();
    const { docs } = await direct.collectionGroup('hindsightRecords').get();
    expect(JSON.stringify(docs.map((doc) => doc.data()))).not.toContain('Seagull');
  });
});
