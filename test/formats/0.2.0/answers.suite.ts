import { createHindsight } from 'genkitx-hindsight';
import { describe, expect, it, onTestFinished } from 'vitest';
import { listCategories } from '../../../src/analysis/reports/directory.js';
import { storeName } from '../../databases/current.js';
import { behindFallback, deadlineMs } from '../../databases/fallback.js';
import { fixture } from '../fixture.js';
import { ASKED_AT, answers, categories, credit, pay, payments, SECRET, tenantId, withoutYoung } from './desk.js';

function instanceOn(store) {
  const hindsight = createHindsight({ store, secret: SECRET, categories, deadlineMs, now: () => new Date(ASKED_AT) });
  onTestFinished(() => hindsight.close());
  return hindsight;
}

async function takesNewWrites(hindsight, before, checkpoint) {
  expect(await listCategories(hindsight.store, tenantId)).toEqual(
    expect.arrayContaining([credit.category, payments.category]),
  );
  const facts = { card: 'C1', terminal: 'T0', amount: 30 };
  const [card] = before.links[0];
  expect(await pay(hindsight, 'new', facts)).toMatchObject({
    stored: 'primary',
    degraded: [],
    links: [{ total: card.total }, {}],
  });
  await hindsight.recordOutcome({ ...payments, id: 'new', label: 'fraud' });
  await hindsight.recordOutcome({ ...credit, caseId: 'case-41', label: 'repaid' });
  expect(await hindsight.forget({ tenantId, subjectId: 'person-3' })).toMatchObject({ erased: 1 });
  await hindsight.audit.release({ tenantId, subjectId: 'person-7' });
  await hindsight.audit.sweep({ tenantId });

  const after = await answers(hindsight);
  expect(after.links[0][0]).toMatchObject({ total: card.total + 1, adverse: card.adverse + 1 });
  expect(after.credit.runs).toBe(before.credit.runs - 1);
  expect(after.credit.outcomes.defaulted).toBe(before.credit.outcomes.defaulted - 1);
  expect(after.credit.outcomes.repaid).toBe(before.credit.outcomes.repaid + 1);
  expect(after.held).toBe('not_found');
  expect(await hindsight.audit.verify({ tenantId, checkpoint })).toMatchObject({ ok: true, problems: [] });
}

describe.each(['secret', 'no-secret'])('what 0.2.0 stored (%s)', (folder) => {
  const { json, copyOf, restored, asWritten } = fixture(`0.2.0/${folder}`);
  const { verified, stored, delivered } = json('answers.json');

  if (asWritten)
    it('gives the answers that 0.2.0 gave, verifies, and takes new writes', async () => {
      const hindsight = instanceOn(await asWritten());
      const { checked, checkpoint } = verified[storeName];
      // First, since an answer that needs the estimate seals its first version in the trail.
      expect(await hindsight.audit.verify({ tenantId, checkpoint })).toMatchObject({ ok: true, checked });
      expect(await answers(hindsight)).toEqual(withoutYoung(stored));
      await takesNewWrites(hindsight, stored, checkpoint);
    });

  it('does so from an archive, with the writes that waited in an outbox', async () => {
    const hindsight = instanceOn(behindFallback(await restored(), copyOf('outbox.db')));
    expect(await hindsight.flush()).toEqual({ pending: 0 });
    expect(await answers(hindsight)).toEqual(withoutYoung(delivered));
    await takesNewWrites(hindsight, delivered, verified.local.checkpoint);
  });
});
