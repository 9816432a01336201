import { createHindsight } from 'genkitx-hindsight';
import { emulatorStore } from 'genkitx-hindsight/testing';
import { type TestContext, test } from 'vitest';

function start({ onTestFinished }: TestContext) {
  const hindsight = createHindsight({ store: emulatorStore() });
  onTestFinished(() => hindsight.close());
  return hindsight;
}

const loan = { category: 'credit', request: 'Car loan for a courier', caseId: 'L-1' };

test.concurrent.for(['repaid', 'defaulted'])('recalls only its own loan, which %s', async (label, context) => {
  const hindsight = start(context);
  context.expect(await hindsight.recall({ category: 'credit', request: 'Car loan' })).toEqual([]);

  await hindsight.run(
    loan,
    async () => 'approve',
    (decision) => ({ response: 'Steady income', decision }),
  );
  await hindsight.recordOutcome({ category: 'credit', caseId: 'L-1', label });

  const found = await hindsight.recall({ category: 'credit', request: 'Car loan' });
  context.expect(found).toMatchObject([{ decision: 'approve', outcome: { label } }]);
});
