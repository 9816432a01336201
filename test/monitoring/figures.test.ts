import { createHindsight, withFallback } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it } from 'vitest';
import { compareHoldout } from '../../src/analysis/monitoring/holdout.js';
import {
  cramersV,
  fisherTest,
  katz,
  newcombe,
  stabilityIndex,
  wilson,
} from '../../src/analysis/monitoring/statistics.js';
import { cli, using, workspace } from '../cli/set-up.js';
import { loans, seeded } from '../evidence/book.js';
import { category, learner, times } from '../learning/set-up.js';

const adverseOutcomes = ['defaulted'];

it('agrees with statsmodels on intervals, and with SciPy on association', () => {
  expect(newcombe([56, 70], [48, 80])).toMatchObject({
    low: expect.closeTo(0.052431, 5),
    high: expect.closeTo(0.333873, 5),
  });
  expect(katz([69, 150], [300, 450])).toMatchObject({
    low: expect.closeTo(0.573296, 5),
    high: expect.closeTo(0.83046, 5),
  });
  // Large counts, at which the correction for small samples vanishes.
  expect(
    cramersV([
      [3e5, 1e5, 1e5],
      [1e5, 2e5, 3e5],
    ]),
  ).toBeCloseTo(0.453382, 4);
});

// SciPy 1.17.1: twice the smaller of fisher_exact's 'less' and 'greater'.
it.each([
  [[95, 100], [9, 30], 1.41356273e-12],
  [[0, 5000], [3, 30], 3.83056106e-7],
  [[12, 14], [600, 1000], 0.0821263828],
  [[1000, 10000], [1150, 10000], 0.000667589817],
  [[5, 10], [5, 10], 1],
])('agrees with SciPy on the exact test of %j against %j', (first, second, p) => {
  expect(fisherTest(first, second) / p).toBeCloseTo(1, 6);
});

it("agrees with SciPy's entropy(p, q) + entropy(q, p) on the index, and with statsmodels on Wilson's interval", () => {
  expect(stabilityIndex([50, 30, 15, 5], [10, 20, 20, 10])).toBeCloseTo(0.656572685, 8);
  expect(wilson([12, 14])).toMatchObject({ low: expect.closeTo(0.6005862, 6), high: expect.closeTo(0.9599061, 6) });
});

it.each([
  [0, 1],
  [0.08, 1],
  [0, 5],
])('covers a true difference of %d about 95% of the time, with %i runs for each subject', (truth, each) => {
  const random = seeded(17);
  const covered = times(1000, () => {
    const subjects = times(300, (unit) => ({ heldOut: random() < 0.2, unit, luck: random() }));
    const runs = subjects.flatMap(({ heldOut, unit, luck }) =>
      times(each, () => {
        const right = (random() < 0.8 ? luck : random()) < 0.7 + (heldOut ? 0 : truth);
        return { heldOut, unit, rows: 1, cases: 1, right };
      }),
    );
    const { low, high } = compareHoldout(runs, runs).difference;
    return low <= truth && truth <= high;
  }).filter(Boolean).length;
  expect(covered).toBeGreaterThan(930);
  expect(covered).toBeLessThan(970);
});

it("measures drift, proxies and the estimate's record as a plain count of the same runs does", async () => {
  const { hindsight, history, decide, now } = learner(memoryStore(), { adverseOutcomes, monitorFacts: { sex: true } });
  const [past, fresh] = [loans(400), loans(200, 8)];
  await history(400, (i) => past[i]);
  await hindsight.assess({ category, facts: past[0].facts });
  const since = now();
  const runs = [];
  for (const { facts, outcome } of fresh) {
    facts.debt += 20;
    const decision = facts.amount > 7000 ? 'decline' : 'approve';
    const { risk, runId } = await decide(
      { facts: { ...facts, sex: facts.purpose === 'boat' ? 'f' : 'm' } },
      { decision },
    );
    runs.push({ runId, decision, p: risk.probability, bad: outcome.label === 'defaulted', label: outcome.label });
  }
  const accepted = runs.filter(({ decision }) => decision === 'approve');
  await hindsight.recordOutcomes(accepted.map(({ runId, label }) => ({ category, id: runId, label })));
  const { drift, proxies, risk } = await hindsight.monitor({ category, since });

  const sorted = past.map(({ facts }) => facts.debt).sort((a, b) => a - b);
  const psi = (binOf) =>
    [...new Set([...past, ...fresh].map(binOf))].reduce((sum, bin) => {
      const [was, is] = [past, fresh].map((book) =>
        Math.max(1e-4, book.filter((loan) => binOf(loan) === bin).length / book.length),
      );
      return sum + (is - was) * Math.log(is / was);
    }, 0);
  expect(drift[0]).toMatchObject({
    fact: 'debt',
    psi: expect.closeTo(
      psi(({ facts }) => times(9, (i) => sorted[40 * i + 39]).filter((edge) => facts.debt > edge).length),
      9,
    ),
  });
  expect(drift.find(({ fact }) => fact === 'region').psi).toBeCloseTo(
    psi(({ facts }) => facts.region),
    9,
  );
  expect(proxies).toMatchObject([{ fact: 'purpose', of: 'sex' }]);

  const pairs = accepted
    .filter(({ bad }) => bad)
    .flatMap((a) => accepted.filter(({ bad }) => !bad).map((b) => (Math.sign(a.p - b.p) + 1) / 2));
  expect(risk).toMatchObject({
    runs: 200,
    known: accepted.length,
    auc: expect.closeTo(pairs.reduce((a, b) => a + b) / pairs.length, 4),
  });
  const against = accepted.filter(({ p }) => p > risk.overruled.cutOff);
  expect(risk.overruled.accepted).toEqual({
    runs: against.length,
    modelRight: against.filter(({ bad }) => !bad).length,
    estimateRight: against.filter(({ bad }) => bad).length,
  });
  const spared = runs.filter(({ decision, p }) => decision === 'decline' && p <= risk.overruled.cutOff);
  expect(risk.overruled.declined).toMatchObject({ runs: spared.length, modelRight: 0, estimateRight: 0 });
});

it('refuses a wrong period, and a report from part of the runs', async () => {
  const primary = memoryStore();
  const hindsight = createHindsight({ store: withFallback(primary, memoryStore()) });
  await expect(hindsight.monitor({ category, since: '2025-02-01', until: '2025-01-01' })).rejects.toThrow('later than');
  primary.fault = () => Promise.reject(new Error('down'));
  await expect(hindsight.monitor({ category })).rejects.toMatchObject({ code: 'store_unavailable' });
});

it('exits with 1 past a threshold, and counts runs from before a fact was monitored', async () => {
  const { store, config, run } = workspace();
  await using(store, async (hindsight) => {
    for (let i = 0; i < 40; i++) {
      const decision = i % 4 === 0 ? 'decline' : 'approve';
      await hindsight.run(
        { category, request: 'loan', facts: { age: i % 2 ? 25 : 24 } },
        async () => decision,
        () => ({ decision, response: decision }),
      );
    }
  });
  const flags = [
    'monitor',
    '--category',
    category,
    '--config',
    config({ categories: { credit: { monitorFacts: { age: [25] } } } }),
  ];
  expect(await run(...flags, '--min-ratio', '0.4', '--max-psi', '0.1')).toMatchObject({
    code: 1,
    json: { breaches: [expect.stringMatching(/--max-psi had nothing.*because it needs 30 earlier cases/)] },
  });
  expect(await run(...flags, '--min-ratio', '0.4')).toMatchObject({ code: 0 });
  expect(await run('monitor', '--category', category, '--min-ratio', '0.4')).toMatchObject({ code: 1 });
  expect(await run(...flags, '--min-ratio', '0.8')).toMatchObject({
    code: 1,
    json: { runs: 40, breaches: [expect.stringContaining('age under 25 is 0.500')] },
  });
  expect((await cli(...flags, '--store', store)).out).toMatch(
    /40 runs: 30 approve, 10 decline \(75% of 40 accepted\).*10 of 20 accepted.*UNDER FOUR FIFTHS/s,
  );
});
