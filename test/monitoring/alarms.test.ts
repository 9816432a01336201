import { expect, it } from 'vitest';
import { seeded } from '../../bench/data.js';
import { alarmRate, book, LENDER } from '../../bench/monitor-alarms.js';
import { sampledRuns } from '../../src/analysis/monitoring/counts.js';
import { measureDrift } from '../../src/analysis/monitoring/drift.js';
import { measureFairness } from '../../src/analysis/monitoring/fairness.js';
import { watchRisk } from '../../src/analysis/monitoring/risk-watch.js';

const withFacts = (from, make) => book(seeded(3), 100, from).map((row, i) => ({ ...row, facts: make(i, row.at) }));
const driftBetween = (was, is) => measureDrift(withFacts(4, was), withFacts(32, is), LENDER);

it.each([
  [30, 30],
  [200, 60],
  [100, 150],
])('alarms in at most 1 in 20 calm reports, of %i earlier and %i recent cases', (...sides) => {
  expect(alarmRate({}, sides, 150)).toBeLessThanOrEqual(0.05);
});

it.each([
  [{ verified: 0.3 }, 30],
  [{ incomeShift: 1 }, 100],
  [{ womenAccepted: 0.4 }, 300],
  [{ riskFactor: 2 }, 200],
])('finds %j nine times in ten, in %i cases', (change, recent) => {
  expect(alarmRate(change, [200, recent], 30)).toBeGreaterThanOrEqual(0.9);
});

it('measures a fall from a common value as it does its mirror image', () => {
  const { facts } = driftBetween(
    (i) => ({ verified: Number(i % 20 > 0), unverified: Number(i % 20 === 0), plan: 2 }),
    (i) => ({ verified: Number(i % 10 < 3), unverified: Number(i % 10 >= 3), plan: 1 }),
  );
  const fall = { psi: expect.closeTo(2.465, 3), alarm: true };
  expect(facts).toMatchObject([{ fact: 'plan', alarm: true }, fall, fall]);
  expect(facts.find(({ fact }) => fact === 'verified').values).toEqual([
    { value: '0', before: 0.05, after: 0.7 },
    { value: '1', before: 0.95, after: 0.3 },
  ]);
});

it('names the dates and running numbers that it leaves out, and keeps facts that only sound like them', () => {
  const make = (late) => (i, at) => ({
    ref: at / 1000 + (i % 2 ? -30_000 : 0),
    opened: new Date(at).toISOString().slice(0, 7),
    month: late ? 'February' : 'January',
    batch_id: `b${Math.floor(at / 6e8)}`,
    vehicle_year: 2000 + (i % 5) + 10 * late,
    delays_last_year: late,
  });
  const { facts, unmeasured } = driftBetween(make(0), make(1));
  expect(unmeasured.map(({ fact }) => fact)).toEqual(['ref', 'opened', 'month', 'batch_id']);
  expect(facts.map(({ alarm }) => alarm)).toEqual([true, true]);
});

it('says since when, and finds a late change that the whole period dilutes', () => {
  const random = seeded(9);
  const calm = [32, 60, 88, 116, 144, 172, 200, 228].flatMap((from) => book(random, 200, from));
  const runs = [...calm, ...book(random, 100, 273, { verified: 0.1 })];
  const [first, second] = measureDrift(book(random, 500, 4), runs, LENDER).facts;
  expect(first).toMatchObject({ fact: 'verified', alarm: true, since: '1970-10-01T00:00:00.000Z', cases: 1700 });
  expect(first.psi).toBeLessThan(0.25);
  expect(first.periods.filter(({ alarm }) => alarm)).toMatchObject([{ from: first.since, cases: 100 }]);
  expect(second.alarm).toBe(false);
});

it('compares groups with one that is large enough to tell', () => {
  const rows = book(seeded(1), 1014, 4).map((row, i) => ({
    ...row,
    groups: { age: i < 14 ? 'old' : 'young' },
    decision: (i < 14 ? i < 12 : i % 2) ? 'approve' : 'decline',
  }));
  const runs = sampledRuns(rows, LENDER, 0);
  expect(measureFairness({ ...LENDER, monitorFacts: { age: true } }, runs, runs, 'month').groups).toMatchObject([
    { value: 'old', ratio: expect.closeTo(12 / 7), periods: [{ accepted: 12, runs: 14 }] },
    { value: 'young', reference: true, underFourFifths: false },
  ]);
});

it("gives the estimate's quality by period, and none for a period without outcomes", () => {
  const random = seeded(4);
  const open = book(random, 50, 59).map((row) => ({ ...row, outcomes: [] }));
  const rows = [...book(random, 400, 0), ...book(random, 400, 31, { riskFactor: 2 }), ...open];
  const [good, bad, last] = watchRisk(sampledRuns(rows, LENDER, 0), undefined, LENDER, 'month').periods;
  expect(good.observed).toBeCloseTo(good.predicted, 1);
  expect(bad.observed).toBeGreaterThan(1.7 * bad.predicted);
  expect(last).toEqual({ from: '1970-03-01T00:00:00.000Z', runs: 50, known: 0 });
});
