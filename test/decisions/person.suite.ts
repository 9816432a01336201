import { writeFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it } from 'vitest';
import { countWaiting } from '../../src/analysis/reports/memories.js';
import { archiveLines } from '../../src/files/archive.js';
import { restore, surveyArchive } from '../../src/files/restore.js';
import { category, DAY, secret, site, sound } from '../audit/site.js';
import { create } from '../databases/current.js';
import { behindFallback } from '../databases/fallback.js';
import { down } from '../stores/fallback/set-up.js';
import { scratchFile } from '../support/scratch.js';

const credit = { adverseOutcomes: ['defaulted'], excludeFacts: ['religion'] };
const loan = { category, caseId: 'loan-1' };
const approval = { ...loan, decision: 'approve', reasons: ['Payslips from zanzibar'], by: 'a.smith' };
const refusal = { ...loan, decision: 'decline', reasons: ['Forged payslips'], by: 'b.jones' };
const refer = { decision: 'refer', reasons: ['Income is unproven'], confidenceScore: 0.99 };
const queued = async (hindsight, query = {}) => (await hindsight.reviewQueue(query)).runs.map(({ id }) => id);

async function referred(settings = {}) {
  const at = site(create(), { secret, categories: { credit: { ...credit, ...settings } } });
  const events = [];
  const hindsight = at.start({ onEvent: (event) => events.push(event) });
  const run = (id = 'a', answer = {}, on = hindsight) =>
    on.decide(id, { caseId: 'loan-1', subjectId: 'ann' }, { ...refer, ...answer });
  await run();
  return { ...at, hindsight, run, events };
}

it('queues a confident referral once for its case, until a person decides it', async () => {
  const { hindsight, run } = await referred();
  await run('b');
  await hindsight.decide('alone', {}, refer);
  await hindsight.recordOutcome({ ...loan, label: 'repaid', correct: true });
  expect(await queued(hindsight)).toEqual(['b', 'alone']);
  expect(await countWaiting(hindsight.store, { tenantId: 'default' })).toBe(2);
  expect(await queued(hindsight, { limit: 1 })).toEqual(['b']);
  expect(await hindsight.finalDecision(loan)).toMatchObject({ decision: 'refer', decidedBy: 'model', runId: 'b' });

  await hindsight.override({ ...approval, decision: 'escalate' });
  expect(await queued(hindsight)).toEqual(['b', 'alone']);
  await hindsight.override(approval);
  await hindsight.override({ ...approval, caseId: undefined, runId: 'alone' });
  expect(await queued(hindsight)).toEqual([]);
  expect(await hindsight.audit.verify()).toMatchObject(sound);
});

it('keeps every decision, lets the latest stand, and takes a repeat once', async () => {
  const { hindsight, start, events } = await referred();
  const { at, stored } = await hindsight.override(approval);
  expect(stored).toBe('primary');
  expect(await hindsight.override(approval)).toMatchObject({ stored: 'repeated', at });
  const other = start({ now: () => new Date(Date.parse(at) - DAY) });
  await other.override(refusal);

  const { decision, reasons, by } = refusal;
  const final = { decision, reasons, by, decidedBy: 'person', runId: 'a' };
  expect(await hindsight.finalDecision(loan)).toEqual({ ...final, at: expect.any(String) });
  const first = await hindsight.audit.list({ decidedBy: 'person', since: at, limit: 1 });
  expect(first.records).toMatchObject([{ ...final, ...loan }]);
  expect((await other.audit.list({ decidedBy: 'person', after: first.next })).records).toMatchObject([approval]);
  expect((await other.audit.list({ decidedBy: 'model' })).records).toMatchObject([{ decision: 'refer' }]);
  expect(await other.audit.explain({ runId: 'a' })).toMatchObject({ overrides: [approval, refusal], verified: true });
  expect(await other.audit.explain({ runId: 'a', format: 'markdown' })).toContain(
    '| b.jones | Forged payslips | yes |',
  );
  expect(events.filter(({ type }) => type === 'overridden')).toMatchObject([{ ...loan, previous: 'refer' }]);
});

it('loses nothing when people, an outcome and a retry race', async () => {
  const { hindsight, start, run } = await referred();
  await Promise.all([
    ...[approval, refusal, { ...approval, by: 'c.wu' }].map((decision) => start().override(decision)),
    start().recordOutcome({ ...loan, label: 'repaid' }),
    run('a', {}, start()),
  ]);
  const { records } = await hindsight.audit.list({ decidedBy: 'person' });
  expect(records.map(({ by }) => by).sort()).toEqual(['a.smith', 'b.jones', 'c.wu']);
  expect(await hindsight.finalDecision(loan)).toMatchObject({ by: records[0].by });
  const [memory] = await hindsight.recall({ category, where: { subjectId: 'ann' } });
  expect(memory).toMatchObject({ outcome: { label: 'repaid' }, overruled: { length: 3 } });
  expect(await queued(hindsight)).toEqual([]);
  expect(await hindsight.audit.verify()).toMatchObject(sound);
});

it('is undone by neither a retry nor a later run, which is queued if it differs', async () => {
  const { hindsight, run } = await referred();
  await hindsight.override(approval);
  await run('a');
  expect(await queued(hindsight)).toEqual([]);
  await run('b', { decision: 'decline' });
  expect(await hindsight.finalDecision({ category, runId: 'b' })).toMatchObject({ decision: 'approve', runId: 'a' });
  expect(await queued(hindsight)).toEqual(['b']);
  expect(await hindsight.override(approval)).toMatchObject({ stored: 'primary', runId: 'b' });
  expect(await queued(hindsight)).toEqual([]);
  expect(await hindsight.audit.verify()).toMatchObject(sound);
});

it("gives a person's decision to whoever runs the case again, but no approval of facts that they never saw", async () => {
  const { hindsight, run } = await referred();
  const { decision, reasons } = refusal;
  await hindsight.override(refusal);
  const again = (id, facts, answer) => hindsight.decide(id, { caseId: 'loan-1', facts }, { decision: answer });
  const persons = { decision, reasons, decidedBy: 'person', result: 'Declined.' };
  expect(await run('a', { decision: 'approve' })).toMatchObject(persons);
  expect(await again('b', { amount: 5 }, 'approve')).toMatchObject(persons);
  await hindsight.override(approval);
  expect(await run('a')).toMatchObject({ decision: 'refer', decidedBy: 'model' });
  expect(await again('c', { amount: 5 }, 'decline')).toMatchObject({ decision: 'approve', decidedBy: 'person' });
  expect(await again('d', { amount: 5000 }, 'decline')).toMatchObject({ decision: 'decline', decidedBy: 'model' });
  const other = await hindsight.decide('e', { caseId: 'loan-2', facts: { amount: 5 } });
  expect(other).toMatchObject({ decision: 'decline', decidedBy: 'model' });
});

it("keeps a person's own referral in the queue through a retry", async () => {
  const { hindsight, run } = await referred();
  await hindsight.override({ ...approval, decision: 'escalate' });
  await run('a', { decision: 'approve' });
  expect(await queued(hindsight)).toEqual(['a']);
});

it('decides an imported case, which keeps the decision when it is retained again', async () => {
  const { hindsight } = await referred();
  const note = { category, id: 'old', caseId: 'old', text: 'Case', facts: { income: 1 }, decision: 'decline' };
  await hindsight.retain(note);
  await hindsight.override({ ...approval, caseId: 'old' });
  await hindsight.retain({ ...note, facts: { income: 2 } });
  expect(await hindsight.recall({ category, where: { facts: { income: 2 } } })).toMatchObject([
    { decision: 'approve' },
  ]);
  await expect(hindsight.retain({ ...note, subjectId: 'bob' })).rejects.toMatchObject({ code: 'conflict' });
  expect(await hindsight.audit.verify()).toMatchObject(sound);
});

it('refuses bad input and other scopes, and stores no card number or hidden fact', async () => {
  const { hindsight, database } = await referred();
  for (const [code, change] of [
    ['invalid_argument', { decision: 'aprove' }],
    ['invalid_argument', { decision: 'decline', reasons: [' '] }],
    ['invalid_argument', { by: '' }],
    ['invalid_argument', { reasons: 'Payslips' }],
    ['invalid_argument', { runId: 'a' }],
    ['limit_exceeded', { reasons: ['a'.repeat(5000)] }],
    ['not_found', { caseId: 'loan-2' }],
    ['not_found', { tenantId: 'other' }],
    ['not_found', { category: 'fraud' }],
    ['not_found', { userId: 'ann' }],
  ])
    await expect(hindsight.override({ ...approval, ...change }), JSON.stringify(change)).rejects.toMatchObject({
      code,
    });
  const { result } = await hindsight.run({ category: 'chat', request: 'try', readOnly: true }, async () => {
    return (await hindsight.override(approval)).stored;
  });
  expect(result).toBe('none');
  expect((await hindsight.audit.list({ decidedBy: 'person' })).records).toEqual([]);

  await hindsight.override({ ...approval, reasons: ['Card 4111 1111 1111 1111 is hers', 'religion: quaker'] });
  expect(JSON.stringify(await database.records())).not.toMatch(/4111 1111|quaker/);
});

it('fails in an outage, rather than answer from a copy or wait in the outbox', async () => {
  const primary = memoryStore();
  const hindsight = site(create(), { secret }).start({ store: behindFallback(primary) });
  await hindsight.decide('a', loan, refer);
  primary.fault = down;
  await expect(hindsight.override(approval)).rejects.toMatchObject({ code: 'store_unavailable' });
  await expect(hindsight.finalDecision(loan)).rejects.toMatchObject({ code: 'store_unavailable' });
  expect(await queued(hindsight)).toEqual(['a']);
});

it('verifies no forged, deleted or rolled-back override', async () => {
  const { hindsight, database, recordOf } = await referred();
  const before = await recordOf('a', 'memory');
  await hindsight.override(approval);
  const [memory, entry] = [await recordOf('a', 'memory'), await recordOf('a', 'override')];
  const problems = async () => {
    expect((await hindsight.audit.explain({ runId: 'a' })).verified).toBe(false);
    return (await hindsight.audit.verify()).problems.map(({ code }) => code);
  };
  for (const forged of [
    before,
    { ...memory, overrides: undefined },
    { ...memory, body: memory.body.replace('a.smith', 'b.jones') },
    { ...memory, body: memory.body.replace('"refer"', '"approve"') },
  ]) {
    await database.put(forged);
    expect(await problems()).toEqual(['memory']);
  }
  await database.put(memory);
  await database.put({ ...entry, body: entry.body.replace('a.smith', 'b.jones') });
  expect(await problems()).toEqual(['edited']);
  await database.remove(entry.key);
  expect(await problems()).toContain('missing');
});

it.each([{ subjectId: 'ann' }, { caseId: 'loan-1' }, { caseId: 'a' }])(
  'is exported, and erased with %o once its retention is over',
  async (who) => {
    const { hindsight, database, clock } = await referred({ retainForDays: 30 });
    await hindsight.override(approval);
    expect(await Readable.from(hindsight.audit.export({ subjectId: 'ann' })).toArray()).toContainEqual(
      expect.objectContaining({ type: 'override', data: expect.objectContaining(approval) }),
    );
    await hindsight.forget(who);
    await expect(hindsight.override(refusal)).rejects.toMatchObject({ code: 'not_found' });
    expect((await hindsight.audit.list({ decidedBy: 'person' })).records).toMatchObject([{ held: true }]);
    clock.time += 31 * DAY;
    await hindsight.audit.sweep();
    expect(JSON.stringify(await database.records())).not.toMatch(/zanzibar|a\.smith/);
    expect(await hindsight.audit.verify()).toMatchObject(sound);
  },
);

it('comes back from an archive, even over a later retry', async () => {
  const { hindsight } = await referred();
  await hindsight.override(approval);
  const path = scratchFile();
  writeFileSync(path, await text(archiveLines(hindsight.store, () => undefined)));
  const copy = (await referred()).hindsight;
  await restore(copy.store, await surveyArchive(path));
  expect(await copy.finalDecision(loan)).toEqual(await hindsight.finalDecision(loan));
  expect(await queued(copy)).toEqual([]);
});

it('queues the open referrals that were stored with no place in the queue', async () => {
  const { hindsight, database, run, recordOf } = await referred();
  await run('b');
  for (const id of ['open', 'judged']) await hindsight.decide(id, {}, refer);
  await hindsight.recordOutcome({ category, id: 'judged', correct: true });
  for (const { key, type } of await database.records()) if (type === 'flag') await database.remove(key);
  for (const id of ['a', 'b', 'open', 'judged']) {
    const [record] = await hindsight.store.get([(await recordOf(id, 'memory')).key]);
    const { referred: _, decidedBy: _by, ...body } = JSON.parse(record.body);
    await hindsight.store.apply([
      { op: 'put', record: { ...record, revision: `${record.revision}0`, body: JSON.stringify(body) } },
    ]);
  }
  expect(await queued(hindsight)).toEqual(['b', 'open']);
  await hindsight.override(approval);
  expect(await queued(hindsight)).toEqual(['open']);
  expect(await hindsight.audit.verify()).toMatchObject(sound);
});
