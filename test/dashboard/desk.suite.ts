import { createHindsight } from 'genkitx-hindsight';
import { dashboard } from 'genkitx-hindsight/dashboard';
import { describe, expect, it, onTestFinished } from 'vitest';
import { create, open } from '../databases/current.js';
import { idsIn, lender, listening, pageAt, post, VIEWS } from './set-up.js';

async function desk(hindsight) {
  onTestFinished(() => hindsight.close());
  const url = await listening(dashboard({ authorize: () => true, allTenants: true, hindsight, manage: true }));
  return { url, page: (view: string) => pageAt(url + view) };
}

describe('the desk', () => {
  it('shows every view, and finds cases by any id, by facts, decisions and outcomes', async () => {
    const { hindsight } = await lender(open(), 26);
    const { url, page } = await desk(hindsight);
    for (const view of Object.values(VIEWS)) expect((await fetch(url + view)).status, view).toBe(200);
    const found = async (q: string, more = {}) => idsIn(await page(`memories?${new URLSearchParams({ q, ...more })}`));
    const runs = (keep: (i: number) => boolean) =>
      [...Array(26).keys()]
        .filter(keep)
        .reverse()
        .map((i) => `run-${i}`);
    expect([await found('L-7'), await found(' run-7'), await found('applicant-3')]).toEqual([
      ['run-7'],
      ['run-7'],
      ['run-23', 'run-3'],
    ]);
    expect(await found('used car, 24 months')).toEqual(runs((i) => i % 5 === 0 && i % 4 === 1));
    expect(await found('Furniture 24')).toEqual(runs((i) => i % 5 === 1 && i % 4 === 1));
    expect(await found('broker=b-2')).toEqual(runs((i) => i % 3 === 2));
    expect(await found('decision=refer')).toEqual(runs((i) => 1500 + ((i * 3700) % 14_000) > 12_000));
    const defaulted = await hindsight.recall({ category: 'credit', where: { outcome: 'defaulted' }, limit: 50 });
    expect((await found('default')).sort()).toEqual(defaulted.map(({ id }) => id).sort());
    const waiting = (await hindsight.reviewQueue()).runs.map(({ id }) => id);
    expect(await found('loan', { flag: 'review' })).toEqual(waiting.toReversed());
    expect(await page('decision?id=L-7')).toMatch(
      /Case L-7.*Facts.*fact=broker&amp;value=b-1.*Decision and reasons.*Links.*Precedents/s,
    );
  });

  it('lists a small category, one with only an incident, a rare tenant and failed runs', async () => {
    const hindsight = createHindsight({
      store: open(),
      deadlineMs: 30_000,
      categories: { shop: { incidents: { threshold: 2 } } },
    });
    const notes = Array.from({ length: 230 }, (_, i) => ({
      category: i === 77 ? 'tiny' : 'large',
      text: 'Case',
      at: new Date(i * 1000),
    }));
    await hindsight.retainMany([...notes, { tenantId: 'rare', category: 'c', text: 'One' }]);
    for (const userId of ['u1', 'u2']) await hindsight.incidents.report({ category: 'shop', userId, kind: 'late' });
    await expect(
      hindsight.run({ category: 'large', runId: 'broke', request: 'Any' }, () => Promise.reject(new Error('No'))),
    ).rejects.toThrow();
    const { url, page } = await desk(hindsight);
    const names = [...(await page('')).matchAll(/<option value="(\w+)"/g)].map(([, name]) => name);
    expect(names).toEqual(['default', 'rare', 'large', 'shop', 'tiny']);
    expect(idsIn(await page('memories?flag=failed'))).toEqual(['broke']);
    expect(await page('incident?of=shop&kind=late')).toMatch(/>u2<.*>u1</s);
    expect((await post(`${url}incident?of=shop&kind=late`, { by: 'the desk' })).status).toBe(303);
    expect(await page('incidents')).toMatch(/No incident is open.*Closed lately.*the desk/s);
  });

  it('keeps apart two cases with one id in two categories', async () => {
    const hindsight = createHindsight({ store: open(), deadlineMs: 30_000 });
    for (const [category, runId] of [
      ['credit', 'loan-1'],
      ['credit', 'loan-2'],
      ['fraud', 'payment'],
    ])
      await hindsight.run({ category, runId, caseId: '1001', request: runId }, async () => ({ decision: 'approve' }));
    const { page } = await desk(hindsight);
    for (const view of ['decision?category=credit&id=loan-2', 'decision?category=credit&id=1001']) {
      expect(await page(view)).toMatch(/All runs and notes of this case.*loan-1/s);
      expect(await page(view)).not.toContain('id=payment');
    }
    expect(idsIn(await page('memories?q=1001'))).toHaveLength(3);
  });

  it('finds an old case by a rare value or word, and says where it stopped short', async () => {
    const hindsight = createHindsight({ store: open(), deadlineMs: 30_000, categories: { c: { links: ['device'] } } });
    const note = (i) => ({
      category: 'c',
      id: `n${i}`,
      at: new Date(i * 1000),
      text: 'Payment',
      facts: { device: `d-${i}`, price: i },
    });
    const oldest = {
      ...note(0),
      text: 'Payment for a kayak',
      facts: { device: 'x-9', price: 7500, shop: 'Oak, Ash and Elm' },
    };
    await hindsight.retainMany([oldest, ...Array.from({ length: 1010 }, (_, i) => note(i + 1))]);
    const { page } = await desk(hindsight);
    const search = (q: string) => page(`memories?${new URLSearchParams({ q })}`);
    for (const q of ['X-9', 'kayak', 'price 7,500', 'shop=oak, ash and elm', 'kayak, device=x-9']) {
      const found = await search(q);
      expect([idsIn(found), found.includes('1 case found')], q).toEqual([['n0'], true]);
    }
    expect(await search('payment')).toMatch(/At least [\d,]+ cases found/);
  });

  it('refuses what happened where the category has not declared it', async () => {
    const hindsight = createHindsight({ store: open(), categories: { credit: { adverseOutcomes: ['defaulted'] } } });
    const { runId } = await hindsight.run({ category: 'credit', request: 'A loan' }, async () => ({
      decision: 'approve',
    }));
    const { url } = await desk(hindsight);
    const send = (label: string) => post(`${url}verdict?of=credit&id=${runId}`, { correct: 'false', by: 'ann', label });
    const refused = await send('went bust');
    expect([refused.status, await refused.text()]).toEqual([400, expect.stringContaining('goodOutcomes')]);
    expect((await hindsight.audit.explain({ runId })).outcome).toBeUndefined();
    expect((await send('Defaulted')).status).toBe(303);
  });

  it('counts opposite verdicts that two processes record at once as the one that stands', async () => {
    const database = create();
    const [one, other] = [0, 1].map(() => createHindsight({ store: database.open(), deadlineMs: 30_000 }));
    onTestFinished(() => Promise.all([one.close(), other.close()]));
    let right = 0;
    for (let i = 0; i < 6; i++) {
      const { runId: id } = await one.run(
        { category: 'c', request: `${i}` },
        async () => 'approve',
        (decision) => ({ decision, response: '', confidenceScore: 0.8 }),
      );
      // The later verdict is the one that is known to be older.
      const told = [
        { correct: true, at: new Date(Date.now() + 1000 * (i % 2)) },
        { correct: false, at: new Date(Date.now() + 500) },
      ];
      await Promise.all([one, other].map((each, side) => each.recordOutcome({ category: 'c', id, ...told[side] })));
      right += Number((await one.audit.explain({ runId: id })).outcome.correct);
    }
    const { bins } = await other.calibration({ category: 'c' });
    expect(bins.filter(({ verdicts }) => verdicts > 0)).toMatchObject([{ verdicts: 6, right }]);
  });
});
