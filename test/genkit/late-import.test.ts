import { createHindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it } from 'vitest';

it('records a call where the executor is the first to import Genkit', async () => {
  const hindsight = createHindsight({ store: memoryStore() });
  await hindsight.run({ category: 'credit', request: 'Car loan' }, async () => {
    const ai = (await import('genkit')).genkit({});
    const message = { role: 'model', content: [{ text: 'Approved.' }] };
    const model = ai.defineModel({ apiVersion: 'v2', name: 'late' }, async () => ({ message, finishReason: 'stop' }));
    return (await ai.generate({ model, prompt: 'Car loan' })).text;
  });
  expect((await hindsight.audit.list({})).records).toMatchObject([{ calls: [{ model: 'late', success: true }] }]);
});
