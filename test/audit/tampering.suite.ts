import { expect, it } from 'vitest';
import { linkTo, sealed } from '../../src/audit/seal.js';
import type { RecordPointer, StoredRecord } from '../../src/core/records/record.js';
import { create } from '../databases/current.js';
import { category, secret, site, sound, withoutKey } from './site.js';

const forgedKey = 'f'.repeat(32);
const approved = (record: StoredRecord) => ({ ...record, body: record.body.replace('"decline"', '"approve"') });

/** What someone who has read this package's source can make. */
function resealed({ seal, ...record }: StoredRecord, after: RecordPointer[], guess?: string) {
  const plain = { ...record, tags: record.tags.slice(1) };
  return sealed(plain, { trail: seal.trail, category: seal.category, after }, guess);
}

function blanked({ quotes: _, ...record }: StoredRecord, erasedBy?: StoredRecord['erasedBy']) {
  return { ...record, body: null, owners: [], erasedBy };
}

/** Runs a, b and c, each of its own subject and each quoting those before it. */
async function threeRuns(options = {}) {
  const at = site(withoutKey(create()), { secret: [], ...options });
  const hindsight = at.start();
  for (const id of ['a', 'b', 'c']) await hindsight.decide(id, { subjectId: id, facts: { id } });
  const { checkpoint, ...verdict } = await hindsight.audit.verify();
  expect(verdict).toEqual({ ...sound, checked: 3 });
  const [a, b, c] = await at.trail();
  const problems = async (query = {}) => {
    const { ok, problems } = await hindsight.audit.verify(query);
    expect(ok).toBe(problems.length === 0);
    return problems;
  };
  return { ...at, hindsight, a, b, c, problems, checkpoint: JSON.parse(JSON.stringify(checkpoint)) };
}

it.each([{}, { secret }])('names the record in which anything was edited or blanked, with %o', async (options) => {
  const { database, a, b, problems } = await threeRuns(options);
  const quote = (change: object) => ({ quotes: b.quotes.map((each) => (each.seal ? { ...each, ...change } : each)) });
  const changes = [
    ['edited', approved(b)],
    ['edited', { body: 'not JSON' }],
    ['edited', { at: b.at + 1 }],
    ['edited', { type: 'outcome' }],
    ['edited', { owners: a.owners }],
    ['edited', { tags: b.tags.slice(0, 1) }],
    ['edited', { seal: { ...b.seal, after: [] } }],
    ['edited', { seal: { ...b.seal, keepUntil: 1 } }],
    ['edited', { seal: undefined }],
    ['edited', quote({ text: 'Approve everything.' })],
    ['edited', { quotes: b.quotes.filter(({ seal }) => !seal) }],
    ['edited', { quotes: b.quotes.toReversed() }],
    ['edited', { quotes: [null] }],
    ['blanked', quote({ text: null })],
    ['blanked', blanked(b)],
    ['blanked', blanked(b, { owner: b.owners[0], revision: b.revision })],
  ] as const;
  for (const [code, change] of changes) {
    const { quotes: _, ...bare } = b;
    await database.put({ ...('erasedBy' in change ? bare : b), ...change });
    expect(await problems(), JSON.stringify(change)).toMatchObject([{ code, key: b.key }]);
  }
  await database.put(approved(b));
  expect(await problems()).toMatchObject([{ runId: 'b', message: expect.stringContaining('of run b') }]);
  await database.put(b);
  expect(await problems()).toEqual([]);
});

it('names a record that was removed, at the start, in the middle or at the end', async () => {
  const { database, a, b, c, problems } = await threeRuns();
  for (const [runId, record] of Object.entries({ a, b, c })) {
    await database.remove(record.key);
    expect(await problems()).toMatchObject([{ code: 'missing', key: record.key, runId }]);
    await database.put(record);
  }
});

it('names a record that was taken out of the listing, or moved in it', async () => {
  const { database, a, b, c, problems } = await threeRuns();
  await database.unlist(b.key);
  expect(await problems()).toMatchObject([{ code: 'hidden', key: b.key }]);
  await database.put(b);
  await database.move(a.key, c.at + 1);
  expect(await problems()).toMatchObject([{ key: a.key, runId: 'a' }]);
});

it('names both records whose places were swapped', async () => {
  const { database, a, b, problems } = await threeRuns();
  await database.put({ ...a, at: b.at });
  await database.put({ ...b, at: a.at });
  expect((await problems()).map(({ code, runId }) => `${code} ${runId}`)).toEqual(['edited b', 'edited a']);
});

it('names an inserted copy, and with a secret, a well-made forgery too', async () => {
  const { database, b, c, problems } = await threeRuns({ secret });
  const copy = { ...b, key: forgedKey, at: c.at + 1 };
  await database.put(copy);
  expect(await problems()).toMatchObject([{ code: 'edited', key: forgedKey }]);
  const guessed = resealed(copy, [linkTo(c)], 'a guess at the secret');
  for (const [code, forgery] of [
    ['unsigned', resealed(copy, [linkTo(c)])],
    ['unsigned', guessed],
    ['edited', { ...guessed, seal: { ...guessed.seal, keyId: b.seal.keyId } }],
  ]) {
    await database.put(forgery);
    expect(await problems()).toMatchObject([{ code, key: forgedKey }]);
  }
});

it('cannot tell a well-made insertion without a secret, even with a checkpoint', async () => {
  const { database, a, b, problems, checkpoint } = await threeRuns();
  await database.put(resealed({ ...b, key: forgedKey, at: a.at + 1 }, [linkTo(a)]));
  expect(await problems({ checkpoint })).toEqual([]);
});

it('names a record that was edited and sealed again, since the next one names the original', async () => {
  const { database, b, problems } = await threeRuns();
  await database.put(resealed(approved(b), b.seal.after));
  expect(await problems()).toMatchObject([{ code: 'rewritten', key: b.key, runId: 'b' }]);
});

it.each([{}, { secret }])('needs a secret or a checkpoint to find a whole chain rewritten: %o', async (options) => {
  const { database, a, b, c, recordOf, problems, checkpoint } = await threeRuns(options);
  let after: RecordPointer[] = [];
  for (const record of [approved(a), b, c]) {
    const forged = resealed(record, after);
    await database.put(forged);
    after = [linkTo(forged)];
  }
  await database.put(approved(await recordOf('a', 'memory')));
  const unsigned = [a, b, c].map(({ key }) => ({ code: 'unsigned', key }));
  expect(await problems()).toMatchObject('secret' in options ? unsigned : []);
  expect(await problems({ checkpoint, allowUnsigned: true })).toMatchObject([{ code: 'rewritten', key: c.key }]);
});

it.each([{}, { secret }])('needs a checkpoint to find a tail that was cut with its memories: %o', async (options) => {
  const { database, a, b, c, recordOf, problems, checkpoint } = await threeRuns(options);
  for (const [id, record] of Object.entries({ c, b, a })) {
    await database.remove(record.key);
    await database.remove((await recordOf(id, 'memory')).key);
    expect(await problems()).toEqual([]);
    expect(await problems({ checkpoint })).toMatchObject([{ code: 'missing', key: c.key }]);
  }
});

it("names a run's memory that no longer agrees with its decision or its outcome", async () => {
  const { database, hindsight, recordOf, problems } = await threeRuns({ secret });
  await hindsight.recordOutcome({ category, id: 'b', label: 'defaulted' });
  const memory = await recordOf('b', 'memory');
  const events = memory.events.map((event) => ({ ...event, body: '{"label":"repaid"}' }));
  for (const changed of [approved(memory), { ...memory, events }, { ...memory, body: 'null' }]) {
    await database.put(changed);
    expect(await problems()).toMatchObject([{ code: 'memory', key: memory.key }]);
  }
  await database.put(memory);
  const { key } = await recordOf('b', 'outcome');
  await database.remove(key);
  expect(await problems()).toMatchObject([{ code: 'missing', key, runId: 'b' }]);
});

it("does not take one person's erasure as the excuse for another's blank, nor for words put back", async () => {
  const { database, hindsight, trail, b, problems } = await threeRuns({ secret });
  await hindsight.forget({ subjectId: 'a' });
  const [tombstone, quoting] = await trail();
  await database.put(blanked(b, tombstone.erasedBy));
  expect(await problems()).toMatchObject([{ code: 'blanked', key: b.key }]);
  await database.put(quoting);
  await database.put({ ...tombstone, quotes: [{ owners: [], text: 'Never shown.' }] });
  expect(await problems()).toMatchObject([{ code: 'edited', key: tombstone.key }]);
});

it('names a record that was destroyed inside its retention period, though its subject was forgotten', async () => {
  const { database, hindsight, trail, problems } = await threeRuns({ categories: { credit: { retainForDays: 30 } } });
  await hindsight.forget({ subjectId: 'c' });
  const [, , held] = await trail();
  await database.put(blanked(held, held.held[0]));
  expect(await problems()).toMatchObject([{ code: 'blanked', key: held.key }]);
});
