import { getEventListeners } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createHindsight, HindsightError } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { within } from '../../../src/core/time.js';
import { migrateIfSmall } from '../../../src/stores/migration.js';
import { category, DEADLINE, down, fakeClock, machine, never, settle, waitFor } from './set-up.js';

beforeEach(fakeClock);

describe('a primary store that migrates as it opens', () => {
  function migrating(step) {
    const made = machine();
    const opened = migrateIfSmall({ remaining: async () => 1, step }, 'The store');
    made.primary.fault = () => opened;
    return made;
  }

  it('is waited for, so that a run has its history', async () => {
    const { run, types } = migrating(() => new Promise((resolve) => setTimeout(resolve, 5 * DEADLINE)));
    expect((await waitFor(run())).value).toMatchObject({ stored: 'primary', degraded: [] });
    expect(types()).toEqual([]);
  });

  it('is taken for down where the migration hangs', async () => {
    let end;
    const { run } = migrating(() => new Promise((resolve) => (end = resolve)));
    const running = run();
    await vi.advanceTimersByTimeAsync(30_000);
    expect((await waitFor(running)).value.stored).toBe('outbox');
    end();
    await settle();
  });
});

describe('a primary store that stops answering', () => {
  it.each([undefined, 'named'])('costs the first run one deadline and later runs none (runId %s)', async (runId) => {
    const { primary, run, types } = machine();
    primary.fault = never;
    expect(await waitFor(run(runId))).toMatchObject({ waited: DEADLINE, value: { stored: 'outbox' } });
    for (let i = 0; i < 10; i++) {
      expect(await waitFor(run(runId))).toMatchObject({ waited: 0, value: { result: 'Approved.', stored: 'outbox' } });
      await vi.advanceTimersByTimeAsync(1500);
    }
    expect(types()).toEqual(['store_down']);
  });

  it('does not slow every run when it answers reads and stalls writes', async () => {
    const { primary, run } = machine();
    primary.fault = ({ method }) => (method === 'apply' ? never() : undefined);
    const waits = [];
    for (let i = 0; i < 8; i++) {
      waits.push((await waitFor(run())).waited);
      await vi.advanceTimersByTimeAsync(1000);
    }
    expect(waits.filter(Boolean)).toEqual([DEADLINE, DEADLINE / 4]);
  });

  it('is found again by ordinary calls, with no flush and no timer', async () => {
    const { primary, run, recall, stored, types } = machine();
    primary.fault = down;
    await run('first');
    await settle();
    expect(vi.getTimerCount()).toBe(0);
    primary.fault = undefined;
    vi.setSystemTime(Date.now() + 5000);
    await recall();
    await settle();
    expect(await stored()).toMatchObject([{ id: 'first' }]);
    expect(types()).toEqual(['store_down', 'store_up', 'replayed']);
    expect((await run()).stored).toBe('primary');
  });

  it('is used as soon as a slow first connection is made', async () => {
    const { primary, run, stored } = machine();
    const connected = new Promise<void>((resolve) => setTimeout(resolve, DEADLINE + 10));
    primary.fault = () => connected;
    expect((await waitFor(run())).value.stored).toBe('outbox');
    await vi.advanceTimersByTimeAsync(10);
    await settle();
    expect(await stored()).toHaveLength(1);
    expect(await run()).toMatchObject({ stored: 'primary', degraded: [] });
  });

  it('with no fallback, costs one deadline and never the result', async () => {
    const store = Object.assign(memoryStore(), { remote: true });
    const hindsight = createHindsight({ store, deadlineMs: 300 });
    const run = () => waitFor(hindsight.run({ category, request: 'boat' }, async () => 'Approved.'));
    store.fault = never;
    expect(await run()).toMatchObject({ waited: 300, value: { result: 'Approved.', stored: 'none' } });
    expect(await run()).toMatchObject({ waited: 0, value: { stored: 'none' } });
    await expect(hindsight.retain({ category, text: 'boat' })).rejects.toMatchObject({ code: 'store_unavailable' });
    store.fault = undefined;
    await vi.advanceTimersByTimeAsync(5000);
    await run();
    expect((await run()).value.stored).toBe('primary');
  });

  it('cannot hang close(), which keeps the write under way and leaves no timer', async () => {
    const { primary, path, hindsight } = machine();
    primary.fault = never;
    const { close } = primary;
    primary.close = never;
    const writing = hindsight.retain({ category, text: 'boat' });
    await settle();
    expect((await waitFor(hindsight.close())).waited).toBeLessThanOrEqual(2 * DEADLINE);
    expect(vi.getTimerCount()).toBe(0);
    await expect(hindsight.retain({ category, text: 'boat' })).rejects.toMatchObject({ code: 'store_closed' });
    primary.close = close;
    const next = machine(primary, path);
    await next.recover();
    expect(await next.stored()).toMatchObject([{ id: (await writing).id }]);
  });
});

describe('one slow read on a store that answers others', () => {
  async function runWith(slow) {
    const { primary, note, run, types } = machine();
    await note('a');
    primary.fault = ({ method }) => (method === 'count' ? slow() : undefined);
    const { value } = await waitFor(run());
    expect(value).toMatchObject({ stored: 'primary', memories: [{ id: 'a' }] });
    expect(types()).toEqual([]);
    return value;
  }

  it('is waited for', async () => {
    expect((await runWith(() => new Promise((resolve) => setTimeout(resolve, 1.5 * DEADLINE)))).degraded).toEqual([]);
  });

  it('fails alone where it hangs', async () => {
    expect((await runWith(never)).degraded[0].reason).toContain('did not answer in 6000 ms');
  });
});

it.each(['candidates', 'apply'])(
  'sends a call again that the driver gave up during a freeze (%s)',
  async (frozenIn) => {
    const { primary, note, run, types } = machine();
    await note('a');
    primary.fault = ({ method }) => {
      if (method !== frozenIn) return;
      primary.fault = undefined;
      vi.setSystemTime(Date.now() + 600_000);
      throw new Error('Query read timeout');
    };
    expect((await waitFor(run())).value).toMatchObject({ stored: 'primary', memories: [{ id: 'a' }], degraded: [] });
    expect(types()).toEqual([]);
  },
);

it('does not count the time in which the process was frozen', async () => {
  vi.useRealTimers();
  let answer;
  const call = within(
    200,
    new Promise((resolve) => {
      answer = resolve;
    }),
    () => 'late',
  );
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 250);
  setTimeout(answer, 1, 'answered');
  expect(await call).toBe('answered');
});

it('keeps nothing in memory for a call that has met its deadline', async () => {
  const { signal } = new AbortController();
  await within(DEADLINE, Promise.resolve(), () => undefined, signal);
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});

describe('a wrong set-up', () => {
  it.each([
    ['credentials', 'Set GOOGLE_APPLICATION_CREDENTIALS.', /./, 'outbox'],
    ['index', 'Deploy the indexes.', /list|candidates/, 'primary'],
  ])('is told once with its cure, and writes are kept (%s)', async (_, cure, methods, where) => {
    const { primary, run, events, recover, stored } = machine();
    primary.fault = ({ method }) => {
      if (methods.test(method)) throw new HindsightError('store_misconfigured', cure);
    };
    for (const id of ['a', 'b']) {
      const result = await run(id);
      expect(result.stored).toBe(where);
      expect(result.degraded[0]?.reason).toContain(cure);
    }
    expect(events.filter(({ type }) => type === 'store_down')).toEqual([
      { type: 'store_down', code: 'store_misconfigured', reason: cure },
    ]);
    expect(await recover()).toEqual({ pending: 0 });
    expect(await stored()).toHaveLength(2);
  });

  it('of the local file stops no run and no erasure on a healthy primary store', async () => {
    const { path, hindsight, run, note, stored, bytes } = machine();
    writeFileSync(path, 'not a database, '.repeat(100));
    await note('a', 'boat', 'ann');
    expect(await run('b')).toMatchObject({
      stored: 'primary',
      memories: [{ id: 'a' }],
      degraded: [{ part: 'outbox' }],
    });
    await expect(hindsight.forget({ subjectId: 'ann' })).rejects.toMatchObject({ code: 'store_damaged' });
    expect(await stored()).toMatchObject([{ id: 'b' }]);
    expect(bytes()).toContain('not a database, '.repeat(100));
  });
});

it('keeps its outbox for the upgrade when the primary store has a newer format', async () => {
  const { primary, hindsight, note, recover, stored } = machine();
  primary.fault = down;
  await note('waiting');
  primary.fault = ({ method }) => {
    if (method === 'apply') throw new HindsightError('newer_format', 'Upgrade.');
  };
  expect(await hindsight.flush()).toEqual({ pending: 1 });
  expect(await recover()).toEqual({ pending: 0 });
  expect(await stored()).toMatchObject([{ id: 'waiting' }]);
});

it('takes no queue for an outage, while the calls ahead in it are answered', async () => {
  fakeClock();
  const { primary, run, types } = machine();
  let queue = Promise.resolve();
  primary.fault = () => {
    queue = queue.then(() => new Promise((resolve) => setTimeout(resolve, DEADLINE / 10)));
    return queue;
  };
  const { value, waited } = await waitFor(Promise.all(Array.from({ length: 20 }, () => run())));
  expect(waited).toBeGreaterThan(2 * DEADLINE);
  expect(value.map(({ stored, degraded }) => [stored, ...degraded])).toEqual(Array(20).fill(['primary']));
  expect(types()).toEqual([]);
});
