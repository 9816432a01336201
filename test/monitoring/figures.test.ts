import { createHindsight, withFallback } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it } from 'vitest';
import { holdoutOf } from '../../src/analysis/monitoring/holdout.js';
import { associationOf, differenceOf, ratioOf } from '../../src/analysis/monitoring/statistics.js';
import { cli, using, workspace } from '../cli/set-up.js';
import { loans, seeded } from '../evidence/book.js';
import { category, learner, times } from '../learning/set-up.js';

const adverseOutcomes = ['defaulted'];

it('agrees with statsmodels on intervals, and with SciPy on association', () => {
  expect(differenceOf([56, 70], [48, 80])).toMatchObject({
    low: expect.closeTo(0.052431, 5),
    high: expect.closeTo(0.333873, 5),
  });
  expect(ratioOf([69, 150], [300, 450])).toMatchObject({
    low: expect.closeTo(0.573296, 5),
    high: expect.closeTo(0.83046, 5),
  });
  // Large counts, at which the correction for small samples vanishes.
  expect(
    associationOf([
      [3e5, 1e5, 1e5],
      [1e5, 2e5, 3e5],
    ]),
  ).toBeCloseTo(0.453382, 4);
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
    const { low, high } = holdoutOf(runs, runs).difference;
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
  expect(drift[0]).toEqual({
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
    code: 0,
    err: expect.stringContaining('--max-psi had nothing'),
  });
  expect(await run(...flags, '--min-ratio', '0.8')).toMatchObject({
    code: 1,
    json: { runs: 40, breaches: [expect.stringContaining('age under 25 is 0.500')] },
  });
  expect((await cli(...flags, '--store', store)).out).toMatch(
    /40 runs: 30 approve, 10 decline \(75% accepted\).*10 of 20 accepted.*UNDER FOUR FIFTHS/s,
  );
});
