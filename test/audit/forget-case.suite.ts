import { expect, it } from 'vitest';
import { create } from '../databases/current.js';
import { category, DAY, secret, site, sound } from './site.js';

const hers = { caseId: 'loan-1', request: 'boat loan zanzibar' };
const days = (retainForDays: number) => ({ categories: { credit: { retainForDays } } });
const stored = async (database) => JSON.stringify(await database.records());

it.each([
  ['a run of nobody', { request: hers.request }, 'run-a'],
  ['a case', hers, 'loan-1'],
  ["a subject's case", { ...hers, subjectId: 'ann' }, 'loan-1'],
])('forgets %s with its outcomes and quotations, and the trail verifies', async (_, run, caseId) => {
  const { database, start } = site(create(), { secret });
  const { decide, recordOutcome, forget, audit, calibration, recall } = start();
  await decide('run-a', run, { confidenceScore: 0.2 });
  await recordOutcome({ category, id: 'run-a', label: 'defaulted', correct: false, reason: 'gambling debts' });
  expect((await decide('b')).context).toContain('zanzibar');
  const { checkpoint } = await audit.verify();
  const calibrated = await calibration({ category });

  const counts = { erased: 1, held: 0, pending: 0 };
  expect(await forget({ caseId, dryRun: true })).toEqual(counts);
  expect(await stored(database)).toContain('zanzibar');
  expect(await forget({ caseId })).toEqual(counts);
  expect(await stored(database)).not.toMatch(/zanzibar|gambling|run-a|loan-1/);
  expect(await calibration({ category })).not.toEqual(calibrated);
  expect(await recall({ category, request: 'boat loan' })).toMatchObject([{ id: 'b' }]);
  expect(await audit.explain({ runId: 'b' })).toMatchObject({
    gaps: 1,
    verified: true,
    memories: [{ id: '[erased]' }],
  });
  expect(await audit.verify({ checkpoint })).toMatchObject(sound);
});

it('forgets several cases that one run quotes, at once and twice over', async () => {
  const { database, start } = site(create(), { secret });
  const { decide, forget, audit } = start();
  for (const id of ['zanzibar', 'mombasa', 'c']) await decide(id);
  await Promise.all(['zanzibar', 'mombasa', 'zanzibar'].map((caseId) => forget({ caseId })));
  expect(await stored(database)).not.toMatch(/zanzibar|mombasa/);
  expect(await audit.verify()).toMatchObject(sound);
});

it("erases one category's case, and neither another tenant's nor a private note of that id", async () => {
  const { decide, retain, forget, recall } = site(create()).start();
  await decide('a', hers);
  await decide('b', { ...hers, category: 'fraud' });
  await decide('a', { ...hers, tenantId: 'other' });
  await retain({ category, userId: 'u', id: 'loan-1', text: 'Prefers email' });
  await expect(forget({ caseId: 'loan-1' })).rejects.toThrow('"credit" and "fraud"');
  expect(await forget({ caseId: 'loan-1', category })).toMatchObject({ erased: 1 });
  expect(await recall({ category: 'fraud', request: 'zanzibar' })).toHaveLength(1);
  expect(await recall({ category, tenantId: 'other', request: 'zanzibar' })).toHaveLength(1);
  expect(await recall({ category, userId: 'u', request: 'email' })).toHaveLength(1);
});

it('keeps a held case until the hold is released', async () => {
  const { database, start } = site(create(), { secret });
  const { decide, forget, audit } = start();
  await decide('a', { request: hers.request });
  await audit.hold({ caseId: 'a' });
  expect(await forget({ caseId: 'a' })).toEqual({ erased: 1, held: 1, pending: 0 });
  expect(await audit.explain({ runId: 'a' })).toMatchObject({ held: true, verified: true });
  await audit.release({ caseId: 'a' });
  expect(await stored(database)).not.toContain('zanzibar');
  expect(await audit.verify()).toMatchObject(sound);
});

it('does not vouch for a record that was edited before the erasure', async () => {
  const { database, start, recordOf } = site(create(), { secret });
  const { decide, forget, audit } = start();
  await decide('a', hers);
  await decide('b');
  const record = await recordOf('b');
  const edited = { ...record, body: record.body.replace('Declined', 'Approved') };
  await database.open().apply([
    { op: 'drop', key: record.key },
    { op: 'put', record: edited },
  ]);
  await forget({ caseId: 'loan-1' });
  expect((await audit.verify()).problems).toContainEqual(expect.objectContaining({ code: 'edited', key: record.key }));
});

it.each([
  ['a run', ({ decide }) => decide('c', { request: 'car' })],
  ['a note', ({ retain }) => retain({ category, text: 'car' })],
  ['a list', async ({ audit }) => expect((await audit.list()).records).toMatchObject([{ runId: 'b' }])],
  ['an explanation', ({ audit }) => expect(audit.explain({ runId: 'a' })).rejects.toThrow('no record')],
])('destroys what retention had kept with %s, once it is due', async (_, use) => {
  const { database, start, clock } = site(create(), { secret, ...days(30) });
  const hindsight = start();
  await hindsight.decide('a', hers);
  await hindsight.decide('b');
  expect(await hindsight.forget({ caseId: 'loan-1' })).toEqual({ erased: 1, held: 1, quotationsHeld: 1, pending: 0 });
  clock.time += 29 * DAY;
  await hindsight.retain({ category, text: 'van' });
  expect(await hindsight.audit.explain({ runId: 'a' })).toMatchObject({ held: true });
  clock.time += 2 * DAY;
  await use(hindsight);
  expect(await stored(database)).not.toContain('zanzibar');
  expect(await hindsight.audit.verify()).toMatchObject(sound);
});

it('keeps to the period that applied at the erasure, on an instance with no settings', async () => {
  const { start, clock } = site(create(), { secret });
  await start().decide('a', { subjectId: 'ann' });
  await start(days(30)).forget({ subjectId: 'ann' });
  clock.time += DAY;
  expect((await start().audit.list()).records).toMatchObject([{ held: true }]);
});
