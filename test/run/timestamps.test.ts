import { Timestamp } from 'firebase-admin/firestore';
import { expect, it } from 'vitest';
import { credit, errorWith, setUp } from './set-up.js';

const on = (day: string) => Timestamp.fromDate(new Date(day));

it.each([
  ['a Firestore Timestamp', on],
  ['what JSON makes of a Timestamp', (day: string) => JSON.parse(JSON.stringify(on(day)))],
])('takes %s as a time', async (_, time) => {
  const { hindsight, decide, recalledIds } = setUp();
  await hindsight.retain({ category: 'credit', id: 'old', text: 'boat loan, old', at: time('2025-01-10') });
  await decide({ runId: 'new', at: time('2025-02-10'), asOf: time('2025-02-10') });

  expect(await hindsight.recall({ ...credit, asOf: time('2025-01-20') })).toMatchObject([
    { id: 'old', at: '2025-01-10T00:00:00.000Z' },
  ]);
  expect(await recalledIds({ since: time('2025-01-20') })).toEqual(['new']);
  expect((await hindsight.audit.list({ until: time('2025-01-20') })).records).toEqual([]);
  expect((await hindsight.audit.list({ until: time('2026-01-01') })).records).toHaveLength(1);
});

it('refuses an object that gives no date', async () => {
  const recalling = setUp().hindsight.recall({ ...credit, asOf: { toDate: () => new Date('soon') } });
  await expect(recalling).rejects.toMatchObject(errorWith('invalid_argument'));
});
