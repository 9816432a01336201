import { createHindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it } from 'vitest';
import { sensitivePart } from '../../src/audit/sensitive-ids.js';

const card = '4111111111111111';
const category = 'credit';

it.each([
  card,
  '4111-1111-1111-1111',
  '4111.1111.1111.1111',
  `card_${card}`,
  '3782 822463 10005',
  'DE89 3704 0044 0532 0130 00',
  '123-45-6789',
  'ssn:123456789',
])('refuses %s as an id', (id) => expect(sensitivePart(id)).toBeDefined());

it.each([
  '1700000000004',
  '4111111111111111110',
  '123456789',
  'L-2026-000123',
  `L${card}`,
  '00000000-0000-4000-be68-539007547034',
  'INV/123/45/6789',
])('takes %s as an id', (id) => expect(sensitivePart(id)).toBeUndefined());

it('refuses a card number in every id of a new record, without repeating it', async () => {
  const hindsight = createHindsight({ store: memoryStore() });
  const calls = [
    ...['tenantId', 'userId', 'subjectId', 'caseId', 'runId'].map(
      (name) => () => hindsight.run({ category, request: 'Loan', [name]: card }, async () => 'approve'),
    ),
    ...['id', 'threadId', 'subjectId'].map((name) => () => hindsight.retain({ category, text: 'Loan', [name]: card })),
    () => hindsight.once({ key: `refund:${card}` }, async () => 1),
    () => hindsight.incidents.report({ category, userId: card, kind: 'late' }),
  ];
  for (const call of calls) await expect(call()).rejects.toThrow(/^\w+ looks like a card number\D+$/);
});

it('still finds and forgets one that is stored', async () => {
  const store = memoryStore();
  await createHindsight({ store, redact: false }).retain({ category, text: 'Loan', userId: card });
  const hindsight = createHindsight({ store });
  expect(await hindsight.recall({ category, request: 'Loan', userId: card })).toHaveLength(1);
  expect(await hindsight.forget({ userId: card })).toMatchObject({ erased: 1 });
});
