import { embedderRef, genkit, z } from 'genkit';
import { genkitEmbedder } from 'genkitx-hindsight/genkit';
import { expect, it } from 'vitest';
import { setUp } from '../run/set-up.js';
import { topicVector } from './topics.js';

const ai = genkit({});
const name = 'test/topics';
const action = ai.defineEmbedder(
  { name, configSchema: z.object({ size: z.number().optional() }).passthrough() },
  async (documents, config) => ({
    embeddings: documents.map(({ text }) => ({ embedding: [...topicVector(text, config?.size)] })),
  }),
);

it.each([
  ['an action', action],
  ['a name', name],
  ['a reference', embedderRef({ name })],
])('recalls by meaning with a Genkit embedder given as %s', async (_form, given) => {
  const embedder = genkitEmbedder(ai, given);
  const { hindsight, recalledIds } = setUp({ embedder });
  await hindsight.retainMany(['house', 'dog', 'car'].map((id) => ({ category: 'credit', id, text: id })));
  expect(await recalledIds({ request: 'puppy' })).toEqual(['dog']);
  expect(embedder.id).toBe(name);
});

it("uses a reference's config under the caller's, and takes a new id for a new config but not for a new key", async () => {
  const reference = embedderRef({ name, config: { size: 8 } });
  const [own, keyed, resized] = [{}, { apiKey: 'k' }, { size: 16 }].map((config) =>
    genkitEmbedder(ai, reference, { config }),
  );
  expect((await own.embed(['car']))[0]).toHaveLength(8);
  expect((await resized.embed(['car']))[0]).toHaveLength(16);
  expect(keyed.id).toBe(own.id);
  expect(resized.id).not.toBe(own.id);
});

it('names an unknown embedder in degraded, and the run is stored', async () => {
  const { stored, degraded } = await setUp({ embedder: genkitEmbedder(ai, 'test/absent') }).decide();
  expect(stored).toBe('primary');
  expect(degraded).toEqual([{ part: 'embedder', reason: expect.stringContaining('test/absent') }]);
});

it('embeds what is stored as a document, and what is searched for as a query', async () => {
  const asked = [];
  const tasked = ai.defineEmbedder({ name: 'test/tasks' }, async (documents, { taskType }) => {
    asked.push(...documents.map(({ text }) => `${text} ${taskType}`));
    return {
      embeddings: documents.map(({ text }) => ({
        embedding: [...topicVector(taskType.endsWith('QUERY') ? text : 'dog')],
      })),
    };
  });
  const embedder = genkitEmbedder(ai, tasked, { config: { taskType: 'RETRIEVAL_DOCUMENT' } });
  const { decide, recalledIds } = setUp({ embedder });
  await decide({ runId: 'r', request: 'house' });
  expect(await recalledIds({ request: 'puppy' })).toEqual(['r']);
  expect(asked.sort()).toEqual(['house RETRIEVAL_DOCUMENT', 'house RETRIEVAL_QUERY', 'puppy RETRIEVAL_QUERY']);
});
