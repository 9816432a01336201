import { createHindsight, type Store } from 'genkitx-hindsight';
import { expect, it, onTestFinished } from 'vitest';

export interface Replaceable {
  open(): Store;
  wipe(): Promise<unknown>;
  /** Takes a copy, and returns what puts it in the database's place. */
  dump(): Promise<() => Promise<unknown>>;
}

const category = 'credit';
const categories = { credit: { adverseOutcomes: ['defaulted'], goodOutcomes: ['repaid'], links: ['card'] } };
const asked = { category, request: 'car loan', facts: { income: 30, card: 'c1' } };

// Whole numbers from 0 to 199 would be taken for row numbers.
const incomeOf = (i) => ((i * 77) % 200) + 0.5;

function instance(database: Replaceable) {
  const hindsight = createHindsight({ store: database.open(), categories, secret: 's'.repeat(32), deadlineMs: 30_000 });
  onTestFinished(() => hindsight.close());
  return {
    hindsight,
    run: () => hindsight.run(asked, async () => 'approve'),
    seed: async (name: string, label: (income: number, i: number) => string) => {
      const note = (_, i) => ({
        ...asked,
        request: undefined,
        id: `${name}${i}`,
        text: 'car loan',
        facts: { income: incomeOf(i), card: `c${i}` },
        outcome: { label: label(incomeOf(i), i) },
      });
      await hindsight.retainMany(Array.from({ length: 200 }, note));
    },
    answers: async () => {
      const { risk, baseRate, links } = await hindsight.assess(asked);
      const recalled = await hindsight.recall({ ...asked, limit: 1 });
      return { risk: risk?.probability, baseRate, links, ids: recalled.map(({ id }) => id) };
    },
  };
}

const lowIncomes = (income, i) => (income < 80 !== (i % 7 === 0) ? 'defaulted' : 'repaid');
const highIncomes = (income, i) => (income >= 160 !== (i % 7 === 0) ? 'defaulted' : 'repaid');

/** What an instance must do when its database is wiped or restored under it. */
export function noticesReplacement(create: () => Replaceable) {
  it('answers from a wiped database as it is, and starts a new trail', async () => {
    const database = create();
    const live = instance(database);
    await live.seed('old', lowIncomes);
    expect((await live.answers()).risk).toBeGreaterThan(0.4);
    await live.run();
    await live.hindsight.flush();
    await database.wipe();

    const result = await live.run();
    expect(result).toMatchObject({ stored: 'primary', memories: [], degraded: [] });
    expect([result.risk, result.baseRate]).toEqual([undefined, undefined]);
    expect(await instance(database).hindsight.audit.verify()).toMatchObject({ ok: true });
  });

  it('notices though another process has filled it again', async () => {
    const database = create();
    const live = instance(database);
    await live.seed('old', lowIncomes);
    await live.answers();
    await database.wipe();
    const other = instance(database);
    await other.seed('new', highIncomes);

    const answers = await live.answers();
    expect(answers.risk).toBeLessThan(0.4);
    expect(answers).toEqual(await other.answers());
  });

  it('goes back with a database that is restored from an older copy', async () => {
    const database = create();
    const live = instance(database);
    await live.seed('old', lowIncomes);
    await live.run();
    const before = await live.answers();
    await live.hindsight.flush();
    const restore = await database.dump();
    await live.seed('later', highIncomes);
    await live.run();
    expect(await live.answers()).not.toEqual(before);
    await live.hindsight.flush();
    await restore();

    await live.hindsight.audit.hold({ subjectId: 'ann', reason: 'A dispute' });
    expect(await live.answers()).toEqual(before);
    await live.run();
    expect(await live.hindsight.audit.verify()).toMatchObject({ ok: true });
  });
}
