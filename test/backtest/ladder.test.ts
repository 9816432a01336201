import { backtest, describeBacktest } from 'genkitx-hindsight';
import { expect, test } from 'vitest';

/** Debt of 0 to 3 is nearly always repaid, 4 and 5 are a toss-up, and more is nearly always lost. */
const rows = Array.from({ length: 260 }, (_, i) => {
  const debt = i % 10;
  const isBad = debt === 4 || debt === 5 ? i % 30 < 10 : debt > 5 !== (i % 47 === 0);
  const facts = { debt, amount: i % 7 === 0 ? 900 : 100, bankrupt: i % 13 === 0 };
  return { line: i + 2, case: { id: `L${i}`, facts, outcome: isBad ? 'bad' : 'good' } };
});
const costs = { acceptedBad: 3, declinedGood: 1 };
const rules = [
  { id: 'bankrupt', when: ({ facts }) => facts.bankrupt, decision: 'decline', reason: 'A bankruptcy' },
  {
    id: 'large',
    after: true,
    when: ({ facts, answer }) => answer.decision === 'approve' && facts.amount > 500,
    decision: 'refer',
    reason: 'Over the limit',
  },
];
const approve = async () => ({ decision: 'approve' });

async function replay(settings) {
  let calls = 0;
  const report = await backtest({
    rows,
    lag: 0,
    revealDeclined: true,
    settings: { adverseOutcomes: ['bad'], allowFacts: ['debt'], costs, rules, ...settings },
    async decide(_, { facts }) {
      calls++;
      return { decision: facts.debt > 4 ? 'decline' : 'approve' };
    },
  });
  return { report, calls, own: report.cutOffs.find(({ cutOff }) => cutOff === 0.25) };
}

test('a replay climbs the ladder, and the table of cut-offs foretells what triage does', async () => {
  const [on, off] = [await replay({ triage: true }), await replay({})];
  const { withMemory, withoutMemory, method, cutOffs, skipped } = on.report;
  expect(skipped).toEqual([]);
  expect(method.costs).toEqual(costs);
  expect(withoutMemory).toMatchObject({ modelCalls: 240, decidedBy: { estimate: 0 } });
  expect(withMemory.decidedBy.estimate).toBeGreaterThan(40);
  expect(withMemory.decidedBy.rule).toBeGreaterThan(20);
  expect(on.calls).toBe(withMemory.modelCalls + withoutMemory.modelCalls);
  for (const { own } of [on, off]) {
    expect(own).toMatchObject({ modelCalls: withMemory.modelCalls, accepted: withMemory.accepted, unasked: 0 });
    expect(own.cost).toBeCloseTo(withMemory.cost);
  }
  expect(cutOffs[0].unasked).toBeGreaterThan(0);
  expect(off.report.cutOffs.filter(({ unasked }) => unasked > 0)).toEqual([]);
  expect(cutOffs.at(-1).estimateAlone.accepted).toBeGreaterThan(cutOffs[0].estimateAlone.accepted);
  expect(describeBacktest(on.report).join('\n')).toMatch(/by the estimate +0 +\d+[\s\S]*cut-off +cost +accepted/);
}, 120_000);

test("each error is priced by its case's facts, unless the call gives prices", async () => {
  const priced = ({ amount, debt }) => ({ acceptedBad: debt === 9 ? Number.NaN : amount, declinedGood: 1 });
  const settings = { adverseOutcomes: ['bad'], costs: priced };
  const options = { rows: rows.slice(5, 10), lag: 0, decide: approve, settings };
  const report = await backtest(options);
  expect(report.withMemory.cost).toBe((100 + 100 + 900 + 100) / 4);
  expect(report.method.costs).toBeUndefined();
  expect(report.skipped).toEqual([{ line: 11, reason: expect.stringContaining('settings.costs') }]);
  expect((await backtest({ ...options, costs })).withMemory.cost).toBe(3);
});

test.each([
  [{ debt: 1, outcome: 'bad' }],
  [{ facts: { debt: 1 }, outcome: 'bad' }],
  [{ line: 2, case: { outcome: 'bad' } }],
  [{ line: 2, case: { facts: {}, outcome: 1 } }],
  [null],
  ['1,bad'],
])('the row %j is refused with the right shape', async (row) => {
  const replaying = backtest({ rows: [row], lag: 0, decide: approve, settings: { adverseOutcomes: ['bad'] } });
  await expect(replaying).rejects.toMatchObject({
    code: 'invalid_argument',
    message: expect.stringMatching(/rows\[0\].*\{ line, case/),
  });
});
