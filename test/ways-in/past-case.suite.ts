import { backtest, createHindsight, createRouter } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { describe, expect, it, vi } from 'vitest';
import { decidingAgain } from '../../src/core/horizon.js';
import { ASSESSMENTS, category, desk, LOOK_UPS, NOTES, RUNS } from './ways.js';

/** A server answers in a context of its own, as another process would. */
const inProcess = (ways) => Object.entries(ways).filter(([name]) => !/^(HTTP|MCP)/.test(name));
const SETTINGS = {
  adverseOutcomes: ['defaulted', 'absconded'],
  goodOutcomes: ['repaid'],
  acceptDecisions: ['approve', 'waved_through'],
  links: ['broker'],
};
/** The case's label and reason, its recorded decision, a person's, and what came later. */
const SECRET = /absconded|Zanzibar|waved_through|Quillfeather|Latecomer/i;
const CASE = { request: 'Car loan for a nurse', facts: { broker: 'brightside', income: 30 }, subjectId: 'ann' };
const APPROVE = { decision: 'approve' };
const THEN = '2024-05-31T23:59:59.999Z';
const PAST = { category, caseId: 'c', runId: 'r', asOf: THEN };

/** One earlier case, the case itself with all that followed it, and a later one. */
async function history() {
  const at = await desk(SETTINGS);
  const { hindsight } = at;
  const { facts, subjectId } = CASE;
  const text = 'Car loan for a nurse from Tromsø';
  const outcome = { label: 'repaid', at: '2024-02-01' };
  await hindsight.retain({ category, text, facts, subjectId, caseId: 'b', at: '2024-01-01', ...APPROVE, outcome });
  const own = { category, ...CASE, caseId: 'c', runId: 'r', at: '2024-06-01' };
  await hindsight.run(own, async () => ({ decision: 'waved_through' }));
  await hindsight.recordOutcome({ category, id: 'r', label: 'absconded', correct: false, reason: 'Left for Zanzibar' });
  for (const caseId of ['b', 'c'])
    await hindsight.override({ category, caseId, decision: 'decline', reasons: ['Quillfeather'], by: 'kim' });
  await hindsight.retain({ category, text: 'Car loan for a nurse, Latecomer', facts, pinned: true });
  await hindsight.lessons.add({ category, text: 'Latecomer lesson', pinned: true });
  return at;
}

const everything = (hindsight, given = {}) =>
  hindsight.run({ category, ...CASE, ...given }, async (context, run) => ({ ...APPROVE, context, run }));

const READS = {
  ...Object.fromEntries(inProcess(RUNS).map(([name, run]) => [name, (at) => run(at, CASE, APPROVE)])),
  ...Object.fromEntries(inProcess(LOOK_UPS).map(([name, lookUp]) => [name, (at) => lookUp(at, CASE)])),
  'a run under its old ids': ({ hindsight }) => everything(hindsight, { caseId: 'c', runId: 'r' }),
  'a run with a later asOf': ({ hindsight }) => everything(hindsight, { asOf: '2999-01-01', limit: 9 }),
  'a run on another instance': ({ store }) =>
    everything(createHindsight({ store, categories: { credit: SETTINGS } }), { request: 'A loan for a car' }),
  recall: ({ hindsight }) => hindsight.recall({ category, request: CASE.request, asOf: '2999-01-01' }),
  'a listing': ({ hindsight }) => hindsight.recall({ category, where: { subjectId: 'ann' } }),
  reflect: ({ hindsight }) => hindsight.reflect({ category, question: CASE.request }),
  'a profile': ({ hindsight }) => hindsight.reflect({ category }),
};

const AROUND = {
  'an evaluation': (_, work) => decidingAgain(PAST, work),
  'a comparison': async ({ hindsight }, work) => {
    let seen;
    const { failed } = await hindsight.compare({ category }, async (_, { caseId }) => {
      if (caseId === 'c') seen = (await work()) ?? null;
      return APPROVE;
    });
    expect(failed).toEqual([]);
    expect(seen).toBeDefined();
    return seen;
  },
  'a replay': async ({ hindsight }, work) => {
    let seen;
    await hindsight.audit.replay({ runId: 'r' }, async () => {
      seen = await work();
      return APPROVE;
    });
    return seen;
  },
};

describe.each(Object.entries(AROUND))('inside %s', (_, around) => {
  it('every way in sees the earlier case, and nothing of this one or later', async () => {
    const at = await history();
    const before = await at.stored();
    for (const [name, read] of Object.entries(READS)) {
      const seen = JSON.stringify(await around(at, () => read(at)));
      expect(seen, name).toContain('Tromsø');
      expect(seen, name).not.toMatch(SECRET);
    }
    expect(await at.stored()).toBe(before);
    for (const [name, read] of Object.entries(READS)) expect(JSON.stringify(await read(at)), name).toMatch(SECRET);
  });

  it('links, lessons, calibration and final decisions are as they were then', async () => {
    const at = await history();
    const { hindsight } = at;
    await around(at, async () => {
      for (const { links } of [
        await hindsight.assess({ category, facts: CASE.facts }),
        await ASSESSMENTS['the assess tool'](at, CASE.facts),
      ].map((told) => (typeof told === 'string' ? JSON.parse(told) : told)))
        expect(links).toMatchObject([{ total: 1, known: 1, adverse: 0 }]);
      expect(await hindsight.lessons.list({ category })).toEqual([]);
      expect(await hindsight.calibration({ category })).toEqual(await hindsight.calibration({ category: 'other' }));
      expect(await hindsight.finalDecision({ category, caseId: 'b' })).toMatchObject(APPROVE);
      for (const own of [{ caseId: 'c' }, { runId: 'r' }])
        await expect(hindsight.finalDecision({ category, ...own })).rejects.toMatchObject({ code: 'not_found' });
    });
  });

  it('what tells of today is refused', async () => {
    const at = await history();
    const { audit, estimates, notice, reviewQueue, monitor, stats, maintain, forget } = at.hindsight;
    const calls = [
      ...[audit.list, reviewQueue, monitor, stats, estimates.list, estimates.card].map(
        (call) => () => call({ category }),
      ),
      ...[audit.explain, audit.replay].map((call) => () => call({ runId: 'r' }, async () => '')),
      () => notice({ category, caseId: 'c' }),
      async () => audit.export({ subjectId: 'ann' }),
      () => at.hindsight.compare({ category }, async () => APPROVE),
      () => audit.verify(),
      () => audit.hold({ subjectId: 'ann', reason: 'A suit' }),
      () => estimates.unpin({ category }),
      () => forget({ subjectId: 'ann', dryRun: true }),
      maintain,
    ];
    await around(at, async () => {
      for (const call of calls) await expect(call()).rejects.toThrow(/was called inside .* evaluation/);
    });
  });

  it('nothing is written, and no later action, correction or incident shows', async () => {
    const at = await history();
    const { hindsight } = at;
    await hindsight.once({ key: 'paid' }, async () => 'Latecomer');
    await hindsight.corrections.learn({ category, key: 'shop', value: 'Latecomer' });
    for (const userId of 'abcde') await hindsight.incidents.report({ category, kind: 'late', userId });
    const [before, action] = [await at.stored(), vi.fn()];
    await around(at, async () => {
      for (const [, note] of inProcess(NOTES)) await note(at, 'A note');
      await hindsight.recordOutcome({ category, id: 'r', label: 'repaid' });
      await hindsight.override({ category, caseId: 'c', decision: 'approve', reasons: ['Fine'], by: 'kim' });
      await hindsight.lessons.add({ category, text: 'A lesson' });
      await hindsight.corrections.learn({ category, key: 'new', value: 'x' });
      await hindsight.remove({ category, id: 'r' });
      await hindsight.flush();
      for (const key of ['paid', 'new']) expect(await hindsight.once({ key }, action)).toEqual({ status: 'pending' });
      expect(await hindsight.corrections.lookup({ category, key: 'shop' })).toBeUndefined();
      expect(await hindsight.incidents.report({ category, kind: 'late', userId: 'f' })).toBeUndefined();
      expect(await hindsight.incidents.list({ category })).toEqual([]);
    });
    expect(action).not.toHaveBeenCalled();
    expect(await at.stored()).toBe(before);
    expect(await hindsight.incidents.list({ category })).toHaveLength(1);
  });
});

it('hides a case that was stored before its horizon, as an import without dates is', async () => {
  const at = await desk(SETTINGS);
  const { facts, subjectId } = CASE;
  const note = { category, facts, subjectId, text: CASE.request };
  const outcome = { label: 'absconded', reason: 'Left for Zanzibar' };
  await at.hindsight.retain({ ...note, text: `${CASE.request} from Tromsø`, outcome: { label: 'repaid' } });
  for (const own of [{ caseId: 'c' }, {}]) {
    await at.hindsight.retain({ ...note, ...own, id: 'r', decision: 'waved_through', outcome });
    for (const [name, read] of Object.entries(READS)) {
      const seen = JSON.stringify(
        await decidingAgain({ category, ...own, runId: 'r', asOf: new Date() }, () => read(at)),
      );
      expect(seen, name).toContain('Tromsø');
      expect(seen, name).not.toMatch(SECRET);
    }
  }
});

it('shows an undated case no lesson that counts its own verdict', async () => {
  const { hindsight } = await desk(SETTINGS);
  const outcome = { label: 'defaulted', correct: false };
  for (const id of ['a', 'b', 'r']) await hindsight.retain({ category, id, text: 'Boat', ...APPROVE, outcome });
  const read = async () => (await hindsight.run({ category, ...CASE, readOnly: true }, async () => APPROVE)).context;
  expect(await read()).toContain('3 of 3');
  expect(await decidingAgain({ category, runId: 'r', asOf: new Date() }, read)).not.toContain('3 of 3');
});

it('fits the estimate without the case or later ones, and leaves live calls theirs', async () => {
  const { hindsight } = await desk(SETTINGS);
  const cases = (length, at) =>
    Array.from({ length }, (_, i) => {
      const outcome = { label: i % 10 < 3 ? 'defaulted' : 'repaid', at };
      return { category, text: 'Loan', facts: { income: 10 * (i % 10) + (i % 7) }, at, outcome };
    });
  await hindsight.retainMany([...cases(60, '2024-01-01'), ...cases(40, '2024-07-01')]);
  await hindsight.flush();
  const asked = { category, request: 'Loan', facts: { income: 15 } };
  const counted = async () => [
    (await hindsight.run({ ...asked, readOnly: true }, async () => '')).risk.cases,
    (await hindsight.assess(asked)).risk.cases,
  ];
  const both = await Promise.all([decidingAgain(PAST, counted), counted(), decidingAgain(PAST, counted)]);
  expect(both).toEqual([60, 100, 60].map((cases) => [cases, cases]));
});

it('leaves a live run in the same process to write and see', async () => {
  const { hindsight } = await history();
  let finish;
  const waiting = decidingAgain(PAST, () =>
    hindsight.run({ category, ...CASE }, () => new Promise((resolve) => (finish = resolve))),
  );
  await vi.waitUntil(() => finish, { timeout: 20_000 });
  const live = await everything(hindsight);
  finish(APPROVE);
  expect([live.stored, (await waiting).stored]).toEqual(['primary', 'none']);
  expect(live.context).toMatch(SECRET);
});

it("gives a nested run the outer one's evidence with no second search, and takes its model calls", async () => {
  const at = await history();
  const searches = vi.spyOn(at.store, 'candidates');
  const elsewhere = createHindsight({ store: memoryStore(), categories: { credit: SETTINGS } });
  const { context, result, calls } = await at.hindsight.audit.replay({ runId: 'r' }, async () => {
    await RUNS['the middleware'](at, CASE, APPROVE);
    return (await everything(elsewhere)).context;
  });
  expect(result).toBe(context);
  expect(searches).not.toHaveBeenCalled();
  expect(calls).toMatchObject([{ model: 'scripted' }]);
});

it("spends none of a tenant's budget, and logs no route", async () => {
  const { store, stored } = await desk();
  const tiers = [{ name: 'only', model: 'scripted', price: { input: 1000, output: 1000 } }];
  const router = createRouter({ tiers, store, budget: { usd: 1e-9, period: 'day' } });
  const before = await stored();
  await expect(router.choose({ prompt: 'Hello' })).rejects.toMatchObject({ code: 'budget_exceeded' });
  expect(await decidingAgain(PAST, () => router.choose({ prompt: 'Hello' }))).toMatchObject({ tier: 'only' });
  expect(await stored()).toBe(before);
});

it("shows a real flow in a backtest the arm's memory, and never the store's", async () => {
  const at = await history();
  const before = await at.stored();
  const rows = [
    { line: 1, case: { id: 'n0', text: `${CASE.request} from Narvik`, facts: CASE.facts, outcome: 'repaid' } },
    { line: 2, case: { id: 'n1', text: CASE.request, facts: CASE.facts, outcome: 'absconded' } },
  ];
  const ways = Object.entries(READS).filter(([name]) => name !== 'a listing');
  const arms = [];
  const decide = async (context, { id }) => {
    const seen = {};
    for (const [name, read] of id === 'n1' ? ways : []) seen[name] = JSON.stringify(await read(at));
    if (id === 'n1') arms.push({ remembers: context.includes('Narvik'), seen });
    return APPROVE;
  };
  await backtest({ rows, lag: 1, settings: SETTINGS, decide });
  expect(arms.map(({ remembers }) => remembers)).toEqual([false, true]);
  for (const { remembers, seen } of arms)
    for (const [name, text] of Object.entries(seen)) {
      expect(text.includes('Narvik'), name).toBe(remembers);
      expect(text, name).not.toMatch(/Tromsø|absconded|Latecomer/);
    }
  expect(await at.stored()).toBe(before);
});
