import { genkit, z } from 'genkit';
import { createHindsight } from 'genkitx-hindsight';
import { defineHindsightFlow, hindsightPlugin } from 'genkitx-hindsight/genkit';

const rules = [{ id: 'tiny', when: ({ facts }) => facts.income < 10, decision: 'decline', reason: 'No income' }];
const hindsight = createHindsight({
  categories: { credit: { adverseOutcomes: ['defaulted'], links: ['phone'], rules } },
});
const ai = genkit({ plugins: [hindsightPlugin({ hindsight })] });

defineHindsightFlow(
  ai,
  {
    name: 'lenient',
    category: 'credit',
    shared: true,
    inputSchema: z.object({ request: z.string(), facts: z.record(z.any()) }),
    facts: ({ facts }) => facts,
  },
  (_input, { context }) => ({ decision: 'approve', context }),
);

ai.defineFlow(
  { name: 'strict', inputSchema: z.object({ request: z.string(), income: z.number() }).strict() },
  async ({ request, income }) => {
    await hindsight.retain({ category: 'credit', text: `Looked at ${request}` });
    const seen = await hindsight.recall({ category: 'credit', request, limit: 10 });
    return { decision: income < 50 ? 'decline' : 'approve', seen: seen.map(({ id, outcome }) => [id, outcome?.label]) };
  },
);

ai.defineFlow({ name: 'text', inputSchema: z.string() }, (request) => request);
