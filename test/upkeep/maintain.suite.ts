import { createHindsight, type Store } from 'genkitx-hindsight';
import { beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { endsAmong } from '../../src/audit/loose-ends.js';
import { digest } from '../../src/core/records/digest.js';
import { LEASE_MS, withLease } from '../../src/core/records/lease.js';
import { newRecord } from '../../src/core/records/record.js';
import { underWayTag } from '../../src/core/records/under-way.js';
import { create } from '../databases/current.js';
import { DAY, loans } from '../evidence/book.js';
import { withClock } from '../support/own-clock.js';

const credit = { adverseOutcomes: ['defaulted'], retainForDays: 30 };
const [{ facts }] = loans(1, 99);

/** Each `start` is a cold process on one database. */
function host(options = {}) {
  const database = create();
  const connect = () => {
    const store = database.open();
    onTestFinished(() => store.close());
    return store;
  };
  const start = (more = {}, make = createHindsight) => {
    const hindsight = make({ store: database.open(), deadlineMs: 50_000, categories: { credit }, ...options, ...more });
    onTestFinished(() => hindsight.close());
    return hindsight;
  };
  return { database, connect, start };
}

const decide = (hindsight, more = {}) =>
  hindsight.run(
    { category: 'credit', request: 'Car loan', ...more },
    async () => 'approve',
    (decision) => ({ response: 'Fine.', decision }),
  );
const book = (more = {}) => loans(300).map((loan) => ({ category: 'credit', ...loan, ...more }));
const parts = (steps) => steps.map(({ part }) => part);

/** Holds a lease until `release`. */
async function holding(store: Store, name: string) {
  let release!: () => void;
  let ended!: Promise<unknown>;
  const lease = await new Promise<Parameters<Parameters<typeof withLease>[2]>[0]>((taken) => {
    ended = withLease({ store }, name, (given) => {
      taken(given);
      return new Promise<void>((resolve) => {
        release = resolve;
      });
    });
  });
  return {
    lease,
    release: () => {
      release();
      return ended;
    },
  };
}

describe('a lease', () => {
  it('goes to one of the processes that race for it, and is free once that has ended', async () => {
    const { connect } = host();
    const stores = [connect(), connect(), connect()];
    let [inside, most] = [0, 0];
    const work = async () => {
      most = Math.max(most, ++inside);
      await stores[0].get([digest('anything')]);
      inside--;
      return 'mine';
    };
    expect(await Promise.all(stores.map((store) => withLease({ store }, 'job', work)))).toContainEqual({
      value: 'mine',
    });
    expect(most).toBe(1);
    await expect(withLease({ store: stores[1] }, 'job', () => Promise.reject(new Error('no')))).rejects.toThrow('no');
    expect(await withLease({ store: stores[2] }, 'job', work)).toEqual({ value: 'mine' });
  });

  it('is taken from a frozen holder, who can then neither write under it nor release it', async () => {
    const { connect } = host();
    const [store, other] = [connect(), connect()];
    const earlier = vi.spyOn(Date, 'now').mockReturnValue(Date.now() - LEASE_MS);
    const frozen = await holding(store, 'job').finally(() => earlier.mockRestore());
    const successor = await holding(other, 'job');
    const record = newRecord({ key: digest('late'), type: 'test', at: 0 }, {});
    await expect(frozen.lease.apply([{ op: 'put', record }])).rejects.toMatchObject({ code: 'conflict' });

    await frozen.release();
    expect(await store.get([record.key])).toEqual([undefined]);
    expect(await withLease({ store }, 'job', async () => 'mine')).toBeUndefined();
    await successor.release();
  });
});

it('ends a flush with the fit that its notes made due', async () => {
  const { start } = host();
  const script = start();
  await script.retainMany(book());
  await script.flush();
  vi.stubEnv('K_SERVICE', 'loans');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect((await decide(start(), { facts })).risk?.probability).toBeGreaterThan(0);
});

describe('maintain, on a host that freezes', () => {
  beforeEach(() => {
    vi.stubEnv('K_SERVICE', 'loans');
    // The test's file outlasts its processes.
    vi.stubEnv('HINDSIGHT_VOLATILE', 'false');
    return () => void vi.unstubAllEnvs();
  });

  it('finds every tenant from cold, fits what is due, and then has nothing to do', async () => {
    const { start } = host();
    await start().retainMany(book({ tenantId: 'bank' }));
    const { status, done } = await start().maintain();
    expect(status).toBe('done');
    expect(done).toContainEqual(expect.objectContaining({ part: 'estimate', tenantId: 'bank', category: 'credit' }));
    const { risk, degraded } = await decide(start(), { tenantId: 'bank', facts });
    expect([risk?.probability > 0, degraded]).toEqual([true, []]);
    expect(await start().maintain()).toEqual({ status: 'done', done: [], failed: [] });
  });

  it('does nothing while another process is at it', async () => {
    const { start, connect } = host();
    await start().retainMany(book());
    const other = await holding(connect(), 'maintain');
    expect(await start().maintain()).toEqual({ status: 'busy', done: [], failed: [] });
    await other.release();
    expect(parts((await start().maintain()).done)).toContain('estimate');
  });

  it('finishes erasures that have come due, and drops the notices of dead runs but not of live ones', async () => {
    const { start, connect } = host();
    const first = start();
    await decide(first, { tenantId: 'bank', subjectId: 'ann' });
    expect(await first.forget({ tenantId: 'bank', subjectId: 'ann' })).toMatchObject({ held: 1 });
    const now = Date.now() + 31 * DAY;
    const notices = [now - DAY, now].map((at) =>
      newRecord({ key: digest('notice', at), type: 'under way', at, tags: [underWayTag('bank')] }, {}),
    );
    const store = connect();
    await store.apply(notices.map((record) => ({ op: 'put', record })));
    const job = start({ now: () => new Date(now) });
    expect((await job.maintain()).done).toEqual(
      expect.arrayContaining([
        { part: 'runs', tenantId: 'bank', detail: 'Notices of dead runs dropped: 1' },
        { part: 'erasure', tenantId: 'bank', detail: 'Decision records destroyed: 1' },
      ]),
    );
    expect((await store.get(notices.map(({ key }) => key))).map(Boolean)).toEqual([false, true]);
    expect(await job.audit.verify({ tenantId: 'bank' })).toMatchObject({ ok: true });
  });

  it('closes the ends that other writers left, so that the loss of one shows', async () => {
    const { start, database } = host();
    const writer = start();
    await Promise.all([1, 2, 3, 4].map(() => decide(writer)));
    const open = endsAmong(await database.records());
    expect(open.length).toBeGreaterThan(1);
    const job = start();
    expect((await job.maintain()).done).toContainEqual({
      part: 'trail',
      tenantId: 'default',
      detail: `Ends closed: ${open.length}`,
    });
    expect(endsAmong(await database.records()).map(({ type }) => type)).toEqual(['closing']);
    expect(await job.audit.verify()).toMatchObject({ ok: true });
  });

  it('leaves extraction to the job, which goes on with the rest when the model fails', async () => {
    const model = vi.fn().mockRejectedValueOnce(new Error('over quota'));
    model.mockResolvedValue(JSON.stringify([{ action: 'add', fact: 'Earns 52,000', quote: 'earn 52,000' }]));
    const { start } = host({ model, categories: { credit, chat: { extract: true } } });
    const [user, writer] = [{ category: 'chat', userId: 'u1' }, start()];
    await decide(writer, { ...user, request: 'I earn 52,000' });
    await writer.retainMany(book());
    expect(model).not.toHaveBeenCalled();
    const { status, done, failed } = await start().maintain();
    expect([status, failed]).toEqual(['failed', [{ part: 'extraction', detail: expect.stringMatching(/over quota/) }]]);
    expect(parts(done)).toContain('estimate');
    expect(await start().maintain()).toMatchObject({ status: 'done', done: [{ detail: 'Jobs done: 1' }] });
    expect(await writer.recall({ ...user, where: { kind: 'fact' } })).toMatchObject([{ text: 'Earns 52,000' }]);
  });

  it("renews a large category's lessons, which a run does only after a day without it", async () => {
    const { start } = host({ categories: {} });
    const verdict = { category: 'credit', text: 'Car loan', decision: 'approve', facts: { merchant: 'M' } };
    const verdicts = (length, correct) => Array.from({ length }, () => ({ ...verdict, outcome: { correct } }));
    const hoursLater = (hours) => start({}, withClock(hours * 3_600_000).createHindsight);
    const context = async (hours) => (await decide(hoursLater(hours), { limit: 0, facts: { merchant: 'M' } })).context;
    await start().retainMany([...verdicts(200, true), ...verdicts(60, false)]);
    expect(parts((await start().maintain()).done)).toContain('lessons');
    await start().retainMany(verdicts(1, false));
    expect(await context(2)).toContain('60 of 260');
    expect(parts((await hoursLater(2).maintain()).done)).toContain('lessons');
    expect(await context(2)).toContain('61 of 261');
    await start().retainMany(verdicts(1, false));
    expect(await context(27)).toContain('62 of 262');
  });
});
