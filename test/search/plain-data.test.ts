import { createHindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it } from 'vitest';
import { topicEmbedder } from '../embedders/topics.js';

it("gives the same answer where a run's query and its result travel as JSON", async () => {
  const inner = memoryStore();
  const sent = (value) => JSON.parse(JSON.stringify(value));
  const results = [];
  const candidates = async (query) => {
    const found = await inner.candidates(query);
    expect(sent(await inner.candidates(sent(query)))).toEqual(found);
    results.push(found);
    return found;
  };
  const categories = { credit: { adverseOutcomes: ['defaulted'], matures: { afterDays: 30, as: 'repaid' } } };
  const hindsight = createHindsight({ store: { ...inner, candidates }, categories, embedder: topicEmbedder() });
  const loans = Array.from({ length: 20 }, (_, i) => ({
    text: 'Car loan',
    at: '2025-01-01',
    facts: { income: 1000 * i },
    outcome: i < 8 ? { label: 'defaulted' } : undefined,
  }));
  await hindsight.retainMany(
    [...loans, { text: 'Be brief', pinned: true }].map((note) => ({ category: 'credit', ...note })),
  );
  await hindsight.run({ category: 'credit', request: 'Car loan', facts: { income: 4500 } }, async () => 'Done');

  expect(results).toHaveLength(1);
  expect(results[0].candidates).toHaveLength(4);
  expect(results[0].lists.pinned).toHaveLength(1);
  expect(results[0].weights.effects).not.toEqual({});
  expect(results[0].counts[0].ended).toEqual([
    { label: 'defaulted', cases: 8, young: 0, presumed: 0 },
    { label: 'repaid', cases: 12, young: 0, presumed: 12 },
  ]);
});
