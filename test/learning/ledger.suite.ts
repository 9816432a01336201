import type { Store } from 'genkitx-hindsight';
import { describe, expect, it } from 'vitest';
import { open } from '../databases/current.js';
import { category, learner } from './set-up.js';

/** These two shared a counter of 22 bits in format 1. */
const [BAD, INNOCENT] = ['M2289', 'M14286'];
const judged = (merchant: string, correct: boolean, reason?: string) => ({
  facts: { merchant },
  outcome: { correct, reason },
});

/** The store as another process sees it, with a count of the calls and listed records behind its lessons. */
function elsewhere(store: Store) {
  const reads = { counts: 0, entries: 0 };
  const methods = ['apply', 'get', 'scan', 'cases', 'countCases', 'candidates', 'erase', 'clock'];
  const other = {
    ...Object.fromEntries(methods.map((name) => [name, store[name]?.bind(store)])),
    remote: true,
    keySource: store.keySource,
    close: async () => undefined,
    count: (range) => {
      reads.counts++;
      return store.count(range);
    },
    list: async (query) => {
      const records = await store.list(query);
      reads.entries += records.filter(({ type }) => type === 'verdict').length;
      return records;
    },
  };
  return { ...learner(other as Store), reads };
}

describe('the ledger', () => {
  it.each([30, 260])('gives each merchant its own count, beside %i other verdicts', async (others) => {
    const { history, lessons, peek } = learner(open());
    await history(2, () => judged(BAD, true));
    await history(others, (i) => judged(`other ${i}`, true));
    await history(8, () => judged(BAD, false));
    await history(1, () => judged(INNOCENT, false));
    expect((await lessons()).map(({ text }) => text)).toEqual([
      `Deciding "approve" where "merchant=${BAD}" proved wrong in 8 of 10 judged cases.`,
      `Deciding "approve" proved wrong in 9 of ${others + 11} judged cases.`,
    ]);
    expect((await peek({ facts: { merchant: INNOCENT }, limit: 0 })).context).not.toContain('where');
  });

  it("shows another process's new, back-dated and replaced verdicts in a small category's next run", async () => {
    const store = open();
    const { history, now } = learner(store);
    const { peek, reads } = elsewhere(store);
    const at = now();
    await history(40, (i) => ({ id: `n${i}`, ...judged('M', i >= 3) }));
    expect((await peek()).context).toContain('3 of 40 judged');
    reads.entries = 0;
    await history(1, () => judged('M', false));
    expect((await peek()).context).toContain('4 of 41 judged');
    expect(reads.entries).toBe(1);
    await history(1, () => ({ at, outcome: { correct: false, at } }));
    expect((await peek()).context).toContain('5 of 42 judged');
    await history(1, () => ({ id: 'n0', ...judged('M', false), decision: 'decline' }));
    expect((await peek()).context).toContain('4 of 41 judged');
  });

  it("shares a large category's summary, which an edit, an erasure or a removal renews at once", async () => {
    const store = open();
    const { hindsight, history, lessons, now } = learner(store);
    await history(260, (i) => ({ id: `n${i}`, ...judged('M', i >= 5) }));
    const asOf = now();
    await history(1, () => ({ subjectId: 'ann', ...judged('M', false, 'gambling debts') }));
    await lessons();
    const { peek, reads } = elsewhere(store);
    const context = async () => (await peek({ limit: 0 })).context;
    expect(await context()).toContain('6 of 261 judged cases. The latest reason given: "gambling debts"');
    expect(reads).toEqual({ counts: 0, entries: 0 });
    const exported = [];
    for await (const { type } of hindsight.audit.export({ subjectId: 'ann' })) exported.push(type);
    expect(exported.sort()).toEqual(['memory', 'verdict']);

    await hindsight.lessons.add({ category, text: 'Ask for payslips.' });
    expect(await context()).toContain('payslips');
    await hindsight.forget({ subjectId: 'ann' });
    expect(JSON.stringify(await store.scan({ limit: 9999 }))).not.toContain('gambling');
    expect(await context()).toMatch(/5 of 260 judged cases.$/m);
    await hindsight.remove({ category, id: 'n0' });
    expect(await context()).toContain('4 of 259 judged');

    await hindsight.recordOutcome({ category, id: 'n4', correct: true });
    expect((await lessons()).at(-1)?.evidence).toEqual({ count: 3, ids: ['n3', 'n2', 'n1'] });
    expect((await lessons({ asOf })).at(-1)?.text).toContain('4 of 259 judged');
  });

  it('gives no second verdict to a case that is decided again after it has ended', async () => {
    const settings = { adverseOutcomes: ['fraud'], judgeByOutcome: true, matures: { afterDays: 30, as: 'genuine' } };
    const { hindsight, decide } = learner(open(), settings);
    const run = () => decide({ caseId: 'P1', facts: { amount: 5 } }, { confidenceScore: 0.9 });
    await run();
    await hindsight.recordOutcome({ category, caseId: 'P1', label: 'fraud' });
    await run();
    const { bins } = await hindsight.calibration({ category, asOf: '2025-06-01' });
    expect(bins[9]).toMatchObject({ verdicts: 1, right: 0 });
  });

  it('counts a case that was decided twice once', async () => {
    const { hindsight, decide, lessons } = learner(open());
    await hindsight.lessons.add({ category, text: 'Ask for payslips.' });
    for (const runId of ['a', 'b']) {
      await decide({ runId, caseId: 'L1' }, { confidenceScore: 0.9 });
      await hindsight.recordOutcome({ category, id: runId, correct: false });
    }
    expect(await lessons()).toMatchObject([{ helped: 0, didNotHelp: 1 }]);
    expect((await hindsight.calibration({ category })).verdicts).toBe(1);
  });
});
