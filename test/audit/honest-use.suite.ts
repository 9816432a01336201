import { localStore, type Store, withFallback } from 'genkitx-hindsight';
import { expect, it } from 'vitest';
import { create } from '../databases/current.js';
import { bytesOfFile } from '../databases/local.js';
import { scratchFile } from '../support/scratch.js';
import { category, DAY, secret, site, sound, withoutKey } from './site.js';

/** An instance with an outbox, whose line to the database can be cut. */
function machine({ database, start }: ReturnType<typeof site>) {
  const line = { up: true };
  const real = database.open();
  const calls = ['apply', 'get', 'list', 'scan', 'count', 'candidates', 'erase'].map((method) => [
    method,
    (...given: unknown[]) => (line.up ? real[method](...given) : Promise.reject(new Error('connection reset'))),
  ]);
  const primary: Store = { ...Object.fromEntries(calls), keySource: real.keySource, close: () => real.close() };
  const path = scratchFile();
  const hindsight = start({
    store: withFallback(primary, localStore({ path, volatile: false }), { deadlineMs: 50_000 }),
  });
  return {
    ...hindsight,
    outbox: () => bytesOfFile(path),
    cut: () => {
      line.up = false;
    },
    recover: async () => {
      line.up = true;
      await expect.poll(() => hindsight.flush(), { timeout: 30_000 }).toMatchObject({ pending: 0 });
    },
  };
}

it('weaves the records of short-lived instances into one chain, which shows a whole instance removed', async () => {
  const { database, start, recordOf } = site(create(), { secret });
  for (let i = 0; i < 12; i++) {
    const hindsight = start();
    await hindsight.decide(`r${i}`);
    await hindsight.close();
  }
  const { audit } = start();
  const verdict = await audit.verify();
  expect(verdict).toMatchObject({ ...sound, checked: 12 });
  expect(verdict.checkpoint.heads).toHaveLength(1);
  const { key } = await recordOf('r5');
  await database.remove(key);
  await database.remove((await recordOf('r5', 'memory')).key);
  expect((await audit.verify()).problems).toMatchObject([{ code: 'missing', key }]);
});

it('keeps the checkpoint small after bursts of instances that each write once', async () => {
  const { start } = site(create());
  for (const burst of ['x', 'y'])
    await Promise.all(Array.from({ length: 20 }, (_, i) => start().decide(`${burst}${i}`, { limit: 0 })));
  await start().decide('last');
  const verdict = await start().audit.verify();
  expect(verdict).toMatchObject({ ...sound, checked: 41 });
  expect(verdict.checkpoint.heads).toHaveLength(1);
});

it('verifies the work of concurrent writers whose clocks differ, failed runs and retries included', async () => {
  const { start, clock } = site(create(), { secret });
  const writers = [0, -DAY, DAY].map((skew) => start({ now: () => new Date(clock.time++ + skew) }));
  const { checkpoint } = await writers[0].audit.verify();
  await Promise.all(
    writers.map(async (writer, i) => {
      const failing = writer.run({ category, request: `boat loan w${i}`, runId: `w${i}` }, () =>
        Promise.reject(new Error('The model is down.')),
      );
      await expect(failing).rejects.toThrow('The model is down.');
      await Promise.all([writer.decide(`w${i}`), writer.decide(`v${i}`)]);
      await writer.decide(`w${i}`, {}, { decision: 'approve' });
      await writer.recordOutcome({ category, id: `w${i}`, correct: true, reason: 'Paid.', by: 'kim' });
    }),
  );
  const verdict = await start().audit.verify({ checkpoint });
  expect(verdict).toMatchObject({ ...sound, checked: 15 });
  expect(verdict.checkpoint.heads.length).toBeLessThanOrEqual(writers.length);
});

it('gives no verdict in an outage, and verifies once the outbox is replayed', async () => {
  const at = site(create(), { secret });
  const [here, there] = [machine(at), at.start()];
  await here.decide('before');
  const { checkpoint } = await here.audit.verify();
  here.cut();
  expect((await here.decide('during')).stored).toBe('outbox');
  await here.recordOutcome({ category, id: 'during', label: 'repaid' });
  await there.decide('elsewhere');
  await expect(here.audit.verify()).rejects.toMatchObject({ code: 'store_unavailable' });
  await here.recover();
  await at.start().decide('after');
  const verdict = await there.audit.verify({ checkpoint });
  expect(verdict).toMatchObject({ ...sound, checked: 5 });
  expect(verdict.checkpoint.heads).toHaveLength(1);
});

it.each(['this machine', 'another'])('verifies after %s erased someone whose run was in the outbox', async (who) => {
  const at = site(create(), { secret });
  const [here, there] = [machine(at), at.start()];
  here.cut();
  await here.decide('a', { subjectId: 'ann', request: 'boat loan zanzibar' });
  expect((await here.decide('b', { subjectId: 'bob' })).context).toContain('zanzibar');
  expect(here.outbox()).toContain('zanzibar');
  await (who === 'another' ? there : here).forget({ subjectId: 'ann' });
  if (who !== 'another') expect(here.outbox()).not.toContain('zanzibar');
  await here.recover();
  expect(await at.database.bytes()).not.toContain('zanzibar');
  expect(await there.audit.verify()).toMatchObject({ ...sound, checked: 3 });
});

it('holds a retained run that was forgotten in the outbox, and verifies after its sweep', async () => {
  const at = site(create(), { categories: { credit: { retainForDays: 30 } } });
  const here = machine(at);
  here.cut();
  await here.decide('a', { subjectId: 'ann', request: 'boat loan zanzibar' });
  expect(await here.forget({ subjectId: 'ann' })).toMatchObject({ erased: 1, held: 1 });
  await here.recover();
  expect(await at.database.bytes()).toContain('zanzibar');
  at.clock.time += 31 * DAY;
  expect(await here.audit.sweep()).toEqual({ destroyed: 1, held: 0 });
  expect((await at.database.bytes()) + here.outbox()).not.toContain('zanzibar');
  expect(await at.start().audit.verify()).toMatchObject(sound);
});

it.each(['before', 'after'])("erases an outcome's reason given in an outage, %s the replay", async (when) => {
  const at = site(create(), { secret });
  const [here, there] = [machine(at), at.start()];
  await there.decide('a', { subjectId: 'ann' });
  here.cut();
  await here.recordOutcome({ category, id: 'a', label: 'defaulted', reason: 'moved to zanzibar' });
  if (when === 'after') {
    await here.recover();
    expect(await there.audit.verify()).toMatchObject({ ...sound, checked: 2 });
    expect(await at.database.bytes()).toContain('zanzibar');
  }
  await there.forget({ subjectId: 'ann' });
  await here.recover();
  expect(JSON.stringify(await at.database.records())).not.toContain('zanzibar');
  expect(await there.audit.verify()).toMatchObject({ ...sound, checked: 3 });
});

it('verifies after writes of an outage were refused on replay', async () => {
  const at = site(create(), { secret });
  const [here, there] = [machine(at), at.start()];
  await there.decide('taken');
  here.cut();
  await here.recordOutcome({ category, id: 'mistyped', label: 'repaid' });
  await here.decide('taken', { request: 'another request' });
  await here.decide('next');
  await here.recover();
  expect(await here.flush()).toEqual({ pending: 0, setAside: 2 });
  expect(await there.audit.verify()).toMatchObject({ ...sound, checked: 4 });
  expect((await there.decide('taken')).stored).toBe('primary');
});

it('accepts a secret that is added or replaced, and keeps tenants apart', async () => {
  const { start, database } = site(create());
  const newer = 'the secret that came later';
  await site(withoutKey(database), { secret: [] }).start().decide('plain');
  await start({ secret }).decide('signed');
  const { decide, audit } = start({ secret: [newer, secret] });
  await decide('rotated');
  await decide('theirs', { tenantId: 'other' });
  const verdict = await audit.verify();
  expect(verdict).toMatchObject({ ...sound, checked: 3, vouched: { records: 1 } });
  expect(await start({ secret: newer }).audit.verify()).toMatchObject({ ...sound, checked: 3 });
  await expect(start({ secret }).decide('stale')).rejects.toThrow('another secret');
  expect(await audit.verify({ tenantId: 'other' })).toMatchObject({ ...sound, checked: 1 });
  await expect(audit.verify({ tenantId: 'other', checkpoint: verdict.checkpoint })).rejects.toThrow('another tenant');
});
