import { createHindsight } from 'genkitx-hindsight';
import { dashboard } from 'genkitx-hindsight/dashboard';
import { expect, it, onTestFinished } from 'vitest';
import { checkStretch } from '../../src/audit/verify.js';
import { CURSOR } from '../../src/core/input/paging.js';
import { parse } from '../../src/core/input/schema.js';
import { createRuntime } from '../../src/instance/settings.js';
import { create } from '../databases/current.js';
import { listening, pageAt, post } from './set-up.js';

const category = 'credit';
const idOf = ({ runId, id }) => runId ?? id;

async function desk() {
  const database = create();
  const clock = { ms: Date.parse('2026-03-02T10:00:00Z') };
  const hindsight = createHindsight({
    store: database.open(),
    now: () => new Date(clock.ms),
    deadlineMs: 30_000,
    categories: { credit: { adverseOutcomes: ['defaulted'], incidents: { threshold: 2 } } },
  });
  onTestFinished(() => hindsight.close());
  const url = await listening(dashboard({ authorize: () => true, allTenants: true, hindsight, manage: true }));
  const decide = (runId: string, amount = 1000) => {
    clock.ms += 1000;
    const facts = { purpose: 'car', amount };
    return hindsight.run({ category, runId, request: 'Loan', facts }, async () => ({ decision: 'approve' }));
  };
  const stored = async (type: string, id: string) =>
    (await database.records()).find((each) => each.type === type && idOf(JSON.parse(each.body)) === id);
  /** Sends the page's Undo form, as a browser would. */
  const undo = (page: string) => {
    const plain = (text: string) => text.replaceAll('&quot;', '"').replaceAll('&amp;', '&');
    const [, action, inputs] = /action="\/([^"]+)">((?:<input[^>]+>)+)<button class="quiet">Undo/.exec(page);
    const form = [...inputs.matchAll(/name="(\w+)" value="([^"]*)"/g)].map(([, name, value]) => [name, plain(value)]);
    return post(url + plain(action), Object.fromEntries(form));
  };
  const page = (view: string) => pageAt(url + view.replace(/^\//, ''));
  const after = (response: Response) => page(response.headers.get('location'));
  return { database, clock, hindsight, url, decide, stored, undo, page, after };
}

it('shows each precedent as it was sealed, and marks what was altered, deleted or learned since', async () => {
  const { database, clock, hindsight, decide, stored, page } = await desk();
  for (const [id, amount, outcome] of [
    ['edited', 1100, { label: 'defaulted' }],
    ['deleted', 1200, { label: 'repaid' }],
    ['open', 1300, undefined],
  ])
    await hindsight.retain({ category, id, text: 'Loan', facts: { purpose: 'car', amount }, outcome });
  // A near twin, since another unconfirmed answer would get no line.
  await decide('earlier', 1010);
  await decide('case');
  const before = await page('decision?id=case');
  expect(before).toMatch(/Precedents.*amount=1100/s);
  expect(before).not.toMatch(/changed|known since|missing/);

  clock.ms += 86_400_000;
  await hindsight.recordOutcome({ category, id: 'open', label: 'repaid' });
  const later = await page('decision?id=case');
  expect(later.match(/known since 2026-03-03/g)).toHaveLength(1);
  expect(later).not.toContain('changed');

  const [edited, run] = [await stored('memory', 'edited'), await stored('memory', 'earlier')];
  const events = edited.events.map((event) => ({ ...event, body: event.body.replace('defaulted', 'repaid') }));
  await database.put({ ...edited, body: edited.body.replace('1100', '11000'), events });
  await database.put({ ...run, body: run.body.replace('"approve"', '"decline"') });
  await database.remove((await stored('memory', 'deleted')).key);
  const rows = (await page('decision?id=case')).split('<tr>');
  const row = (amount: number) => rows.find((each) => each.includes(`amount=${amount}&quot;`));
  expect(rows[0]).toContain('Precedents changed or missing since: 3');
  expect(row(1100)).toMatch(/defaulted.*facts changed.*outcome changed.*repaid/s);
  expect(row(1200)).toMatch(/repaid.*missing from the store/s);
  expect(row(1010)).toMatch(/decision changed.*does not match its seal/s);
});

it('says that the trail is broken where a decision record was deleted, until it is restored', async () => {
  const { database, decide, stored, page } = await desk();
  for (const id of ['a', 'b', 'c']) await decide(id);
  expect(await page('')).not.toContain('trail is broken');
  expect(await page('trail')).toContain('Nothing is wrong in the latest');
  const record = await stored('decision', 'a');
  await database.remove(record.key);
  for (const view of ['', 'trail', 'decision?id=a', 'decision?category=credit&id=a'])
    expect(await page(view), view).toContain('trail is broken');
  expect(await page('?tenant=other')).not.toContain('trail is broken');

  const runtime = createRuntime({ store: database.open() });
  const found = [];
  for (let from = {}; from; ) {
    const { problems, next } = await checkStretch(runtime, 'default', { records: 1, memories: 1 }, from);
    found.push(...problems.map(({ key }) => key));
    const places = Object.entries(next ?? {}).map(([name, at]) => [name, at && parse(name, CURSOR, at)]);
    from = next && Object.fromEntries(places);
  }
  expect(found).toEqual([record.key, record.key]);
  await database.put(record);
  expect(await page('')).not.toContain('trail is broken');
});

it("multiplies a case's factors out to its risk", async () => {
  const { hindsight, page } = await desk();
  const factsOf = (i: number) => ({ account: i % 2 ? 'none' : 'full', job: i % 4 < 2 ? 'new' : 'old', term: i % 7 });
  const isBad = (i: number) => (i % 4 === 1 ? i % 5 > 0 : i % 11 === 0);
  await hindsight.retainMany(
    Array.from({ length: 120 }, (_, i) => ({
      category,
      text: 'Loan',
      facts: factsOf(i),
      outcome: { label: isBad(i) ? 'defaulted' : 'repaid' },
    })),
  );
  await hindsight.maintain();
  await hindsight.run({ category, runId: 'case', request: 'Loan', facts: factsOf(1) }, async () => 'decline');
  const { risk } = (await hindsight.audit.explain({ runId: 'case' })).learned;
  const shown = await page('decision?id=case');
  const figures = [...shown.matchAll(/(?:starts at odds of <strong>|× )([\d.]+)/g)].map(([, each]) => Number(each));
  const odds = figures.reduce((all, each) => all * each);
  expect(figures.length).toBeGreaterThan(2);
  expect(odds / (1 + odds)).toBeCloseTo(risk.probability, 2);
});

it('keeps each episode of an incident, with what was reported, and closes none unseen', async () => {
  const { clock, database, hindsight, url, page, after, undo } = await desk();
  const problem = { category, kind: 'late' };
  const opens = async () => {
    clock.ms += 600_000;
    await hindsight.incidents.report({ ...problem, userId: 'ann', text: 'My <b>xylophone</b> is late' });
    await hindsight.retain({ category, userId: 'bob', caseId: 'T-4', text: 'No parcel yet' });
    return (await hindsight.incidents.report({ ...problem, userId: 'bob' })).openedAt;
  };
  const view = 'incident?of=credit&kind=late';
  const first = await opens();
  clock.ms += 20_000;
  await hindsight.retain({ category, userId: 'bob', text: 'When do you open?' });
  const reports = await page(view);
  expect(reports).toContain(`name="openedAt" value="${first}"`);
  expect(reports).toContain('My &lt;b&gt;xylophone');
  expect(reports).toContain('No parcel yet');
  expect(reports).not.toContain('When do you open');

  await undo(await after(await post(url + view, { by: 'slip', openedAt: first })));
  expect(await hindsight.incidents.list({ category })).toMatchObject([{ openedAt: first, users: 2 }]);
  const receipt = await after(await post(url + view, { by: 'first closer', openedAt: first }));
  const second = await opens();
  for (const stale of [await post(url + view, { by: 'stale', openedAt: first }), await undo(receipt)])
    expect([stale.status, await stale.text()]).toEqual([409, expect.stringContaining('Nothing was changed')]);
  expect(await hindsight.incidents.list({ category })).toMatchObject([{ openedAt: second }]);
  await post(url + view, { by: 'second closer', openedAt: second });
  for (const each of [view, 'incidents']) expect(await page(each)).toMatch(/second closer.*first closer/s);
  await hindsight.forget({ userId: 'ann' });
  expect(JSON.stringify(await database.records())).not.toContain('xylophone');
});

it('says which pinned lessons fit in a context, and undoes a change to one', async () => {
  const { hindsight, url, decide, page, after, undo } = await desk();
  for (let i = 0; i < 8; i++) await hindsight.lessons.add({ category, text: `${i} `.padEnd(225, 'x'), pinned: true });
  await decide('case');
  const { context } = await hindsight.audit.explain({ runId: 'case' });
  const listed = await hindsight.lessons.list({ category });
  expect(listed.map(({ reach }) => reach)).toEqual(
    listed.map(({ text }) => (context.includes(text) ? 'read' : 'no room')),
  );
  expect((await page('lessons')).match(/does not fit/g)).toHaveLength(4);

  const { id } = await hindsight.lessons.add({ category, text: 'Ask for payslips' });
  const status = async () => (await hindsight.lessons.list({ category })).find((each) => each.id === id).status;
  const change = async (act: string) =>
    after(await post(`${url}lesson?of=credit`, { by: 'ann', act: JSON.stringify([act, id]) }));
  const receipt = await change('retire');
  expect(receipt).toContain('now retired: Ask for payslips');
  expect(await after(await undo(receipt))).toContain('Undone');
  expect(await status()).toBe('active');
  await change('pin');
  expect([(await undo(receipt)).status, await status()]).toEqual([400, 'pinned']);
});
