import { createHindsight } from 'genkitx-hindsight';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ExampleReader } from '../../src/evidence/risk/examples.js';
import { runtimeBehind } from '../../src/instance/instance.js';
import { create } from '../databases/current.js';
import { times } from '../learning/set-up.js';
import { DAY } from './book.js';

const category = 'fraud';
const fraud = { adverseOutcomes: ['fraud'], links: ['customer', 'device'], amountFact: 'amount' };
const now = Date.UTC(2025, 5, 1);
const ago = (days) => new Date(now - days * DAY);

function team() {
  const database = create();
  const start = (settings = fraud) => {
    const hindsight = createHindsight({
      store: database.open(),
      now: () => new Date(now),
      deadlineMs: 50_000,
      categories: { fraud: settings },
    });
    onTestFinished(() => hindsight.close());
    const linkOf = async (facts, more = {}) => (await hindsight.assess({ category, facts, ...more })).links[0];
    const pay = (facts, more = {}, during = async () => 'allow') =>
      hindsight.run({ category, request: 'Payment', facts, ...more }, during);
    const past = (...notes) => hindsight.retainMany(notes.map((note) => ({ category, text: 'Case', ...note })));
    return { ...hindsight, linkOf, pay, past };
  };
  return { start };
}

describe('a link', () => {
  it('counts cases that were stored before it was declared, by window, as of any time', async () => {
    const { start } = team();
    const days = [0.01, 0.5, 3, 20, 45];
    const outcomes = [undefined, undefined, { label: 'fraud', at: ago(1) }, { label: 'genuine', at: ago(10) }];
    await start({}).past(
      ...days.map((each, i) => ({
        at: ago(each),
        facts: { Device: 'D1', amount: [10, 20, 999, 30, 40][i] },
        outcome: outcomes[i],
      })),
    );
    const { linkOf, pay } = start();
    const link = {
      fact: 'device',
      value: 'd1',
      cases: { hour: 1, day: 2, week: 3, month: 4 },
      total: 5,
      usualAmount: 25,
      known: 2,
      adverse: 1,
      lastAdverseAt: ago(3).toISOString(),
      others: [],
    };
    expect(await linkOf({ device: 'd1' })).toEqual(link);
    expect(await linkOf({ device: 'D1' }, { asOf: ago(2) })).toMatchObject({
      cases: { day: 1, month: 2 },
      total: 3,
      known: 1,
      adverse: 0,
    });
    expect(await linkOf({ device: 'D1' }, { tenantId: 'other' })).toMatchObject({ total: 0 });
    const { links, context } = await pay({ device: 'd1', customer: 'new' });
    expect(links[1]).toEqual(link);
    expect(context).toContain('- "customer=new": new, with no earlier case.');
    expect(context).toContain(
      '5 earlier; 1 in the last hour, 2 in a day, 3 in a week, 4 in 30 days; usual amount 25; 1 of 2 known outcomes bad',
    );
  });

  it("counts a burst in flight, another process's runs, and a retry or a second run of a case once", async () => {
    const { start } = team();
    const [here, there] = [start(), start()];
    const burst = await Promise.all(times(12, (i) => here.pay({ device: 'D1' }, { runId: `r${i}`, caseId: `c${i}` })));
    expect(burst.map(({ links }) => links[0].cases.hour)).toEqual(times(12, (i) => i));
    expect((await there.pay({ device: 'D1' }, { runId: 'r0' })).links[0].cases.hour).toBe(11);
    expect((await there.pay({ device: 'D1' }, { caseId: 'c1' })).links[0].cases.hour).toBe(11);
    expect((await here.pay({ device: 'D1' }, { caseId: 'c2' }, () => here.linkOf({ device: 'D1' }))).result.total).toBe(
      12,
    );
    await here.pay({ device: 'D1' }, { readOnly: true });
    expect((await here.linkOf({ device: 'D1' })).cases.hour).toBe(12);
  });

  it('teaches a fit what each run saw, where outcomes were backdated', async () => {
    let time = now;
    const hindsight = createHindsight({ store: create().open(), now: () => new Date(time), categories: { fraud } });
    onTestFinished(() => hindsight.close());
    const payTwice = async (customer, label) => {
      const runs = [];
      for (const caseId of [`${customer}1`, `${customer}2`]) {
        time += 60_000;
        runs.push({ caseId, at: new Date(time) });
        await hindsight.run({ category, caseId, request: 'Payment', facts: { customer } }, async () => 'allow');
      }
      for (const each of runs) await hindsight.recordOutcome({ category, label, ...each });
    };
    await payTwice('a', 'fraud');
    await payTwice('b', 'genuine');
    const outcome = { label: 'genuine' };
    await hindsight.retainMany(times(300, (amount) => ({ category, text: 'Case', facts: { amount }, outcome })));
    for (const customer of ['c', 'd']) await payTwice(customer, 'fraud');

    const runtime = runtimeBehind(hindsight);
    const { examples } = await new ExampleReader(runtime, { tenantId: 'default', category }).read();
    const figures = ({ inputs }) => [...inputs].filter(([key]) => key !== 'customer');
    expect(figures(examples[1])).not.toEqual(figures(examples[0]));
    expect(figures(examples[1])).toEqual(figures(examples[3]));
  });

  it('shows a ring, and loses it with an erasure', async () => {
    const { past, linkOf, pay, forget } = team().start();
    await past(
      ...['A', 'B', 'C', 'C'].map((customer) => ({ subjectId: customer, facts: { customer, device: 'shared' } })),
      ...['A', 'B', 'Z'].map((customer) => ({
        subjectId: customer,
        facts: { customer, device: customer },
        outcome: { label: 'fraud' },
      })),
      { facts: { customer: 'C', device: 'shared' }, outcome: { label: 'fraud' } },
    );
    const { context } = await pay({ device: 'shared' }, { readOnly: true });
    expect(context).toContain('it has had 3 different "customer" (2 with a bad outcome elsewhere)');
    await forget({ subjectId: 'A' });
    expect(await linkOf({ device: 'shared' })).toMatchObject({
      total: 4,
      others: [{ fact: 'customer', count: 2, adverseElsewhere: 1 }],
    });
  });

  it("leaves out other users' private cases, stored or in flight", async () => {
    const { pay, linkOf } = team().start();
    const totals = async () =>
      Promise.all([undefined, 'u1', 'u2'].map(async (userId) => (await linkOf({ device: 'D1' }, { userId })).total));
    expect((await pay({ device: 'D1' }, { userId: 'u1' }, totals)).result).toEqual([0, 1, 0]);
    expect(await totals()).toEqual([0, 1, 0]);
  });

  it('works on a redacted card number however it is spaced, and on a number given as text', async () => {
    const { pay, linkOf, audit } = team().start({ links: ['card', 'customer'] });
    await pay({ card: '4111 1111 1111 1111', customer: 4316 });
    const { links, runId } = await pay({ card: '4111-1111-1111-1111', customer: '4316' });
    expect(links.map(({ total }) => total)).toEqual([1, 1]);
    const explanation = await audit.explain({ runId });
    expect(explanation.learned.links).toEqual(links);
    expect(JSON.stringify(explanation)).not.toMatch(/4111.1111/);
    expect(await linkOf({ card: '5555 5555 5555 4444' })).toMatchObject({ total: 0 });
  });
});
