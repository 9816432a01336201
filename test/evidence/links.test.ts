import { createHindsight, withFallback } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it, vi } from 'vitest';
import { rankingMetrics } from '../../src/analysis/backtest/measures.js';
import { WORKING_SET } from '../../src/stores/working-set.js';
import { times } from '../learning/set-up.js';
import { DAY, loans, seeded } from './book.js';

const category = 'fraud';
const categories = { fraud: { adverseOutcomes: ['fraud'], links: ['customer', 'terminal'], amountFact: 'amount' } };

it.each([true, false])(
  'says in an outage that history is unknown, never that there is none (fallback: %s)',
  async (falls) => {
    const primary = memoryStore();
    const store = falls ? withFallback(primary, memoryStore()) : primary;
    const hindsight = createHindsight({ store, categories: { fraud: { ...categories.fraud, requireAudit: false } } });
    const pay = () => hindsight.run({ category, request: 'Payment', facts: { terminal: 'T1' } }, async () => 'allow');
    await pay();
    primary.fault = () => Promise.reject(new Error('down'));
    const { context, links, degraded } = await pay();
    expect(context).toContain('Linked history: unknown');
    expect(links).toBeUndefined();
    expect(degraded.map(({ part }) => part)).toContain('links');
    primary.fault = undefined;
    await hindsight.flush();
    expect((await pay()).links[0].total).toBe(falls ? 2 : 1);
  },
);

/** Payments an hour apart. Each terminal turns bad for good at some point, or never. */
async function payments(outcomeDays) {
  const [random, start] = [seeded(3), Date.UTC(2025, 0, 1)];
  const hindsight = createHindsight({ store: memoryStore(), categories });
  const notes = times(2000, (i) => {
    const [terminal, at] = [Math.floor(random() * 40), start + (i * DAY) / 24];
    const facts = { customer: `C${Math.floor(random() * 100)}`, terminal: `T${terminal}`, amount: 20 + random() * 30 };
    const label = terminal < 8 && i > terminal * 200 ? 'fraud' : 'genuine';
    return {
      category,
      text: 'Case',
      at: new Date(at),
      facts,
      outcome: { label, at: new Date(at + outcomeDays * DAY) },
    };
  });
  await hindsight.retainMany(notes);
  return async (terminal) =>
    (
      await hindsight.assess({
        category,
        facts: { customer: 'C1', terminal, amount: 30 },
        asOf: new Date(start + (84 + outcomeDays) * DAY),
      })
    ).risk;
}

it("learns from a link's history, and names it as no reason", async () => {
  const riskAt = await payments(2);
  const bad = await riskAt('T3');
  expect(bad).toMatchObject({ factors: { 0: { fact: 'terminal', value: 'T3' } } });
  expect(bad.probability).toBeGreaterThan(0.7);
  expect(bad.reasons.join()).not.toContain('terminal');
  expect((await riskAt('T30')).probability).toBeLessThan(0.05);
});

it('learns nothing from outcomes that were known only after every case had happened', async () => {
  expect((await (await payments(400))('T3')).auc).toBeLessThan(0.75);
});

it("finds a near twin, the subject's default and a pinned note far back in a scope that is too large to rank whole", async () => {
  const hindsight = createHindsight({
    store: memoryStore(),
    categories: { fraud: { adverseOutcomes: ['defaulted'], risk: false } },
  });
  const book = loans(WORKING_SET.rows + 1000).map((loan, i) => ({
    category,
    ...loan,
    id: `L${i}`,
    at: new Date(i * DAY),
  }));
  Object.assign(book[5].facts, { purpose: 'marina', amount: 777_777 });
  Object.assign(book[2000], { subjectId: 's1', outcome: { label: 'defaulted' } });
  Object.assign(book[4000], { text: 'Mind the flood plain', pinned: true });
  for (const from of [0, 10_000]) await hindsight.retainMany(book.slice(from, from + 10_000));
  const facts = { ...book[5].facts, debt: book[5].facts.debt + 1 };
  const { memories, context } = await hindsight.run(
    { category, request: 'Loan', subjectId: 's1', facts },
    async () => 'ok',
  );
  expect(memories.map(({ id }) => id)).toEqual(expect.arrayContaining(['L5', 'L2000']));
  expect(context).toContain('flood plain');
  expect(context).toContain(`of ${book.length}.`);
});

it('finds an old ring in a scope so large that it is sorted in slices, and a fraud that comes after', async () => {
  const hindsight = createHindsight({
    store: memoryStore(),
    categories: { fraud: { ...categories.fraud, risk: false } },
  });
  const notes = times(70_000, (i) => ({
    category,
    id: `P${i}`,
    text: 'Case',
    facts: { customer: `C${i}`, terminal: 'T0' },
  }));
  for (const i of [7, 40_000, 50_000]) notes[i + 1].facts = { customer: `C${i}`, terminal: 'T1' };
  for (const i of [7, 40_000]) notes[i].outcome = { label: 'fraud' };
  for (let from = 0; from < notes.length; from += 10_000) await hindsight.retainMany(notes.slice(from, from + 10_000));
  const ring = async () => (await hindsight.assess({ category, facts: { terminal: 'T1' } })).links[0].others;
  const first = [{ fact: 'customer', count: 3, adverseElsewhere: 2 }];
  expect(await Promise.all([ring(), ring()])).toEqual([first, first]);
  await hindsight.recordOutcome({ category, id: 'P50000', label: 'fraud' });
  expect(await ring()).toEqual([{ ...first[0], adverseElsewhere: 3 }]);
});

it('reckons average precision and the catch of the top 1%, with ties as one group', () => {
  const cases = times(200, (i) => ({ risk: [0.9, 0.8, 0.8, 0.7][i] ?? 0, bad: [0, 2, 3].includes(i) }));
  expect(rankingMetrics(cases).averagePrecision).toBeCloseTo((1 + 2 / 3 + 3 / 4) / 3, 12);
  expect(rankingMetrics(cases).caughtInTopPercent).toBeCloseTo(1.5 / 3, 12);
});

it('gives later runs their links though the announcement of an earlier one hangs', async () => {
  const store = memoryStore();
  let release;
  const hanging = (writes) => new Promise((resolve) => (release = () => resolve(store.apply(writes))));
  const apply = (writes) => (!release && writes[0].record?.type === 'under way' ? hanging : store.apply)(writes);
  const hindsight = createHindsight({ store: { ...store, apply }, categories });
  const pay = (customer) => hindsight.run({ category, request: 'Payment', facts: { customer } }, () => 'allow');
  const stuck = pay('C1');
  await vi.waitUntil(() => release);
  expect((await pay('C2')).links).toMatchObject([{ value: 'C2', total: 0 }]);
  release();
  await stuck;
  await hindsight.close();
});
