import { expect, it } from 'vitest';
import { memoryKey } from '../../src/core/domain/scope.js';
import { nextRevision } from '../../src/core/records/revision.js';
import { open } from '../databases/current.js';
import { instanceOn } from './instance.js';

const KIB = 1024;
const category = 'credit';
/** 512 characters, of the kind that takes most room as JSON. */
const longId = (name: unknown) => String(name).padEnd(512, '\u0001');
const words = (bytes: number, prefix: string) =>
  Array.from({ length: bytes / 4 }, (_, i) => `${prefix}${i.toString(36)}`)
    .join(' ')
    .slice(0, bytes);

it.each([
  ['ASCII', words(200 * KIB - 8, 'w')],
  ['quotes', '"'.repeat(200 * KIB - 8)],
  ['CJK', '貸款申請已核准。'.repeat((200 * KIB - 8) / 24)],
])('stores and recalls a 200 KB request of %s', async (_kind, text) => {
  const hindsight = instanceOn(open());
  const request = `boat ${text}`;
  expect(await hindsight.run({ category, request }, async () => 'ok')).toMatchObject({
    stored: 'primary',
    degraded: [],
  });
  expect((await hindsight.recall({ category, request }))[0]?.request === request).toBe(true);
});

it('stores a run with every field at its limit, 1,000 memories recalled and 100 outcomes', async () => {
  const scope = { tenantId: longId('t'), userId: longId('u'), category: longId('c') };
  const store = open();
  const hindsight = instanceOn(store, { categories: { [scope.category]: { contextTokens: 16_000 } } });
  await hindsight.retainMany(
    Array.from({ length: 1000 }, (_, i) => ({ ...scope, text: `boat n${i} ${'"'.repeat(300)}` })),
  );
  const options = {
    ...scope,
    request: `boat ${words(400 * KIB - 5, 'w')}`,
    runId: longId('r'),
    caseId: longId('case'),
    policyVersion: longId('p'),
    subjectId: Array.from({ length: 32 }, (_, i) => longId(i)),
    facts: Object.fromEntries(Array.from({ length: 256 }, (_, i) => [`f${i}`, words(117, `f${i}`)])),
    metadata: { notes: 'm'.repeat(64 * KIB - 12) },
    limit: 1000,
  };
  const answer = { response: words(256 * KIB, 'r'), decision: longId('d'), reasons: Array(32).fill('r'.repeat(KIB)) };
  const run = await hindsight.run(
    options,
    async () => answer,
    (result) => result,
  );
  expect(run.degraded.map(({ part, reason }) => (part === 'response' ? part : reason))).toEqual(['response']);
  expect([run.stored, run.memories.length, run.result === answer]).toEqual(['primary', 1000, true]);
  const outcome = (i: number) =>
    hindsight.recordOutcome({ ...scope, id: run.runId, label: `${i}`, reason: 'o'.repeat(1.5 * KIB - 27) });
  expect((await outcome(10)).stored).toBe('primary');
  // Each call rewrites the whole record, so all but the first and the last outcome go in one batch.
  const key = memoryKey(scope, run.runId);
  const [{ events }] = await store.get([key]);
  await store.apply(
    Array.from({ length: 98 }, () => ({ op: 'append', key, event: { ...events[0], id: nextRevision() } })),
  );
  expect((await outcome(99)).stored).toBe('primary');
  await expect(outcome(50)).rejects.toMatchObject({ code: 'limit_exceeded' });
});
