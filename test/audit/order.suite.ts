import { setTimeout as sleep } from 'node:timers/promises';
import { localStore } from 'genkitx-hindsight';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { create, isRemote } from '../databases/current.js';
import { bytesOfFile } from '../databases/local.js';
import { withClock } from '../support/own-clock.js';
import { scratchFile } from '../support/scratch.js';
import { category, secret, site, sound } from './site.js';

const marina = { response: 'Owns a marina.' };
const boats = { category, request: 'boat loan', limit: 50 };

/** A process behind a fallback, with a clock of its own and a switch that cuts it off. */
function machine(database, lead = 0, path = scratchFile()) {
  const { createHindsight, withFallback, localStore: local } = withClock(lead);
  const line = { down: false };
  const primary = new Proxy(database.open(), {
    get: (store, name) => {
      if (typeof store[name] !== 'function') return store[name];
      return (...args) => (line.down && name !== 'close' ? Promise.reject(new Error('reset')) : store[name](...args));
    },
  });
  const store = withFallback(primary, local({ path, volatile: false }), { deadlineMs: 50_000 });
  const hindsight = createHindsight({ store, secret });
  onTestFinished(() => hindsight.close());
  const decide = (runId, run = {}, answer = {}, during = async () => {}) =>
    hindsight.run({ ...boats, runId, ...run }, during, () => ({
      response: 'Declined.',
      decision: 'decline',
      ...answer,
    }));
  const recover = async () => {
    line.down = false;
    expect(await hindsight.flush()).toEqual({ pending: 0 });
  };
  return { ...hindsight, line, path, decide, recover };
}

describe('an erasure inside an executor', () => {
  it.each([false, true])('takes the quotation in that run, from every file (in an outage: %s)', async (inOutage) => {
    const database = create();
    const here = machine(database);
    await here.decide('first', { subjectId: 's1' }, marina);
    here.line.down = inOutage;
    const { context } = await here.decide('second', { subjectId: 's2' }, {}, () => here.forget({ subjectId: 's1' }));
    expect(context).toContain('marina');
    await here.recover();
    expect(await here.audit.explain({ runId: 'second' })).toMatchObject({ gaps: 1, verified: true });
    expect((await database.bytes()) + bytesOfFile(here.path)).not.toContain('marina');
  });

  it('takes the quotation on a volatile store too', async () => {
    const hindsight = site(create()).start({ store: localStore({ path: scratchFile(), volatile: true }) });
    await hindsight.decide('first', { subjectId: 's1' }, marina);
    await hindsight.run({ ...boats, runId: 'second' }, () => hindsight.forget({ subjectId: 's1' }));
    expect(JSON.stringify(await hindsight.audit.explain({ runId: 'second' }))).not.toContain('marina');
  });

  it.each([0, 60_000, -60_000])(
    "takes the person's own run and spares their next, with the eraser %i ms ahead",
    async (lead) => {
      const database = create();
      const [here, there] = [machine(database), machine(database, lead)];
      const { result } = await here.decide('during', { subjectId: 's1' }, marina, () =>
        there.forget({ subjectId: 's1' }),
      );
      expect(result).toMatchObject({ pending: 0 });
      await here.decide('after', { subjectId: 's1' });
      expect((await there.recall(boats)).map(({ id }) => id)).toEqual(['after']);
      expect(await database.bytes()).not.toContain('marina');
      expect(await there.audit.verify()).toMatchObject(sound);
    },
  );
});

it.each([0, 60_000, -60_000])(
  'an erasure that waits spares only what another machine, %i ms ahead, began later',
  async (lead) => {
    const database = create();
    const [here, there] = [machine(database), machine(database, lead)];
    await there.decide('before', { subjectId: 's1' });
    here.line.down = true;
    await there.decide('during', { subjectId: 's1' }, {}, () => here.forget({ subjectId: 's1' }));
    // Longer than the round trips that blur a reading of the store's clock.
    await sleep(isRemote ? 3000 : 300);
    await there.decide('after', { subjectId: 's1' });
    await here.recover();
    expect((await there.recall(boats)).map(({ id }) => id)).toEqual(['after']);
    expect(await there.audit.verify()).toMatchObject(sound);
  },
);

it("takes a waiting run with its outcome, also where that machine's own earlier erasure arrives last", async () => {
  const database = create();
  const [here, there] = [machine(database), machine(database, -60_000)];
  await here.decide('first', { subjectId: 's1' });
  here.line.down = true;
  await here.forget({ subjectId: 's1' });
  await here.decide('marina', { subjectId: 's1' });
  await here.recordOutcome({ category, id: 'marina', label: 'repaid' });
  await there.forget({ subjectId: 's1' });
  await sleep(isRemote ? 3000 : 300);
  await here.decide('after', { subjectId: 's1' });
  await here.recover();
  expect((await there.recall(boats)).map(({ id }) => id)).toEqual(['after']);
  expect(JSON.stringify(await database.records())).not.toContain('marina');
  expect(await there.audit.verify()).toMatchObject(sound);
});

describe('after a restart with the clock a minute behind', () => {
  async function restarted() {
    const database = create();
    const before = machine(database);
    await before.decide('r', { subjectId: 's1' }, marina);
    await before.close();
    return machine(database, -60_000, before.path);
  }

  it('an erasure in an outage takes what came before it, and not what follows', async () => {
    const here = await restarted();
    here.line.down = true;
    await here.forget({ subjectId: 's1' });
    await here.decide('after', { subjectId: 's1' });
    await here.recover();
    expect((await here.recall(boats)).map(({ id }) => id)).toEqual(['after']);
  });

  it('what follows two erasures in one outage stays', async () => {
    const database = create();
    const before = machine(database, -60_000);
    before.line.down = true;
    await before.forget({ subjectId: 's1' });
    await before.forget({ subjectId: 's1' });
    await before.decide('after', { subjectId: 's1' });
    await before.close();
    const here = machine(database, -60_000, before.path);
    await here.recover();
    expect((await here.recall(boats)).map(({ id }) => id)).toEqual(['after']);
  });

  it('a retry stands in the memory and in the explanation', async () => {
    const here = await restarted();
    await here.decide('r', { subjectId: 's1' }, { decision: 'approve' });
    expect(await here.recall(boats)).toMatchObject([{ decision: 'approve' }]);
    expect(await here.audit.explain({ runId: 'r' })).toMatchObject({ decision: 'approve' });
  });
});

describe('nothing of an erased run is left in', () => {
  it('a later run that was flagged as inconsistent with it', async () => {
    const database = create();
    const here = machine(database);
    await here.decide('marina', { subjectId: 's1', facts: { debt: 1 } }, { decision: 'refer-upstairs' });
    const { reflection } = await here.decide('later', { subjectId: 's2', facts: { debt: 1 } });
    expect(JSON.stringify(reflection)).toMatch(/inconsistent.*marina/);
    await here.forget({ subjectId: 's1' });
    expect(JSON.stringify(await database.records())).not.toMatch(/marina|upstairs/);
    expect(await here.audit.verify()).toMatchObject(sound);
  });

  it('an outcome that another machine recorded in an outage', async () => {
    const database = create();
    const [here, there] = [machine(database), machine(database)];
    await here.decide('marina', { subjectId: 's1' });
    there.line.down = true;
    await there.recordOutcome({ category, id: 'marina', label: 'absconded', correct: false });
    await there.recover();
    await here.forget({ subjectId: 's1' });
    expect(JSON.stringify(await database.records())).not.toMatch(/marina|absconded/);
    expect(await here.audit.verify()).toMatchObject(sound);
  });
});

describe('the trail', () => {
  const unnamed = async (database) => {
    const sealed = (await database.records()).filter(({ seal }) => seal);
    const named = new Set(sealed.flatMap(({ seal }) => seal.after.map(([key]) => key)));
    return sealed.filter(({ key }) => !named.has(key));
  };
  const burst = (hindsight) =>
    Promise.all(Array.from({ length: 80 }, (_, i) => hindsight.decide(`r${i}`, { limit: 0 })));

  it('closes behind a burst by itself, and leaves a small checkpoint', async () => {
    const { database, start } = site(create(), { secret });
    const hindsight = start();
    await burst(hindsight);
    await vi.waitFor(async () => expect(await unnamed(database)).toHaveLength(1), { timeout: 30_000, interval: 300 });
    expect(JSON.stringify((await hindsight.audit.verify()).checkpoint).length).toBeLessThan(400);
  });

  it('is closed by the next writer where the first died, so that a deletion shows with no checkpoint', async () => {
    const { database, start, recordOf } = site(create(), { secret });
    const [store, alive] = [database.open(), { still: true }];
    const dying = new Proxy(store, {
      get: (_, name) =>
        name === 'apply' && !alive.still ? () => Promise.reject(new Error('dead')) : store[name]?.bind?.(store),
    });
    await burst(start({ store: dying }));
    alive.still = false;
    const next = start();
    await next.decide('next');
    await next.flush();
    expect(await unnamed(database)).toHaveLength(1);
    for (const type of ['decision', 'memory']) await database.remove((await recordOf('r40', type)).key);
    expect(await next.audit.verify()).toMatchObject({ ok: false, problems: [{ code: 'missing' }] });
  });

  it('is closed behind runs that waited in the outbox of a process that is gone', async () => {
    const database = create();
    const [gone, ahead] = [machine(database), machine(database, 60_000)];
    gone.line.down = true;
    await gone.decide('waited');
    await gone.close();
    await ahead.decide('later');
    await machine(database, 0, gone.path).recover();
    expect((await unnamed(database)).map(({ body }) => JSON.parse(body).runId)).not.toContain('waited');
  });

  it('shows that a legal hold was deleted', async () => {
    const { database, start } = site(create(), { secret });
    const { audit } = start();
    await audit.hold({ caseId: 'c', reason: 'matter 7' });
    for (const { key, seal } of await database.records()) if (!seal) await database.remove(key);
    expect(await audit.verify()).toMatchObject({ ok: false, problems: [{ code: 'missing' }] });
  });
});
