import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createHindsight } from 'genkitx-hindsight';
import { describe, expect, it, onTestFinished } from 'vitest';
import { behindFallback, deadlineMs } from '../databases/fallback.js';
import { fixture } from './fixture.js';
import { chat, credit, DAY_MS, settings, stock, WRITTEN_AT } from './settings.js';

const { tenantId } = credit;

/** A format has these once a release has written it. Until then it has only a local store, which formats.test.ts opens. */
const released = readdirSync(import.meta.dirname).filter(
  (name) => /^local-\d/.test(name) && existsSync(join(import.meta.dirname, name, 'archive.jsonl.br')),
);

describe.each(released)('the data of %s', (folder) => {
  const { json, copyOf, restored, asWritten } = fixture(folder);
  const checkpoint = json('checkpoint.json');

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
    const hindsight = instanceOn(behindFallback(await restored(), copyOf('outbox.db')));
    expect(await hindsight.flush()).toEqual({ pending: 0 });
    expect((await hindsight.recall({ ...credit, request: 'plumber' }))[0].id).toBe('waiting');
    expect((await hindsight.audit.explain({ tenantId, runId: 'flagged' })).outcome.label).toBe('repaid');
    expect(await hindsight.recall({ ...chat, userId: 'user-1', request: 'Polish' })).toEqual([]);
    await recallsVerifiesAndWrites(hindsight);
  });

  if (asWritten)
    it('opens as that release wrote it', async () => recallsVerifiesAndWrites(instanceOn(await asWritten())));
});
