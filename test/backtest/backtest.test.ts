import { backtest, HindsightError } from 'genkitx-hindsight';
import { expect, test } from 'vitest';

const rowsOf = (cases) => cases.map((each, i) => ({ line: i + 2, case: { facts: { kind: 'car', n: i }, ...each } }));
const approve = async () => ({ decision: 'approve' });
const settings = { adverseOutcomes: ['bad'] };
const day = (n) => new Date(Date.UTC(2024, 0, n)).toISOString();

/** Each case's outcome is a word of its own, which is looked for in all that `decide` is given. */
async function outcomesSeen(cases, options, decision = 'approve') {
  const seen = {};
  await backtest({
    rows: rowsOf(cases.map((each) => ({ ...each, outcome: `end_${each.id}` }))),
    settings: { adverseOutcomes: ['end_a'], goodOutcomes: [...'bcdefgh'].map((id) => `end_${id}`) },
    ...options,
    async decide(context, run) {
      const found = JSON.stringify([context, run]).match(/(?<=end_)\w/g) ?? [];
      seen[run.id] = [...new Set([...(seen[run.id] ?? ''), ...found])].sort().join('');
      return { decision };
    },
  });
  return Object.entries(seen).map((entry) => entry.join(':'));
}
const undated = [...'abcd'].map((id) => ({ id }));

test('no outcome reaches its own or an earlier case, and each arrives just after the lag', async () => {
  expect(await outcomesSeen(undated, { lag: 0 })).toEqual(['a:', 'b:a', 'c:ab', 'd:abc']);
  expect(await outcomesSeen(undated, { lag: 2 })).toEqual(['a:', 'b:', 'c:', 'd:a']);
});

test('dated cases are replayed in time order, and those of one moment learn nothing from each other', async () => {
  const cases = Object.entries({ d: 20, a: 1, b: 1, c: 5 }).map(([id, n]) => ({ id, at: day(n) }));
  expect(await outcomesSeen(cases, { lag: 0 })).toEqual(['a:', 'b:', 'c:ab', 'd:abc']);
  expect(await outcomesSeen(cases, { lag: 16 })).toEqual(['a:', 'b:', 'c:', 'd:ab']);
});

test('a column of dates reveals each outcome on its day, and is no fact', async () => {
  const cases = [...'abc'].map((id, i) => ({
    id,
    at: day(1 + 2 * i),
    facts: { kind: 'car', closed: day([30, 4, 9][i]), outcome_note: 'end_z' },
  }));
  expect(await outcomesSeen(cases, { outcomeDate: 'Closed' })).toEqual(['a:', 'b:', 'c:b']);
});

test('outcome_at needs no option, and a case with no news is scored once it has matured', async () => {
  const report = await backtest({
    rows: rowsOf([
      { at: day(1), outcome: 'bad', facts: { outcome_at: day(3) } },
      { at: day(2) },
      { at: new Date().toISOString() },
    ]),
    settings: { ...settings, matures: { afterDays: 14, as: 'good' } },
    decide: approve,
  });
  expect(report).toMatchObject({ method: { outcomeDate: 'outcome_at' }, replayed: 3, scored: 2, bad: 1 });
});

test('a second row of a case cannot learn its own outcome from the first', async () => {
  expect(await outcomesSeen([{ id: 'a' }, { id: 'b' }, { id: 'a' }], { lag: 0 })).toEqual(['a:', 'b:a']);
});

test('a declined case reveals its outcome only when asked to', async () => {
  expect((await outcomesSeen(undated, { lag: 0 }, 'decline')).at(-1)).toBe('d:');
  expect((await outcomesSeen(undated, { lag: 0, revealDeclined: true }, 'decline')).at(-1)).toBe('d:abc');
});

test.each([
  [{}, '--lag N'],
  [{ lag: -1 }, '--lag'],
  [{ lag: 0, settings: { adverseOutcomes: ['lost'] } }, '--adverse'],
])('%j is refused with the flag to use', async (options, flag) => {
  const rows = rowsOf([{ outcome: 'bad' }]);
  await expect(backtest({ rows, decide: approve, settings, ...options })).rejects.toThrow(flag);
});

test('the figures match those worked by hand, and a failed case counts in neither arm', async () => {
  const answers = [
    { decision: 'approve', risk: 1, confidenceScore: 0.9 },
    { decision: 'approve', risk: 2, confidenceScore: 0.9 },
    { decision: 'review', risk: 2, confidenceScore: 0.1 },
    { decision: 'decline', risk: 3, confidenceScore: 0.6 },
  ];
  const report = await backtest({
    rows: rowsOf(['good', 'bad', 'good', 'bad', 'bad'].map((outcome) => ({ outcome }))),
    decide: async (_, { facts }) => answers[facts.n],
    settings,
    lag: 0,
    costs: { acceptedBad: 5 },
  });
  expect(report.withoutMemory).toMatchObject({ accuracy: 0.5, auc: 3.5 / 4, cost: 6 / 4, undecided: 1 });
  expect(report.withoutMemory.calibrationError).toBeCloseTo((0.8 + 0.4) / 3);
  expect(report.change.accuracy).toEqual({ by: 0 });
  expect(report.skipped.map(({ line }) => line)).toEqual([6]);
});

test('a real gain is told apart from flips that cancel out', async () => {
  const rows = rowsOf(Array.from({ length: 40 }, (_, i) => ({ outcome: i % 2 ? 'bad' : 'good' })));
  const declining = (rule) =>
    backtest({
      rows,
      settings,
      lag: 0,
      decide: async (context, { facts }) => ({ decision: context && rule(facts.n) ? 'decline' : 'approve' }),
    });
  const gain = await declining((n) => n % 2);
  expect(gain.change.accuracy.interval[0]).toBeGreaterThan(0);
  expect(gain.flipped.p * 2 ** 19).toBeCloseTo(1);
  const noise = await declining((n) => n > 30);
  expect(noise.flipped).toMatchObject({ count: 9, better: 5, worse: 4 });
  const cost = { recorded: noise.withoutMemory.cost, candidate: noise.withMemory.cost };
  expect(noise).toMatchObject({ cases: noise.replayed, changed: 9, unknown: 0, cost });
  expect(noise.change.accuracy.interval[0]).toBeLessThan(0);
});

test('what was decided, whether that was right, and for whom, are no facts', async () => {
  const facts = { kind: 'car', decision: 'end_x', correct: 'end_y', customer_id: 'end_z' };
  expect(await outcomesSeen([{ id: 'a', facts }], { lag: 0 })).toEqual(['a:']);
});

test('says why when every row is refused', async () => {
  const rows = [{ line: 2, error: new HindsightError('invalid_row', 'Line 2: at "soon" is not a date.') }];
  await expect(backtest({ rows, settings, decide: approve })).rejects.toThrow(
    'Every row was refused. Line 2: at "soon"',
  );
});

test('refuses an undeclared label, scores no open one, and skips an undeclared decision', async () => {
  const rows = rowsOf(['bad', 'good', 'Current', 'good'].map((outcome) => ({ outcome })));
  await expect(backtest({ rows, settings, lag: 0, decide: approve })).rejects.toThrow(/mean: Current\. .*--open/);
  const report = await backtest({
    rows,
    settings: { ...settings, openOutcomes: ['current'] },
    lag: 0,
    decide: async (_, { facts }) => ({ decision: facts.n === 3 ? 'not approved' : 'approve' }),
  });
  expect(report.costOfAlways).toEqual({ accepting: 0.5, declining: 0.5 });
  expect(report.skipped).toEqual([{ line: 5, reason: expect.stringMatching(/"not approved".*adverseDecisions/) }]);
});
