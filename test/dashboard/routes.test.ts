import { createHindsight, HindsightError, withFallback } from 'genkitx-hindsight';
import { dashboard } from 'genkitx-hindsight/dashboard';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, onTestFinished, test } from 'vitest';
import { listening, pageAt, post } from './set-up.js';

const [category, MARKUP] = ['credit', '"><xmp>'];
const LINK = `link?category=credit&fact=device&value=${encodeURIComponent(MARKUP)}`;
const SHARED = [LINK, 'model?', 'monitoring?', 'memories?q=furniture', 'memories.csv?q=furniture'];
const PAGES = [...SHARED, '?', 'trail?', 'review?', 'memories?', 'memories.csv?', 'notice?of=credit&id=south-0'];

/** Two tenants share a device. Every text that a user or a colleague can give is markup. */
async function twoDesks() {
  const primary = memoryStore();
  const hindsight = createHindsight({
    store: withFallback(primary, memoryStore()),
    deadlineMs: 30_000,
    categories: { credit: { adverseOutcomes: ['defaulted'], links: ['device'], monitorFacts: { region: true } } },
  });
  onTestFinished(hindsight.close);
  for (const tenantId of ['north', 'south']) {
    const marked = (text = '') => tenantId + text + MARKUP;
    const factsOf = (i: number) => ({ [marked('_job')]: marked(`${i % 2}`), region: marked(`${i % 3}`) });
    await hindsight.retainMany(
      Array.from({ length: 80 }, (_, i) => ({
        tenantId,
        category,
        text: 'Loan',
        facts: factsOf(i),
        outcome: { label: i % 2 && i % 7 ? 'defaulted' : 'repaid' },
      })),
    );
    await hindsight.maintain();
    for (const [i, userId] of [undefined, undefined, 'ann'].entries()) {
      const [runId, caseId] = [`${tenantId}-${i}`, marked(userId ? '-unshared' : `-${i}`)];
      await hindsight.run(
        { tenantId, category, userId, runId, caseId, request: 'furniture', facts: { ...factsOf(1), device: MARKUP } },
        async () => marked(),
        (response) => ({ response, decision: 'refer', reasons: [response] }),
      );
    }
    const said = { decision: 'decline', reasons: [`Debts ${MARKUP}`], by: marked('-staff') };
    await hindsight.override({ tenantId, category, runId: `${tenantId}-0`, ...said });
  }
  const options = { tenantId: 'south', reviewer: MARKUP, decide: true, manage: true };
  return { primary, hindsight, url: await listening(dashboard({ authorize: () => true, hindsight, ...options })) };
}

test('every page keeps to its tenant, shows stored text as text, and leaves private cases to their user', async () => {
  const { url } = await twoDesks();
  for (const view of [...PAGES, 'decision?category=credit&id=south-0']) {
    const response = await fetch(`${url}${view}&tenant=north`);
    const page = await response.text();
    expect(response.status, view).toBe(200);
    expect(page, view).toContain('south');
    expect(page, view).not.toContain('north');
    if (!view.includes('.csv')) expect(page, view).not.toContain('<xmp');
    if (SHARED.includes(view)) expect(page, view).not.toContain('-unshared');
  }
  expect(await pageAt(`${url}memories.csv?q=furniture&user=ann`)).toContain('south-unshared');
  expect(await pageAt(`${url}review`)).toContain('>south_job&quot;&gt;&lt;xmp&gt; is south1');
  for (const id of ['north-0', 'south-2'])
    expect((await fetch(`${url}notice?tenant=north&of=credit&id=${id}`)).status, id).toBe(404);
});

test("no button reaches another tenant's case or estimate", async () => {
  const { hindsight, url } = await twoDesks();
  const suffix = /name="case(-[^"]+)" value="[^"]*south-1/.exec(await pageAt(`${url}review`))[1];
  const take = { [`case${suffix}`]: '["credit","south-1"]', act: JSON.stringify(['take', suffix]) };
  expect((await post(`${url}verdict?tenant=north`, take)).status).toBe(303);
  const queue = await pageAt(`${url}review`);
  expect([queue.includes('Taken by &quot;&gt;&lt;xmp&gt;'), queue.includes('<xmp')]).toEqual([true, false]);

  const north = await listening(
    dashboard({ authorize: () => true, hindsight, tenantId: 'north', reviewer: 'bob', decide: true, manage: true }),
  );
  const before = await hindsight.audit.explain({ tenantId: 'south', runId: 'south-1' });
  expect(await pageAt(`${north}review`)).not.toContain('Taken by &quot;');
  const decide = { ...take, act: JSON.stringify(['decide', suffix, 'approve']) };
  for (const form of [take, decide]) expect((await post(`${north}verdict?tenant=south`, form)).status).toBe(400);
  expect(await hindsight.audit.explain({ tenantId: 'south', runId: 'south-1' })).toEqual(before);
  const [{ version }] = await hindsight.estimates.list({ tenantId: 'south', category });
  expect((await post(`${north}pin?tenant=south&category=credit`, { version })).status).toBe(404);
});

test("in an outage each page says so, and none gives the store's own message", async () => {
  const { primary, url } = await twoDesks();
  const suffix = /name="case(-[^"]+)" value="[^"]*south-1/.exec(await pageAt(`${url}review`))[1];
  primary.fault = () => Promise.reject(new HindsightError('store_unavailable', 'db.internal is down.'));
  for (const view of PAGES) {
    const response = await fetch(url + view);
    const page = await response.text();
    expect(/csv|notice|trail/.test(view) ? [503] : [200, 503], view).toContain(response.status);
    expect(page, view).toMatch(/may be incomplete|Nothing is lost/);
    expect(page, view).not.toMatch(/db\.internal|No shared case has|There is no risk estimate|Nothing awaits review/);
  }
  const typed = { [`case${suffix}`]: '["credit","south-1"]', [`reasons${suffix}`]: `Typed ${MARKUP}` };
  const refused = await post(`${url}verdict`, { ...typed, act: JSON.stringify(['decide', suffix, 'decline']) });
  expect([refused.status, await refused.text()]).toEqual([503, expect.stringContaining('Typed &quot;&gt;&lt;xmp')]);
});
