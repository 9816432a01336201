import { createHindsight, HindsightError, withFallback } from 'genkitx-hindsight';
import { dashboard } from 'genkitx-hindsight/dashboard';
import { memoryStore } from 'genkitx-hindsight/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { forwarding } from '../../src/core/ports/forwarding.js';
import { open } from '../databases/current.js';
import { listening, pageAt, post } from './set-up.js';

const ENTITIES = { quot: '"', amp: '&', lt: '<', gt: '>', '#39': "'" };
const plain = (text = '') => text.replace(/&(quot|amp|lt|gt|#39);/g, (_, name) => ENTITIES[name]);

/** A page in a browser that runs no script. */
class Tab {
  status = 200;
  page = '';
  fields: Record<string, string> = {};

  constructor(
    readonly url: string,
    readonly who: string,
  ) {}

  async open(view = 'review') {
    return this.show(await fetch(new URL(view, this.url), { headers: { 'x-who': this.who } }));
  }

  async show(response: Response) {
    [this.status, this.page, this.fields] = [response.status, await response.text(), {}];
    const form = this.page.slice(this.page.indexOf('<form id="desk"'));
    for (const [tag, name, value] of form.matchAll(/<input [^>]*name="([^"]+)" value="([^"]*)"[^>]*>/g))
      if (!/radio|checkbox/.test(tag) || / checked>/.test(tag)) this.fields[name] = plain(value);
    for (const [, name, text] of form.matchAll(/<textarea name="([^"]+)"[^>]*>([^<]*)/g))
      this.fields[name] = plain(text);
    for (const [, name, options] of form.matchAll(/<select name="([^"]+)">(.*?)<\/select>/gs))
      this.fields[name] = /value="([^"]*)" selected/.exec(options)?.[1] ?? '';
    return this;
  }

  get cases() {
    return [...this.page.matchAll(/<h2><a [^>]*>([^<]*)/g)].map(([, name]) => name);
  }

  name(field: string, i: number) {
    const card = Object.keys(this.fields).find((name) => /^case-/.test(name) && this.fields[name].includes(`"r${i}"`));
    return field + card.slice('case'.length);
  }

  typed(field: string, i: number) {
    return this.fields[this.name(field, i)];
  }

  fill(i: number, values: Record<string, string>) {
    for (const [field, value] of Object.entries(values)) this.fields[this.name(field, i)] = value;
    return this;
  }

  async press(text: string, i?: number) {
    const [, name, value] = [...this.page.matchAll(/<button[^>]*?(?:name="(\w+)" value="([^"]*)")?>([^<]*)/g)].find(
      ([, , value, label]) => label.startsWith(text) && (i === undefined || value.includes(this.name('', i))),
    );
    const action = plain(/<form id="desk"[^>]* action="([^"]+)"/.exec(this.page)[1]);
    const response = await post(
      new URL(action, this.url).href,
      { ...this.fields, ...(name && { [name]: plain(value) }) },
      { origin: new URL(this.url).origin, 'x-who': this.who },
    );
    return response.status === 303 ? this.open(response.headers.get('location')) : this.show(response);
  }
}

/** One run for each decision. An approval is unsure, and so flagged. */
async function desk(decisions: string[], { store = open(), decide = true } = {}) {
  let ahead = 0;
  const hindsight = createHindsight({
    store,
    deadlineMs: 30_000,
    now: () => new Date(Date.now() + ahead),
    categories: { credit: { adverseOutcomes: ['charged off'], acceptDecisions: ['lend', 'approve'] } },
  });
  onTestFinished(() => hindsight.close());
  for (const [i, decision] of decisions.entries())
    await hindsight.run(
      { category: 'credit', runId: `r${i}`, caseId: `L-${i}`, subjectId: `s${i}`, request: 'A loan', facts: { i } },
      async () => ({ decision, confidenceScore: 0.2 }),
    );
  const reviewer = (request) => request.headers['x-who'];
  const url = await listening(dashboard({ hindsight, authorize: () => true, tenantId: 'default', reviewer, decide }));
  return {
    hindsight,
    url,
    pass: (minutes: number) => (ahead += minutes * 60_000),
    tab: (who: string, view?: string) => new Tab(url, who).open(view),
    final: (i: number) => hindsight.finalDecision({ category: 'credit', caseId: `L-${i}` }),
    outcome: async (i: number) => (await hindsight.audit.explain({ runId: `r${i}` })).outcome,
  };
}

describe('deciding', () => {
  it("decides one card in the category's words, keeps the others' typing, and prints the notice", async () => {
    const { hindsight, tab, final } = await desk(['refer', 'refer']);
    const ann = (await tab('ann')).fill(1, { reasons: 'Has a guarantor' });
    await ann.press('Decline', 0);
    expect([ann.status, ann.page]).toEqual([400, expect.stringContaining('at least one of its reasons')]);
    await ann.fill(0, { reasons: 'Two <b> missed payments\r\nNo income' }).press('Decline', 0);
    expect(await final(0)).toMatchObject({ by: 'ann', reasons: ['Two <b> missed payments', 'No income'] });
    expect([ann.cases, ann.typed('reasons', 1)]).toEqual([['L-1'], 'Has a guarantor']);
    const notice = await tab('ann', plain(/href="([^"]+)">Notice/.exec(ann.page)[1]));
    expect(notice.page).toMatch(/Reference: L-0.*Decision: decline.*Two &lt;b&gt; missed/s);
    expect((await tab('ann', 'notice?of=credit&id=r1')).page).toContain('only referred');
    await ann.press('Lend', 1);
    expect([(await final(1)).decision, ann.cases]).toEqual(['lend', []]);
    expect((await hindsight.audit.verify()).problems).toEqual([]);
  });

  it('lets one of two people who decide at once stand, and asks the other', async () => {
    const { tab, final } = await desk(['refer']);
    const tabs = await Promise.all(['ann', 'bob'].map((who) => tab(who)));
    await Promise.all(tabs.map((each) => each.fill(0, { reasons: `Of ${each.who}` }).press('Decline', 0)));
    const [first, second] = tabs.toSorted((a, b) => a.status - b.status);
    expect([first.status, second.status, (await final(0)).by]).toEqual([200, 409, first.who]);
    expect(second.page).toContain(`The reasons: Of ${first.who}`);
    await second.press('Replace it', 0);
    expect(await final(0)).toMatchObject({ by: second.who, reasons: [`Of ${second.who}`] });
  });

  it('keeps a taken case to one person until it is taken over or expires', async () => {
    const { tab, final, pass } = await desk(['refer', 'refer']);
    const [ann, bob] = [await tab('ann'), await tab('bob')];
    await ann.press('Take this', 0);
    expect((await bob.press('Take this', 0)).status).toBe(409);
    expect([(await bob.press('Lend', 0)).status, (await final(0)).decision]).toEqual([409, 'refer']);
    expect((await tab('ann', 'review?taken=me')).cases).toEqual(['L-0']);
    expect((await tab('bob', 'review?taken=nobody')).cases).toEqual(['L-1']);
    await bob.press('Take it over', 0);
    expect((await ann.open()).page).toContain('Taken over from ann by bob');
    pass(31);
    await ann.press('Lend', 0);
    expect((await final(0)).by).toBe('ann');
  });

  it('erases who has taken a case with the case or its subject', async () => {
    const store = open();
    const { hindsight, tab } = await desk(['refer', 'refer'], { store });
    await (await (await tab('ann')).press('Take this', 0)).press('Take this', 1);
    const taken = async () => (await store.scan({ limit: 500 })).filter(({ type, body }) => type === 'taken' && body);
    expect(await taken()).toHaveLength(2);
    await hindsight.forget({ subjectId: 's0' });
    await hindsight.forget({ caseId: 'L-1' });
    expect(await taken()).toEqual([]);
  });

  it('decides nothing unless the host opts in, or from a page that was made for another', async () => {
    const { url, hindsight, tab, final } = await desk(['refer']);
    const ann = await tab('ann');
    const bob = Object.assign(new Tab(url, 'bob'), { page: ann.page, fields: ann.fields });
    expect((await bob.press('Lend', 0)).page).toContain('signed in as bob');
    const closed = await listening(dashboard({ hindsight, authorize: () => true, tenantId: 'default' }));
    expect(await pageAt(`${closed}review`)).not.toMatch(/Lend|Take this/);
    const refused = await Object.assign(new Tab(closed, 'ann'), { page: ann.page, fields: ann.fields }).press('Lend');
    expect([refused.status, (await final(0)).decision]).toEqual([403, 'refer']);
  });
});

describe('verdicts', () => {
  it('saves three cards, and names the fourth, whose applicant was erased', async () => {
    const { hindsight, tab, outcome } = await desk(Array(4).fill('approve'));
    const ann = await tab('ann');
    for (const i of [0, 1, 2, 3]) ann.fill(i, { correct: 'false', reason: `Reason ${i}` });
    await hindsight.forget({ subjectId: 's1' });
    await ann.press('Record verdicts');
    expect(ann.page).toMatch(/3 verdicts are recorded.*<h2>r1<.*may have been erased/s);
    for (const i of [0, 2, 3]) expect((await outcome(i)).reason).toBe(`Reason ${i}`);
  });

  it("takes a corrected reason from a second tab or the case's page, and the lesson quotes it", async () => {
    const { hindsight, tab, outcome } = await desk(['approve', 'approve']);
    const [one, two] = [await tab('ann'), await tab('ann')];
    await one.fill(0, { correct: 'false' }).fill(1, { correct: 'false', reason: 'First' }).press('Record');
    await two.fill(1, { correct: 'false', reason: 'Second' }).press('Record');
    expect((await outcome(1)).reason).toBe('Second');
    await (await tab('ann', 'decision?category=credit&id=r1')).fill(1, { reason: 'Third' }).press('Record');
    const { text } = (await hindsight.lessons.list({ category: 'credit' })).find(({ id }) => id.startsWith('wrong'));
    expect(text).toMatch(/wrong in 2 of 2.*Third/);
  });

  it("settles one conflict of two, and an undo gives the first verdict its person's name", async () => {
    const { tab, outcome } = await desk(Array(3).fill('approve'));
    const [ann, bob] = [await tab('ann'), await tab('bob')];
    await ann.fill(0, { correct: 'true' }).fill(1, { correct: 'true' }).press('Record');
    bob.fill(0, { correct: 'false' }).fill(1, { correct: 'false', reason: 'Mine' }).fill(2, { reason: 'Half' });
    await (await bob.press('Record')).press('Replace it', 0);
    expect([(await outcome(0)).by, (await outcome(1)).by]).toEqual(['bob', 'ann']);
    await bob.press('Undo');
    expect(await outcome(0)).toMatchObject({ correct: true, by: 'ann', restoredBy: 'bob' });
    expect([bob.typed('reason', 1), bob.typed('reason', 2)]).toEqual(['Mine', 'Half']);
    expect([(await bob.press('Record')).status, (await outcome(1)).by]).toEqual([409, 'ann']);
  });

  it('takes a label alone and long Chinese reasons, refuses a longer one in place, and carries it over pages', async () => {
    const { tab, outcome } = await desk(Array(11).fill('approve'));
    const [ann, long] = [await tab('ann'), '很'.repeat(450)];
    ann.fill(0, { correct: 'true', reason: long.repeat(2) }).fill(1, { label: 'charged off' });
    await (await ann.press('Next page')).press('Previous page');
    for (let i = 2; i < 10; i++) ann.fill(i, { correct: 'true', reason: long });
    await ann.press('Record');
    expect([ann.page, ann.typed('reason', 0)]).toEqual([expect.stringContaining('too long'), long.repeat(2)]);
    expect([(await outcome(9)).reason, (await outcome(1)).label]).toEqual([long, 'charged off']);
    expect((await tab('ann', 'review?order=newest&kind=flagged')).cases).toEqual(['L-10', 'L-0']);
  });
});

it.each([true, false])('loses nothing that was typed in an outage (with an outbox: %s)', async (hasOutbox) => {
  const [primary, down] = [forwarding(open()), { is: false }];
  for (const method of ['get', 'list', 'count', 'apply', 'generation']) {
    const call = primary[method];
    if (!call) continue;
    primary[method] = (...given) =>
      down.is ? Promise.reject(new HindsightError('store_unavailable', 'db-7 is down.')) : call(...given);
  }
  const store = hasOutbox ? withFallback(primary, memoryStore()) : primary;
  const { hindsight, tab, final, outcome } = await desk(['refer', 'approve'], { store });
  const ann = (await tab('ann')).fill(0, { reasons: 'No income' }).fill(1, { correct: 'true', reason: 'Sound' });
  down.is = true;
  await ann.press('Decline', 0);
  expect([ann.status, ann.typed('reasons', 0), ann.typed('reason', 1)]).toEqual([503, 'No income', 'Sound']);
  await ann.press('Record');
  expect(ann.page).toMatch(hasOutbox ? /What you recorded on r1/ : /still here/);
  expect(ann.page).not.toContain('db-7');
  down.is = false;
  // A remote store's circuit has to close first.
  await vi.waitFor(() => hindsight.flush().then(() => final(0)), { timeout: 20_000, interval: 200 });
  if (!hasOutbox) await ann.press('Record');
  await ann.press('Decline', 0);
  expect([(await final(0)).reasons, (await outcome(1)).reason]).toEqual([['No income'], 'Sound']);
});
