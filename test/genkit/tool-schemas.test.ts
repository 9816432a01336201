import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { openAICompatible } from '@genkit-ai/compat-oai';
import { googleAI } from '@genkit-ai/google-genai';
import { googleAI as olderGoogleAI } from '@genkit-ai/googleai';
import { genkit, z } from 'genkit';
import { createHindsight } from 'genkitx-hindsight';
import { hindsightPlugin, memory } from 'genkitx-hindsight/genkit';
import { memoryStore } from 'genkitx-hindsight/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { schemaProblems } from '../support/plain-schema.js';
import { CREDIT, setUp } from './set-up.js';

const apiKey = 'test-key';
const gemini = {
  provider: 'gemini',
  model: 'googleai/gemini-2.5-flash',
  declared: (body) => body.tools.flatMap((tool) => tool.functionDeclarations),
  reply: (args) => {
    const parts = [args ? { functionCall: { name: 'assess', args } } : { text: 'Done' }];
    return { candidates: [{ index: 0, finishReason: 'STOP', content: { role: 'model', parts } }] };
  },
};
const PLUGINS = [
  { ...gemini, name: 'google-genai', plugin: (baseUrl) => googleAI({ apiKey, baseUrl }) },
  { ...gemini, name: 'googleai', plugin: (baseUrl) => olderGoogleAI({ apiKey, baseUrl, apiVersion: 'v1beta' }) },
  {
    name: 'compat-oai',
    provider: 'openai',
    model: 'groq/small',
    plugin: (baseURL) => openAICompatible({ name: 'groq', apiKey, baseURL, maxRetries: 0 }),
    declared: (body) => body.tools.map((tool) => tool.function),
    reply: (args) => {
      const call = { id: 'call', type: 'function', function: { name: 'assess', arguments: JSON.stringify(args) } };
      const message = { role: 'assistant', ...(args ? { tool_calls: [call] } : { content: 'Done' }) };
      return { choices: [{ index: 0, finish_reason: args ? 'tool_calls' : 'stop', message }] };
    },
  },
];

const Grade = z.enum(['A', 'B']);
const FACTS = z.object({
  card: z.string(),
  income: z.number().min(0).nullable(),
  term: z.union([z.literal(36), z.literal(60)]).optional(),
  grade: Grade.optional(),
  employer: z.object({ years: z.number(), grade: Grade, ssn: z.string() }).partial().nullish(),
  debts: z.array(z.object({ amount: z.number() })).optional(),
  person: z.object({ gender: z.string() }).optional(),
  region: z.string().optional(),
});
const LINKED = { links: ['card'] };
const OWN = {
  ...LINKED,
  facts: FACTS,
  adverseOutcomes: ['default'],
  excludeFacts: ['ssn'],
  monitorFacts: { region: true },
};
const CASE = { card: '007', income: 41000 };
const LIST = [
  { name: 'card', value: '007' },
  { name: 'income', value: '41000' },
];

describe.each(PLUGINS)('the $name plugin', ({ provider, model, plugin, declared, reply }) => {
  it.each([
    ['a list of facts', LINKED, LIST, 'array'],
    ["the category's own facts", OWN, CASE, 'object'],
  ])('sends every tool as its provider documents, and can call with %s', async (_, credit, facts, type) => {
    const sent = [];
    const server = createServer(async (request, response) => {
      const isFirst = sent.push(await json(request)) === 1;
      response.setHeader('content-type', 'application/json').end(JSON.stringify(reply(isFirst && { facts })));
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const hindsight = createHindsight({ store: memoryStore(), categories: { credit } });
    await hindsight.retain({ category: 'credit', text: 'A loan', facts: CASE });
    const ai = genkit({
      plugins: [hindsightPlugin({ hindsight }), plugin(`http://127.0.0.1:${server.address().port}`)],
    });
    await ai.registry.initializePlugin('hindsight');
    const tools = Object.keys(ai.registry.actionsById).flatMap((key) => key.match(/^\/tool\/(hindsight.*)/)?.[1] ?? []);

    await ai.generate({ model, prompt: 'Look', tools, context: { hindsight: CREDIT } });
    const all = declared(sent[0]);
    expect(all).toHaveLength(tools.length);
    for (const { name, parameters } of all) expect(schemaProblems(parameters, provider, name)).toEqual([]);
    expect(all.find(({ name }) => name === 'assess').parameters.properties.facts.type.toLowerCase()).toBe(type);
    expect(JSON.stringify(sent[1]).replaceAll('\\', '')).toContain('"total":1');
  });
});

async function assessed(credit, facts, call = { context: { hindsight: CREDIT } }) {
  const turns = [{ tools: [{ name: 'assess', input: { facts } }] }, 'Done'];
  const { ai, model, precedent } = setUp(turns, { settings: { categories: { credit } } });
  await precedent({ facts: CASE });
  await ai.generate({ prompt: 'Look', tools: ['hindsight/assess'], ...call });
  return {
    offered: model.requests[0].tools[0].inputSchema.properties.facts,
    noEstimate: model.requests[1].messages.at(-1).content[0].toolResponse.output.noEstimate,
    found: model.requests[1].messages.at(-1).content[0].toolResponse.output.links?.[0].total,
  };
}

it('says why the assess tool has no estimate', async () => {
  expect((await assessed(OWN, CASE)).noEstimate).toMatch(/Too few past cases/);
});

describe("the assess tool's facts", () => {
  it('are those that the category keeps, and none is required', async () => {
    const { offered } = await assessed(OWN, CASE);
    expect(Object.keys(offered.properties)).toEqual(['card', 'income', 'term', 'grade', 'employer', 'debts']);
    expect(JSON.stringify(offered)).not.toMatch(/ssn|gender|region|required/);
    expect(offered.properties).toMatchObject({
      income: { type: 'number', description: '(minimum: 0)' },
      term: { type: 'number', description: '(one of: 36, 60)' },
      employer: { properties: { grade: { enum: ['A', 'B'] } } },
    });
  });

  it("are those of the memory middleware's category", async () => {
    const credit = { ...LINKED, facts: FACTS.partial() };
    expect((await assessed(credit, CASE, { use: [memory(CREDIT)] })).offered.properties).toHaveProperty('card');
  });

  it("come from any library's Standard JSON Schema", async () => {
    const input = () => ({ type: 'object', properties: { card: { anyOf: [{ type: 'string' }, { type: 'null' }] } } });
    const facts = { '~standard': { validate: (value) => ({ value }), jsonSchema: { input } } };
    expect((await assessed({ facts }, CASE)).offered.properties).toEqual({ card: { type: 'string' } });
  });

  it.each([
    ['a record', { more: z.record(z.number()).optional() }, 'term', '36'],
    ['a union', { score: z.union([z.number(), z.boolean()]).optional() }, 'score', '7'],
    ['a date', { opened: z.date().optional() }, 'opened', '2024-03-01'],
    ['a name that Gemini refuses', { 'loan term': z.number().optional() }, 'loan term', '36'],
  ])('are a list, read in the types of the schema, where that has %s', async (_, more, name, value) => {
    const facts = [...LIST, { name, value }];
    const { offered, found } = await assessed({ ...LINKED, facts: FACTS.extend(more) }, facts);
    expect([offered.type, found]).toEqual(['array', 1]);
  });

  it.each([
    ['an object where a list was offered', LINKED, CASE],
    ['a list where an object was offered', OWN, [...LIST, { name: 'employer.years', value: '3' }]],
    ["a strict client's nulls", OWN, { ...CASE, term: null, employer: { years: null } }],
  ])('may be %s', async (_, credit, facts) => {
    expect((await assessed(credit, facts)).found).toBe(1);
  });

  it.each([
    [[...LIST, { name: 'Income', value: '1' }], /"Income" twice/],
    [['income'], /a name and a value/],
    [[{ name: 'income', value: 'plenty' }], /refuses the string in facts.income/],
  ])('are refused with the cause: %j', async (facts, cause) => {
    await expect(assessed(OWN, facts)).rejects.toThrow(cause);
  });
});
