import { expect, it } from 'vitest';
import { create } from '../databases/current.js';
import { category, secret, site, sound } from './site.js';

const HER_WORDS = /zanzibar|gambling|annabel|falconer|case-of-hers/i;

it("takes a subject's words out of recall, lessons, profiles, others' contexts and the database", async () => {
  const { database, start, recordOf } = site(create(), { secret });
  const model = async (prompt: string) => (prompt.includes('zanzibar') ? 'One is in zanzibar [1].' : 'Boats [1].');
  const [here, there] = [start({ model }), start({ model })];
  const hers = { subjectId: 'annabel', caseId: 'case-of-hers', request: 'boat loan zanzibar' };
  await here.decide('b', { subjectId: 'bob', facts: { amount: 2 } });
  await here.recordOutcome({ category, id: 'b', correct: false, reason: 'late payments' });
  await here.decide('a', { ...hers, facts: { job: 'falconer' } }, { confidenceScore: 0.1 });
  await here.recordOutcome({ category, id: 'a', correct: false, reason: 'gambling debts' });
  await here.retain({ category: 'support', text: 'Annabel rang.', subjectId: 'annabel' });
  await here.run({ category, ...hers }, () => Promise.reject(new Error('No zanzibar.'))).catch(String);
  const { context } = await here.decide('c', { subjectId: 'cy', facts: { amount: 3 } });
  expect(context).toMatch(/zanzibar/);
  const views = (hindsight: typeof here) =>
    Promise.all(
      [
        hindsight.recall({ category, request: 'boat loan' }),
        hindsight.recall({ category: 'support', request: 'rang' }),
        hindsight.lessons.list({ category }),
        hindsight.reflect({ category, question: 'boat loan' }),
        hindsight.reflect({ category }),
        hindsight.decide('peek', { readOnly: true }),
      ].map(async (view) => HER_WORDS.test(JSON.stringify(await view))),
    );
  for (const hindsight of [here, there]) expect(await views(hindsight)).not.toContain(false);
  const { checkpoint } = await here.audit.verify();
  expect(await database.bytes()).toMatch(HER_WORDS);

  expect(await here.forget({ subjectId: 'annabel' })).toEqual({ erased: 2, held: 0, pending: 0 });
  expect((await database.bytes()).match(HER_WORDS)?.[0]).toBeUndefined();
  for (const hindsight of [here, there]) expect(await views(hindsight)).not.toContain(true);
  const quotes = (await recordOf('c')).quotes.map(({ text }) => text);
  expect(quotes).toContain(null);
  expect(quotes.join()).toContain('boat loan b');
  expect(await there.audit.verify({ checkpoint })).toMatchObject({ ...sound, checked: 7 });
});

it('counts in a dry run what it then erases, and changes nothing', async () => {
  const { database, start } = site(create(), { categories: { credit: { retainForDays: 30 } } });
  const { decide, forget } = start();
  await decide('a', { subjectId: 'ann' });
  await decide('again', { subjectId: 'ann', facts: { amount: 1 } });
  await decide('b', { subjectId: 'bob', facts: { amount: 2 } });
  await decide('chat', { category: 'support', subjectId: 'ann' });
  const before = await database.records();
  const counts = { erased: 3, held: 2, quotationsHeld: 1, pending: 0 };
  expect(await forget({ subjectId: 'ann', dryRun: true })).toEqual(counts);
  expect(await database.records()).toEqual(before);
  expect(await forget({ subjectId: 'ann' })).toEqual(counts);
  expect(await forget({ subjectId: 'ann' })).toEqual({ ...counts, erased: 0 });
});

it('leaves alone a namesake in another tenant or role, and what the person does afterwards', async () => {
  const { start } = site(create());
  const { decide, forget, recall, audit } = start();
  const ids = async (scope: object) => (await recall({ category, request: 'boat', ...scope })).map(({ id }) => id);
  await decide('private', { userId: 'ann' });
  await decide('subject', { subjectId: 'ann' });
  await decide('abroad', { tenantId: 'other', userId: 'ann' });
  expect((await forget({ userId: 'ann' })).erased).toBe(1);
  expect(await ids({ userId: 'ann' })).toEqual(['subject']);
  expect(await ids({ tenantId: 'other', userId: 'ann' })).toEqual(['abroad']);
  await decide('later', { userId: 'ann' });
  await audit.sweep();
  expect(await ids({ userId: 'ann' })).toContain('later');
  expect(await audit.verify()).toMatchObject({ ...sound, checked: 4 });
});
