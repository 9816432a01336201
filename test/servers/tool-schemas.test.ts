import { createHindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { operationsFor } from '../../src/interfaces/operations/index.js';
import { answerMcp } from '../../src/interfaces/servers/mcp.js';
import { schemaProblems } from '../support/plain-schema.js';

const operations = operationsFor(true);
const category = 'credit';
const facts = z.object({ card: z.string(), income: z.number(), ssn: z.string().optional() });
const credit = { facts, links: ['card'], excludeFacts: ['ssn'] };
const listOf = (given) => Object.entries(given).map(([name, value]) => ({ name, value }));

function server(categories) {
  const caller = { hindsight: createHindsight({ store: memoryStore(), categories }), tenantId: 'north' };
  const headers = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' };
  const ask = async (method, params) => {
    const body = { jsonrpc: '2.0', id: 1, method, params };
    const request = new Request('http://127.0.0.1/mcp', { method: 'POST', headers, body: JSON.stringify(body) });
    return (await (await answerMcp({ version: '1', operations }, caller, request, body)).json()).result;
  };
  const call = async (name, given) => {
    const { structuredContent, content } = await ask('tools/call', { name, arguments: { category, ...given } });
    return structuredContent ?? content[0].text;
  };
  return { ask, call };
}

test.each([
  ['no settings', {}, undefined],
  ['one category', { credit }, ['card', 'income']],
  ['two categories', { credit, fraud: {} }, undefined],
])('with %s, every tool has a plain schema that leaves out only metadata', async (_, categories, own) => {
  const { tools } = await server(categories).ask('tools/list', {});
  expect(tools).toHaveLength(operations.filter(({ notForAgents }) => !notForAgents).length);
  for (const { name, inputSchema, outputSchema } of tools) {
    expect(schemaProblems(inputSchema, 'openai', name)).toEqual([]);
    expect(JSON.stringify(outputSchema)).not.toMatch(/"\$ref"|"anyOf"|"type":\[/);
    const taken = Object.keys(operations.find((each) => each.name === name).input.shape);
    expect(Object.keys(inputSchema.properties)).toEqual(taken.filter((each) => each !== 'metadata'));
  }
  const { properties } = tools.find(({ name }) => name === 'assess').inputSchema.properties.facts;
  expect(properties && Object.keys(properties)).toEqual(own);
});

test.each([credit, { links: ['card'] }])(
  'a list of facts is stored, filtered and assessed as an object is (%#)',
  async (credit) => {
    const { call } = server({ credit });
    const stored = await call('retain', { text: 'A loan', facts: listOf({ card: '007', income: '41000' }) });
    expect(stored.facts).toEqual({ card: '007', income: 41000 });
    const found = async (facts) => (await call('recall', { where: { facts } })).memories.length;
    expect([await found(listOf({ income: '41000' })), await found(listOf({ income: '1' }))]).toEqual([1, 0]);
    expect(await found({ card: '007', income: null })).toBe(0);
    for (const facts of [listOf({ card: '007' }), JSON.stringify(listOf({ card: '007' })), { card: '007' }])
      expect((await call('assess', { facts })).links).toMatchObject([{ total: 1 }]);
  },
);

test("a model's facts are transformed, though it lacks a required one", async () => {
  const card = z.string().transform((text) => text.toUpperCase());
  const job = z.object({ months: z.number().transform((months) => months / 12), title: z.string() }).optional();
  const facts = z.object({ card, job, ssn: z.string(), term: z.number().default(36) });
  const { call } = server({ credit: { ...credit, facts } });
  const stored = await call('retain', { text: 'A loan', facts: { card: 'ab', job: { months: 24 } } });
  expect(Object.values(stored.facts).sort()).toEqual([2, 36, 'AB']);
  expect((await call('assess', { facts: { card: 'aB' } })).links).toMatchObject([{ total: 1 }]);
  expect(await call('assess', { facts: { crad: 'ab' } })).toMatch(/facts.crad is not in it/);

  const whole = server({ credit: { ...credit, facts: facts.transform((all) => all) } });
  expect(await whole.call('assess', { facts: { card: 'ab' } })).toMatch(/facts.ssn is missing/);
});
