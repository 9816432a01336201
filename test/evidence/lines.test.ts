import { backtest, createHindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it } from 'vitest';
import { category, learner, times } from '../learning/set-up.js';
import { loans, seeded } from './book.js';

const facts = { debt: 10, account: 'none', amount: 5000, purpose: 'car' };
const linesOf = ({ context }) => context.split('\n').filter((line) => /^\d\. /.test(line));

it('says how a precedent differs, and nothing that is filler', async () => {
  const { history, peek } = learner(memoryStore());
  const { purpose: _, ...past } = { ...facts, amount: 6000, account: ' None' };
  await history(1, () => ({ text: 'Case', decision: undefined, facts: past, outcome: { label: 'repaid' } }));
  expect(linesOf(await peek({ facts }))).toEqual(['1. differs: "amount=6000; purpose=unknown" | outcome: "repaid"']);
});

it('leaves out a request and a response that only repeat the fields, and keeps those that say more', async () => {
  const { decide, peek } = learner(memoryStore());
  const asking = (each, more = '') => ({ facts: each, request: `Decide this loan: ${JSON.stringify(each)}${more}` });
  await decide(asking({ ...facts, debt: 11 }), {
    response: '{"decision":"approve","confidence":0.9}',
    confidenceScore: 0.9,
  });
  await decide(asking({ ...facts, debt: 40 }, ' Not employed.'), { response: 'Approved, with a guarantor.' });
  const [plain, telling] = linesOf(await peek(asking(facts)));
  expect(plain).toMatch(/a model said \| differs: "debt=11" \| decision: "approve" \| confidence: 0.90$/);
  expect(telling).toMatch(/Not employed.*guarantor/);
});

it('cuts the least telling of many facts first, and never within a name', async () => {
  const random = seeded(5);
  const wide = (late) => ({
    ...Object.fromEntries(times(45, (i) => [`measurement_${i}`, Math.round(random() * 100)])),
    zz_late_payments: late,
  });
  const { history, peek } = learner(memoryStore(), {
    adverseOutcomes: ['defaulted'],
    allowFacts: ['zz_late_payments'],
    contextTokens: 600,
  });
  await history(200, (i) => ({
    facts: wide(i % 2 ? 5 + (i % 3) : i % 3),
    outcome: { label: i % 2 ? 'defaulted' : 'repaid' },
  }));
  const lines = linesOf(await peek({ facts: wide(3) }));
  expect(lines).toHaveLength(4);
  for (const line of lines) expect(line).toMatch(/differs: "(?:\w+=\d+(?:; |(?=")))+" and \d+ more/);
  for (const line of lines) expect(line).toContain('zz_late_payments=');
});

it('leads with the estimate, names three differences, and counts the others', async () => {
  const { history, peek } = learner(memoryStore(), { adverseOutcomes: ['defaulted'] });
  const book = loans(150);
  const extra = (i) => ({ a: i, b: i, c: i, d: i, loaded: `2025-01-01T10:${10 + (i % 40)}:00Z` });
  await history(150, (i) => ({ ...book[i], facts: { ...book[i].facts, ...extra(1 + (i % 7)) } }));
  const run = await peek({ facts: { ...facts, region: 'north', ...extra(0) } });
  expect(run.context).toMatch(/^<hindsight>\nRisk estimate.*Base rate.*Past cases/s);
  expect(linesOf(run)).toHaveLength(4);
  for (const line of linesOf(run)) expect(line).toMatch(/differs: "[^;]+; [^;]+; [^;]+" and [2-7] more/);
  expect(linesOf(run).join()).not.toContain('loaded');
});

it('never calls a case the same when only its time stamp differs', async () => {
  const { history, peek } = learner(memoryStore(), { adverseOutcomes: ['defaulted'] });
  await history(1, () => ({ facts: { ...facts, sent: '2025-01-01T10:00:00Z' } }));
  const [line] = linesOf(await peek({ facts: { ...facts, sent: '2025-01-02T11:00:00Z' } }));
  expect(line).toContain('differs in its times');
});

it("leaves out a model's guess on another case once there is a resolved one, but not its answer on this", async () => {
  const { decide, history, peek } = learner(memoryStore(), { adverseOutcomes: ['defaulted'] });
  await decide({ facts: { ...facts, account: 'overdrawn', purpose: 'boat' } });
  await decide({ facts });
  expect(linesOf(await peek({ facts })).join()).toContain('boat');
  await history(1, () => ({ facts: { ...facts, debt: 20 }, outcome: { label: 'repaid' } }));
  expect(linesOf(await peek({ facts }))).toEqual([
    expect.stringContaining('a model said | same facts'),
    expect.stringContaining('repaid'),
  ]);
});

it('gives times where cases are minutes apart, and only a date otherwise', async () => {
  const { history, peek } = learner(memoryStore());
  const dates = ['2025-02-01T10:00:00Z', '2025-02-01T10:04:00Z', '2025-01-01T10:00:00Z'];
  await history(3, (i) => ({ at: dates[i], facts: { ...facts, debt: 11 + i } }));
  const shown = linesOf(await peek({ facts })).map((line) => line.slice(3, line.indexOf(' |')));
  expect(shown.sort()).toEqual(['2025-01-01', '2025-02-01 10:00', '2025-02-01 10:04']);
});

it.each([200, 300, 1000])('keeps every section together within a budget of %i tokens', async (contextTokens) => {
  const { hindsight, history, peek } = learner(memoryStore(), { contextTokens, adverseOutcomes: ['defaulted'] });
  const [long, book] = ['word '.repeat(90), loans(200)];
  await history(200, (i) => ({ ...book[i], text: long, subjectId: `s${i % 20}` }));
  await history(5, () => ({ text: long, pinned: true }));
  await hindsight.lessons.add({ category, text: long });
  const { context } = await peek({ facts: book[0].facts, subjectId: 's1' });
  expect(context).toMatch(/^1\. /m);
  expect(context.length).toBeLessThanOrEqual(contextTokens * 4);
});

it('gives a backtest the very contexts that live runs get', async () => {
  const settings = { adverseOutcomes: ['defaulted'], judgeByOutcome: true };
  const day = (i) => new Date(Date.UTC(2025, 0, 1 + i));
  const book = loans(90).map((loan, i) => ({
    ...loan,
    id: `L${i}`,
    at: day(i).toISOString(),
    subjectId: `s${i % 30}`,
  }));
  const rows = book.map(({ id, at, facts, subjectId, outcome }, line) => ({
    line,
    case: { id, at, facts: { ...facts, applicant_id: subjectId }, outcome: outcome.label },
  }));
  const replayed = [];
  await backtest({
    rows,
    settings,
    lag: 5,
    decide: async (context) => replayed.push(context) && { decision: 'approve' },
  });

  let now = day(0);
  const live = createHindsight({ store: memoryStore(), now: () => now, categories: { credit: settings } });
  for (const [i, { id, facts, subjectId }] of book.entries()) {
    now = day(i);
    if (i > 5)
      await live.recordOutcome({ category, caseId: `L${i - 6}`, label: book[i - 6].outcome.label, at: day(i - 1) });
    await live.assess({ category, facts });
    const run = { category, request: 'Case', caseId: id, facts, subjectId };
    const { context } = await live.run(
      run,
      async () => 'approve',
      (decision) => ({ decision, response: decision }),
    );
    expect(replayed[i * 2 + 1]).toBe(context);
  }
  expect(replayed.at(-1)).toContain("subject's earlier cases");
});

it.each([
  [{ judgeByOutcome: true }, 'adverseOutcomes'],
  [{ matures: { afterDays: 30 } }, 'matures.as'],
  [{ matures: { days: 30, as: 'repaid' } }, 'days'],
])('refuses the settings %j by name', (credit, name) => {
  expect(() => createHindsight({ store: memoryStore(), categories: { credit } })).toThrow(name);
});
