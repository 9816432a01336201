import { expect, test } from 'vitest';
import { createHindsight } from '../../src/index.js';
import { memoryStore } from '../../src/testing/index.js';

test('what finalize returns is read by the same field names as a result', async () => {
  const hindsight = createHindsight({ store: memoryStore() });
  const finalized = { response: 'No.', decision: 'decline', confidence: 0.1, reason: 'Low income' };
  const { reflection } = await hindsight.run(
    { category: 'credit', request: 'A loan' },
    async () => 1,
    () => finalized,
  );
  expect(reflection.issues.map(({ code }) => code)).toEqual(['low_confidence']);
  const [memory] = await hindsight.recall({ category: 'credit', request: 'A loan' });
  expect(memory).toMatchObject({ confidenceScore: 0.1, reasons: ['Low income'] });
  await hindsight.close();
});

test('finalize may return an instance of a class, with getters', async () => {
  class Summary {
    get response() {
      return 'No.';
    }
    get metadata() {
      return { branch: 'north' };
    }
  }
  const hindsight = createHindsight({ store: memoryStore() });
  const loan = { category: 'credit', request: 'A loan' };
  const finalize = () => new Summary();
  await hindsight.run(loan, async () => 1, finalize);
  expect(await hindsight.recall(loan)).toMatchObject([{ response: 'No.', metadata: { branch: 'north' } }]);
  await hindsight.close();
});

test('an executor that returns nothing is not quoted as saying "null"', async () => {
  const hindsight = createHindsight({ store: memoryStore() });
  const loan = { category: 'credit', request: 'A loan', facts: { debt: 48 } };
  await hindsight.run(loan, async () => {});
  const { context, memories } = await hindsight.run(loan, async () => {});
  expect(memories).toHaveLength(1);
  expect(context).not.toContain('null');
  await hindsight.close();
});
