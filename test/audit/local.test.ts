import { expect, it, onTestFinished, vi } from 'vitest';
import { localDatabase } from '../databases/local.js';
import { category, site, sound } from './site.js';

it('erases all of 1,250 notes', async () => {
  const { database, start } = site(localDatabase());
  const { retainMany, forget, recall } = start();
  await retainMany(Array.from({ length: 1250 }, (_, i) => ({ category, userId: 'ann', text: `zanzibar ${i}` })));
  expect((await forget({ userId: 'ann', dryRun: true })).erased).toBe(1250);
  expect((await forget({ userId: 'ann' })).erased).toBe(1250);
  expect(await recall({ category, userId: 'ann', request: 'zanzibar' })).toEqual([]);
  expect((await database.bytes()).includes('zanzibar')).toBe(false);
});

it('verifies a trail of several pages, and ends where its index was changed to make the pages go round', async () => {
  const { database, start, trail } = site(localDatabase());
  const { decide, audit } = start();
  for (let i = 0; i < 210; i++) await decide(`r${i}`, { limit: 0 });
  expect(await audit.verify()).toMatchObject({ ...sound, checked: 210, checkpoint: { heads: [expect.anything()] } });
  const records = await trail();
  await database.move(records[0].key, records[199].at + 1);
  expect((await audit.verify()).problems).toMatchObject([{ code: 'hidden', runId: 'r0' }]);
  await database.move(records[0].key, records[0].at);
  await database.move(records[205].key, records[198].at + 1);
  expect((await audit.verify()).problems).toMatchObject([{ code: 'hidden', runId: 'r205' }]);
});

it('refuses an empty, double or misspelt name, and erases nothing', async () => {
  const { database, start } = site(localDatabase());
  const { decide, forget, audit } = start();
  await decide('a', { userId: 'ann', subjectId: 'ann' });
  const before = await database.records();
  const names = [undefined, {}, { userId: '' }, { userId: 'ann', subjectId: 'ann' }, { userID: 'ann' }];
  const calls = [
    ...[...names, { userId: 'ann', tenantId: '' }].flatMap((name) => [() => forget(name), () => audit.hold(name)]),
    ...[{ dryrun: true }, { dryRun: 'yes' }].map((more) => () => forget({ userId: 'ann', ...more })),
    ...[null, {}, 'abc', { tenantId: 'default', heads: [['x']] }].map(
      (checkpoint) => () => audit.verify({ checkpoint }),
    ),
    () => audit.sweep({ tenant: 'other' }),
  ];
  for (const call of calls) await expect(call()).rejects.toMatchObject({ code: 'invalid_argument' });
  expect(await database.records()).toEqual(before);
  expect(() => start({ secret: 'short' })).toThrow('16 characters');
});

it("names another writer's new record, without reading again the ones that it has looked at", async () => {
  const { database, clock, start, recordOf } = site(localDatabase());
  const store = database.open();
  const list = vi.spyOn(store, 'list');
  const [one, other] = [start({ store }), start()];
  for (const id of ['r0', 'r1', 'r2']) await other.decide(id);
  clock.time += 60_000;
  await one.decide('r3');
  await other.decide('r4');
  const later = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 60_000);
  onTestFinished(() => later.mockRestore());
  list.mockClear();
  await one.decide('r5');
  const read = (await Promise.all(list.mock.results.map(({ value }) => value))).flat().filter(({ seal }) => seal);
  const [r3, r4] = [await recordOf('r3'), await recordOf('r4')];
  expect(read.map(({ key }) => key)).toEqual([r4.key, r3.key]);
  expect((await recordOf('r5')).seal.after.map(([key]) => key)).toContain(r4.key);
});
