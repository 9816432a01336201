import { createHindsight, HindsightError, withFallback } from 'genkitx-hindsight';
import { dashboard } from 'genkitx-hindsight/dashboard';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, onTestFinished, test } from 'vitest';
import { topicEmbedder } from '../embedders/topics.js';
import { figuresIn, idsIn, lender, linkIn, listening, pageAt, post, VIEWS } from './set-up.js';

async function served() {
  const store = memoryStore();
  const { hindsight, pass } = await lender(store);
  const url = await listening(dashboard({ authorize: () => true, allTenants: true, hindsight }));
  return { store, hindsight, pass, url, page: (view: string) => pageAt(url + view) };
}

test('viewing writes nothing, even where an incident has fallen silent', async () => {
  const { store, url, page, pass } = await served();
  const writes = [];
  store.fault = ({ method }) => void (['apply', 'erase'].includes(method) && writes.push(method));
  expect(await page('incidents')).toContain('payout_delayed');
  pass(86_400_000);
  for (const view of Object.values(VIEWS)) expect((await fetch(url + view)).status).toBe(200);
  expect(await page('incidents')).toContain('No incident is open');
  expect(writes).toEqual([]);
});

test('the overview, the lessons and the routing view give the figures of the store', async () => {
  const { hindsight, page } = await served();
  const { decisions, outcomes, adverseRate } = await hindsight.monitor({ category: 'credit' });
  const percent = (share: number) => `${Math.round(share * 100)}%`;
  const waiting = (await hindsight.reviewQueue()).runs.length;
  expect(figuresIn(await page(''))).toEqual([
    '40',
    percent(decisions.approve / 40),
    percent(adverseRate),
    `${waiting}`,
  ]);
  expect(await page('')).toContain(`${outcomes.defaulted} defaulted`);
  expect(figuresIn(await page('routing'))).toEqual(['40', '$0.0640', '$0.1760', '8']);
  await hindsight.lessons.add({ category: 'credit', policyVersion: 'v2', text: 'Ask for payslips' });
  expect(await page('lessons?policy=v2')).toContain('Ask for payslips');
});

test('memories are paged and filtered by category, day and flag', async () => {
  const { hindsight, page } = await served();
  const first = await page('memories');
  const second = await page(/rel="next" href="\/([^"]+)"/.exec(first)[1]);
  expect(idsIn(first + second)).toEqual(Array.from({ length: 40 }, (_, i) => `run-${39 - i}`));
  await hindsight.retain({ category: 'fraud', id: 'late', text: 'Late in the day', at: '2020-03-01T23:59:59' });
  expect(idsIn(await page('memories?category=fraud'))).toEqual(['late']);
  expect(idsIn(await page('memories?from=2020-03-01&to=2020-03-01&flag=&q='))).toEqual(['late']);
  const queued = (await hindsight.reviewQueue()).runs.map(({ id }) => id);
  expect(queued).not.toEqual([]);
  expect(idsIn(await page('memories?flag=review'))).toEqual(queued.toReversed());
});

test("search says whose memories it covers, and adds a user's only when asked", async () => {
  const { hindsight, page } = await served();
  await hindsight.retain({ category: 'credit', userId: 'u1', id: 'own', text: 'A sailing boat' });
  expect(await page('memories?q=sailing')).toMatch(/shared cases only.*Nothing matches/s);
  expect(idsIn(await page('memories?q=sailing&user=u1'))).toEqual(['own']);
  expect(await page('decision?category=credit&user=u1&id=own')).toContain('A sailing boat');
});

test('an edited record is shown not to verify', async () => {
  const { store, page } = await served();
  expect(await page(VIEWS.decision)).toContain('Record verifies');
  const record = (await store.scan({ limit: 1000 })).find(
    ({ type, body }) => type === 'decision' && JSON.parse(body).runId === 'run-25',
  );
  await store.apply([
    { op: 'drop', key: record.key },
    { op: 'put', record: { ...record, body: record.body.replace('Loan', 'Gift') } },
  ]);
  expect(await page(VIEWS.decision)).toContain('Record does not verify');
});

test.each([
  ['memories?from=yesterday', 400, 'From'],
  ['memories?flag=odd', 400, 'The flag must be'],
  ['memories?from=2026-02-02&to=2026-02-01', 400, 'Swap the two dates'],
  ['review?after=x', 400, 'earlier page'],
  ['decision?id=gone', 404, 'no record of a run'],
  ['nowhere', 404, 'Choose one from the menu'],
])('/%s names what is wrong', async (view, status, message) => {
  const response = await fetch(
    (await listening(
      dashboard({ authorize: () => true, allTenants: true, hindsight: createHindsight({ store: memoryStore() }) }),
    )) + view,
  );
  expect([response.status, await response.text()]).toEqual([status, expect.stringContaining(message)]);
});

test('in an outage the overview says that it is incomplete, and how much is waiting', async () => {
  const primary = memoryStore();
  primary.fault = () => Promise.reject(new HindsightError('store_unavailable', 'It is down.'));
  const hindsight = createHindsight({ store: withFallback(primary, memoryStore()) });
  onTestFinished(hindsight.close);
  await hindsight.retain({ category: 'credit', text: 'Waiting' });
  const page = await pageAt(await listening(dashboard({ authorize: () => true, allTenants: true, hindsight })));
  for (const text of ['may be incomplete', 'Store not fully readable', '1 waiting in the outbox', 'It is down.'])
    expect(page).toContain(text);
  const oneTenants = await pageAt(await listening(dashboard({ authorize: () => true, tenantId: 'south', hindsight })));
  expect(oneTenants).toContain('Writes waiting in the outbox');
  expect(oneTenants).not.toMatch(/1 waiting|It is down/);
});

test('in an outage every view answers, and none claims that all is well', async () => {
  const primary = memoryStore();
  const { hindsight } = await lender(withFallback(primary, memoryStore()), 26);
  onTestFinished(hindsight.close);
  const url = await listening(dashboard({ authorize: () => true, allTenants: true, hindsight }));
  await pageAt(url);
  primary.fault = () => Promise.reject(new HindsightError('store_unavailable', 'It is down.'));
  for (const view of Object.values(VIEWS)) {
    const response = await fetch(url + view);
    expect([200, 404, 503], view).toContain(response.status);
    expect(await response.text(), view).toMatch(/may be incomplete|Nothing is lost/);
  }
  expect(await pageAt(url)).not.toContain('gives no warning');
});

test('with an embedder, a search that no case meets gives the closest in meaning', async () => {
  const hindsight = createHindsight({ store: memoryStore(), embedder: topicEmbedder() });
  await hindsight.retainMany(['An automobile', 'A puppy'].map((text, i) => ({ category: 'c', id: `n${i}`, text })));
  const page = await pageAt(
    `${await listening(dashboard({ authorize: () => true, allTenants: true, hindsight }))}memories?q=car`,
  );
  expect([idsIn(page), page]).toEqual([['n0'], expect.stringContaining('These are the closest')]);
});

test('a full last page has no next one, and pages can be walked back', async () => {
  const hindsight = createHindsight({ store: memoryStore() });
  await hindsight.retainMany(
    Array.from({ length: 75 }, (_, i) => ({
      category: 'c',
      id: `n${i}`,
      text: 'Case',
      facts: { purpose: 'car (used)' },
    })),
  );
  const url = await listening(dashboard({ authorize: () => true, allTenants: true, hindsight }));
  for (const view of ['memories', 'memories?q=used+cars']) {
    const pages = [await pageAt(url + view)];
    while (linkIn(pages.at(-1), 'next')) pages.push(await pageAt(url + linkIn(pages.at(-1), 'next')));
    expect([pages.length, new Set(pages.flatMap(idsIn)).size, pages[0].includes('75 cases')]).toEqual([3, 75, true]);
    expect(idsIn(await pageAt(url + linkIn(pages[2], 'prev')))).toEqual(idsIn(pages[1]));
    expect(linkIn(pages[0], 'prev')).toBeUndefined();
  }
});

test('only a category that the person chose filters other pages, however it is spelled', async () => {
  const { page } = await served();
  expect(await page(VIEWS.decision)).toContain('href="/review"');
  expect(await page('memories?category=Credit+')).toMatch(/Only the category <strong>credit.*40 cases.*chosen=1/s);
  expect(await page(`${VIEWS.decision}&chosen=1`)).toContain('href="/review?category=credit"');
  expect(await page('memories?category=loans')).toContain('The categories are credit.');
});

test('a page says that a verdict is recorded only when it is', async () => {
  const { url, page } = await served();
  expect(await page(`${VIEWS.decision}&saved=primary`)).not.toContain('verdict is recorded');
  const { headers } = await post(`${url}verdict?of=credit&id=run-25&from=/decision`, { correct: 'true', by: 'one' });
  expect(await page(headers.get('location').slice(1))).toContain('The verdict is recorded.');
  expect(await page(headers.get('location').slice(1).replaceAll('run-25', 'run-24'))).not.toContain(
    'verdict is recorded',
  );
});

test('the badge agrees with verify on a changed memory and a deleted outcome, and tells of no secret', async () => {
  const { store, hindsight, page } = await served();
  expect(await page(VIEWS.decision)).toContain('No secret');
  const records = await store.scan({ limit: 1000 });
  const memory = records.find(({ type, body }) => type === 'memory' && JSON.parse(body).id === 'run-25');
  const outcome = records.find(({ type, body }) => type === 'outcome' && JSON.parse(body).runId === 'run-24');
  await store.apply([
    { op: 'drop', key: outcome.key },
    { op: 'drop', key: memory.key },
    { op: 'put', record: { ...memory, body: memory.body.replace('Loan', 'Gift') } },
  ]);
  for (const id of ['run-24', 'run-25']) expect(await page(`decision?id=${id}`)).toContain('Record does not verify');
  expect(await page('decision?id=run-23')).toContain('Record verifies');
  await hindsight.retain({ category: 'credit', id: 'note', text: 'A note' });
  expect(await page('decision?id=note')).toContain('Notes are not sealed');
});

test('precedents that were erased have no link, and those that did not fit are marked', async () => {
  const { hindsight } = await lender(memoryStore(), 26, { categories: { credit: { contextTokens: 200 } } });
  const { memories } = await hindsight.audit.explain({ runId: 'run-25' });
  await hindsight.forget({ subjectId: `applicant-${Number(memories[0].id.slice(4)) % 20}`.replace(/-5$/, '-none') });
  const page = await pageAt(
    (await listening(dashboard({ authorize: () => true, allTenants: true, hindsight }))) + VIEWS.decision,
  );
  expect(page).toContain('not shown to the model');
  for (const id of idsIn(page)) await hindsight.audit.explain({ runId: id });
  expect(page).not.toContain('[erased]"');
});

test('a lesson says whether runs read it, and leads to all its evidence', async () => {
  const { hindsight, page, pass } = await served();
  const { evidence } = (await hindsight.lessons.list({ category: 'credit' })).find(
    ({ source }) => source === 'reflection',
  );
  expect(evidence.count).toBeGreaterThan(evidence.ids.length);
  expect(idsIn(await page(VIEWS.evidence))).toHaveLength(evidence.count);
  pass(120 * 86_400_000);
  for (let i = 0; i < 7; i++) await hindsight.lessons.add({ category: 'credit', text: `Advice ${i}` });
  const { context } = await hindsight.run({ category: 'credit', request: 'Any', readOnly: true }, async () => '');
  const rows = (await page('lessons')).split('<tr>');
  for (let i = 0; i < 7; i++)
    expect(rows.find((row) => row.includes(`Advice ${i}`)).includes('runs read it')).toBe(
      context.includes(`Advice ${i}`),
    );
  expect(rows.join()).toContain('no such flag for 90 days');
});
