import { expect, it } from 'vitest';
import { create } from '../databases/current.js';
import { category, DAY, secret, site, sound } from './site.js';

const hers = { subjectId: 'ann', caseId: 'loan-1', request: 'boat loan zanzibar' };
const days = (retainForDays: number) => ({ categories: { credit: { retainForDays } } });

it('keeps a retained decision out of recall, and destroys it and its quotations when their time comes', async () => {
  const { database, start, clock, recordOf } = site(create(), { secret, ...days(30) });
  const { decide, recordOutcome, forget, recall, audit } = start();
  await decide('a', hers);
  await recordOutcome({ category, id: 'a', label: 'defaulted', reason: 'gambling debts' });
  clock.time += 10 * DAY;
  const { context } = await decide('b', { subjectId: 'bob' });
  const { checkpoint } = await audit.verify();
  expect(await forget({ subjectId: 'ann' })).toEqual({ erased: 1, held: 1, quotationsHeld: 1, pending: 0 });
  expect(await recall({ category, request: 'zanzibar' })).toEqual([]);
  expect((await recordOf('a')).body).toContain('zanzibar');
  expect((await recordOf('a', 'outcome')).body).toContain('gambling');
  expect(await audit.sweep()).toEqual({ destroyed: 0, held: 2 });
  expect(await audit.verify({ checkpoint })).toMatchObject(sound);

  clock.time += 21 * DAY;
  expect(await audit.sweep()).toEqual({ destroyed: 1, held: 1 });
  await expect(recordOf('a')).rejects.toThrow('no decision');
  expect((await recordOf('b')).quotes.map(({ text }) => text).join('')).toBe(context);
  expect(await audit.verify({ checkpoint })).toMatchObject(sound);

  clock.time += 10 * DAY;
  expect(await audit.sweep()).toEqual({ destroyed: 1, held: 0 });
  expect((await database.bytes()).match(/zanzibar|gambling/)?.[0]).toBeUndefined();
  expect((await recordOf('b')).body).toContain('boat loan b');
  expect(await audit.sweep()).toEqual({ destroyed: 0, held: 0 });
  expect(await audit.verify({ checkpoint })).toMatchObject(sound);
});

it.each([
  ['dropped', days(30), {}],
  ['added', {}, days(30)],
])('keeps a record whose retention period was %s after it was written', async (_how, then, today) => {
  const { start } = site(create());
  await start(then).decide('a', hers);
  expect((await start(today).forget({ subjectId: 'ann' })).held).toBe(1);
});

it.each([{ subjectId: 'ann' }, { caseId: 'loan-1' }])(
  'keeps what a hold on %o covers until its release',
  async (on) => {
    const { database, start, clock } = site(create(), { secret });
    const { decide, forget, recall, audit } = start();
    await decide('a', hers);
    await start().audit.hold({ ...on, reason: 'matter 7' });
    await audit.release({ ...on, tenantId: 'other' });
    expect(await forget({ subjectId: 'ann' })).toEqual({ erased: 1, held: 1, pending: 0 });
    expect(await recall({ category, request: 'zanzibar' })).toEqual([]);
    clock.time += 10_000 * DAY;
    expect(await audit.sweep()).toEqual({ destroyed: 0, held: 1 });
    expect(await database.bytes()).toContain('zanzibar');
    await audit.release(on);
    expect(await database.bytes()).not.toContain('zanzibar');
    expect(await audit.verify()).toMatchObject({ ...sound, checked: 4 });
  },
);

it('sweeps neither what came after the erasure nor what a later hold covers', async () => {
  const { start, clock, recordOf } = site(create(), days(30));
  const { decide, forget, recall, audit } = start();
  await decide('a', hers);
  await decide('b', { subjectId: 'ann', caseId: 'loan-2', limit: 0 });
  await forget({ subjectId: 'ann' });
  await decide('returned', { subjectId: 'ann' });
  await audit.hold({ caseId: 'loan-2' });
  clock.time += 31 * DAY;
  expect(await audit.sweep()).toEqual({ destroyed: 1, held: 1 });
  for (const id of ['b', 'returned']) expect((await recordOf(id)).body).toContain(`boat loan ${id}`);
  expect(await recall({ category, request: 'boat' })).toMatchObject([{ id: 'returned' }]);
  expect(await audit.verify()).toMatchObject(sound);
});
