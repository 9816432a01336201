import { createHindsight } from 'genkitx-hindsight';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { create } from '../databases/current.js';
import { DAY, loans } from './book.js';

const category = 'credit';
const facts = { debt: 95, account: 'overdrawn' };
const start = Date.UTC(2024, 0, 1);
const book = loans(400).map(({ facts: { debt, account }, outcome }) => ({ facts: { debt, account }, outcome }));

/** A database of 150 loans, and processes on it that share one list of events. */
async function lender() {
  const database = create();
  const changes = [];
  const open = (settings = {}, host = '') => {
    const store = database.open();
    vi.stubEnv('K_SERVICE', host);
    const hindsight = createHindsight({
      store,
      deadlineMs: 50_000,
      categories: { credit: { adverseOutcomes: ['defaulted'], ...settings } },
      onEvent: (event) => void (event.type === 'estimate_changed' && changes.push(event)),
    });
    vi.unstubAllEnvs();
    onTestFinished(() => hindsight.close());
    return hindsight;
  };
  const hindsight = open();
  let stored = 0;
  const add = (length, labelOf = (loan, _i) => loan.outcome.label) =>
    hindsight.retainMany(
      book.slice(stored, stored + length).map((loan, i) => {
        const at = new Date(start + stored++ * DAY);
        return { category, text: 'Loan', facts: loan.facts, at, outcome: { label: labelOf(loan, i), at } };
      }),
    );
  await add(150);
  const run = (on = hindsight, more = {}) => on.run({ category, request: 'Loan', facts, ...more }, async () => 'ok');
  const list = () => hindsight.estimates.list({ category });
  const sealed = async () =>
    (await database.records())
      .filter(({ type, seal }) => type === 'estimate_change' && seal)
      .sort((a, b) => (a.revision < b.revision ? -1 : 1))
      .map(({ body }) => JSON.parse(body));
  return { hindsight, open, add, run, list, changes, sealed };
}

describe('the versions of the risk estimate', () => {
  it('are never fitted by a run on a host that freezes, which uses the stored one and says when it is stale', async () => {
    const { hindsight, open, add, run, list } = await lender();
    const overdue = [{ part: 'risk', reason: expect.stringContaining('maintain is overdue') }];
    const frozen = open({}, 'credit');
    const first = await run(frozen);
    await frozen.recall({ category, request: 'Loan', facts });
    expect([first.risk, first.degraded, await list()]).toEqual([undefined, overdue, []]);

    await hindsight.maintain();
    const [{ version }] = await list();
    expect(await run(open({}, 'credit'))).toMatchObject({ risk: { version }, degraded: [] });
    await add(100);
    expect(await run(open({}, 'credit'))).toMatchObject({ risk: { version }, degraded: overdue });
    expect(await list()).toHaveLength(1);
    await hindsight.maintain();
    const versions = await list();
    expect(versions.map(({ cases }) => cases)).toEqual([250, 150]);
    const inUse = versions.find(({ active }) => active).version;
    expect(await run(frozen)).toMatchObject({ risk: { version: inUse }, degraded: [] });
  });

  it('are fitted by one of several processes, and each change is sealed and told once', async () => {
    const { hindsight, open, add, run, list, changes, sealed } = await lender();
    const all = [hindsight, open(), open()];
    const first = await Promise.all(all.map(async (each) => (await each.assess({ category, facts })).risk.version));
    expect(new Set(first).size).toBe(1);

    await add(30);
    const scans = all.map((each) => vi.spyOn(each.store, 'cases'));
    await Promise.all(all.map((each) => run(each)));
    await Promise.all(all.map((each) => each.flush()));
    expect(scans.filter((spy) => spy.mock.calls.some(([{ order }]) => order === 'oldest'))).toHaveLength(1);
    const versions = await list();
    expect(versions).toMatchObject([
      { cases: 180, active: true, pinned: false },
      { cases: 150, active: false, version: first[0] },
    ]);
    const told = [
      { cause: 'fit', version: first[0], decisions: 0 },
      { cause: 'fit', version: versions[0].version, previous: first[0] },
    ];
    expect([changes, await sealed()]).toMatchObject([told, told]);
    expect((await hindsight.audit.verify()).problems).toEqual([]);
  });

  it('keep the old one where the new one is worse on the latest cases, until better outcomes come', async () => {
    const { hindsight, add, list, changes } = await lender();
    const riskOf = async () => (await hindsight.assess({ category, facts })).risk;
    const { version } = await riskOf();
    const swapped = { repaid: 'defaulted', defaulted: 'repaid' };
    await add(200, ({ outcome: { label } }, i) => (i < 100 ? swapped[label] : label));
    expect(await riskOf()).toMatchObject({ version });
    const [loser] = await list();
    expect([loser.cases, loser.active, changes.length]).toEqual([350, false, 1]);
    const { trial } = await hindsight.estimates.card({ category, version: loser.version });
    expect(trial).toMatchObject({ against: version, passed: false, cases: 70 });

    await add(50, ({ outcome: { label } }) => swapped[label]);
    expect(await riskOf()).toMatchObject({ cases: 400 });
  });

  it('are tried only on cases that the old one has not seen', async () => {
    const { hindsight, add } = await lender();
    const cardAfter = async (more) => {
      await add(more);
      await hindsight.maintain();
      return hindsight.estimates.card({ category });
    };
    await hindsight.maintain();
    expect(await cardAfter(9)).toMatchObject({ cases: 159, trial: undefined });
    expect(await cardAfter(30)).toMatchObject({ cases: 189, trial: { cases: 15 } });
  });

  it('have the latest outcomes for assess, though an earlier fit was still under way', async () => {
    const { hindsight, add, run } = await lender();
    await hindsight.maintain();
    await add(20);
    const { store } = hindsight;
    const apply = store.apply.bind(store);
    let assessed: Promise<unknown> | undefined;
    const reached = new Promise<void>((resolve) => {
      store.apply = async (writes) => {
        if (assessed || !writes.some(({ record }) => record?.type === 'estimate')) return apply(writes);
        await add(40);
        const counted = vi.spyOn(store, 'get');
        assessed = hindsight.assess({ category, facts });
        await vi.waitFor(() => expect(counted).toHaveBeenCalled());
        resolve();
        return apply(writes);
      };
    });
    await Promise.all([run(), reached]);
    expect(await assessed).toMatchObject({ risk: { cases: 210 } });
  });

  it('count flips at the cut-off that follows from the costs', async () => {
    const { hindsight, open, add, run, changes } = await lender();
    const middling = { debt: 45, account: 'none' };
    const { version, probability: before } = (await run(hindsight, { facts: middling })).risk;
    await add(100, ({ facts: { debt }, outcome }) => (debt > 30 ? 'defaulted' : outcome.label));
    await hindsight.maintain();
    const { version: newer, probability: after } = (await hindsight.assess({ category, facts: middling })).risk;
    const pinAt = (cutOff, version) =>
      open({ costs: { acceptedBad: 1 - cutOff, declinedGood: cutOff } }).estimates.pin({ category, version, by: 'a' });
    await pinAt((before + after) / 2, version);
    await pinAt(0.999, newer);
    expect(changes.slice(-2)).toMatchObject([{ flipped: 1 }, { flipped: 0 }]);
  });

  it('stay as pinned while fitting goes on, roll back, and tell the share of decisions that flip', async () => {
    const { hindsight, open, add, run, list, changes, sealed } = await lender();
    const other = open();
    const { version, overall } = (await run(other)).risk;
    const card = await hindsight.estimates.card({ category });
    await hindsight.estimates.pin({ category, version, by: 'a.smith' });
    await add(100, ({ facts: { debt }, outcome }) => (debt > 30 ? 'defaulted' : outcome.label));
    await hindsight.maintain();
    expect(await list()).toMatchObject([
      { cases: 250, active: false, pinned: false },
      { version, active: true, pinned: true },
    ]);
    const cases = [facts, ...[10, 35, 45, 55].map((debt) => ({ debt, account: 'none' }))];
    for (const each of cases.slice(1)) expect((await run(other, { facts: each })).risk.version).toBe(version);
    const sides = () =>
      Promise.all(cases.map(async (facts) => (await other.assess({ category, facts })).risk.probability > overall));

    const before = await sides();
    await hindsight.estimates.unpin({ category });
    const flipped = (await sides()).filter((side, i) => side !== before[i]).length / 5;
    expect(flipped).toBeGreaterThan(0);
    expect(changes.at(-1)).toMatchObject({ previous: version, flipped, decisions: 5 });
    expect(await hindsight.estimates.card({ category, version })).toEqual(card);

    await hindsight.estimates.pin({ category, version, by: 'a.smith' });
    expect((await run(other)).risk.version).toBe(version);
    const told = [{ cause: 'fit' }, { cause: 'pin', by: 'a.smith' }, { cause: 'unpin' }, { cause: 'pin', version }];
    expect([changes, await sealed()]).toMatchObject([told, told]);
    for (const wrong of [{ version: 'none' }, { tenantId: 'other' }])
      await expect(hindsight.estimates.pin({ category, version, by: 'x', ...wrong })).rejects.toMatchObject({
        code: 'not_found',
      });
  });

  it('are made anew, on the record, under changed settings, but a pinned one stays and says so', async () => {
    const { hindsight, open, run, changes } = await lender();
    const { version } = (await run()).risk;
    await hindsight.estimates.pin({ category, version, by: 'a.smith' });
    const changed = open({ risk: { directions: { debt: 'up' } } });
    await changed.maintain();
    expect(await run(changed)).toMatchObject({
      risk: { version },
      degraded: [{ reason: expect.stringContaining('other settings') }],
    });
    await changed.estimates.unpin({ category });
    const next = (await run(changed)).risk.version;
    expect(next).not.toBe(version);
    await hindsight.maintain();
    expect(changes.slice(2)).toMatchObject([
      { cause: 'unpin', previous: version, version: next },
      { cause: 'fit', previous: next, version },
    ]);
  });

  it('do not include the fits for a date or a blind case', async () => {
    const { open, run, list } = await lender();
    const frozen = open({}, 'credit');
    expect((await frozen.assess({ category, facts, asOf: new Date(start + 99 * DAY) })).risk.cases).toBe(100);
    expect((await run(frozen, { caseId: 'L1', blind: true })).risk.cases).toBe(150);
    expect(await list()).toEqual([]);
  });
});
