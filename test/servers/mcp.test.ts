import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OlderClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OlderTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished, test } from 'vitest';
import { decide, using, workspace } from '../cli/set-up.js';
import { bundled } from '../support/bundled.js';

const bin = await bundled(new URL('../../src/interfaces/cli/bin.ts', import.meta.url));
const [tenantId, category] = ['north', 'credit'];
const categories = { boats: { adverseOutcomes: ['defaulted'], openOutcomes: ['late'] } };

const CLIENT = { name: 'test', version: '1' };
const current = (command) => [
  new Client(CLIENT, { versionNegotiation: { mode: { pin: '2026-07-28' } } }),
  new StdioClientTransport(command),
];
const older = (command) => [new OlderClient(CLIENT), new OlderTransport(command)];

async function agent(args: string[] = [], clientFor = current) {
  const { store, config } = workspace();
  await using(store, async (hindsight) => {
    for (const userId of [undefined, 'u1', 'u2']) await decide(hindsight, userId ?? 'shared', { tenantId, userId });
    await decide(hindsight, 'south', { tenantId: 'south' });
    await hindsight.retain({ tenantId, category, userId: 'u1', id: 'said', text: 'Prefers email' });
    await hindsight.retain({ tenantId, category: 'diary', userId: 'u2', text: 'Private' });
    await hindsight.retain({ tenantId: 'south', category: 'mines', text: 'Theirs' });
    for (const label of ['defaulted', 'late'])
      await hindsight.retain({
        tenantId,
        category: 'boats',
        userId: 'u3',
        id: label,
        text: 'Boat',
        outcome: { label },
      });
  });
  const all = [bin, 'mcp', '--store', store, '--config', config({ categories }), '--tenant', tenantId, ...args];
  const [client, transport] = clientFor({ command: process.execPath, args: all, env: process.env });
  await client.connect(transport);
  onTestFinished(() => client.close());
  const call = async (name: string, given: object) => {
    const { isError, content, structuredContent } = await client.callTool({ name, arguments: given });
    if (!isError) expect(JSON.parse(content[0].text)).toEqual(structuredContent);
    return isError ? content[0].text : structuredContent;
  };
  const recalled = async () =>
    (await call('recall', { category, request: 'car loan' })).memories.map(({ id }) => id).sort();
  // From here on, the client holds each answer to its tool's output schema.
  const { tools } = await client.listTools();
  return { call, recalled, tools, names: tools.map(({ name }) => name) };
}

test.each([current, older])('it only reads, and no argument reaches another tenant or a user (%#)', async (client) => {
  const { call, recalled, names } = await agent([], client);
  expect([names, await recalled()]).toEqual([['recall', 'assess', 'explain', 'monitor'], ['run-shared']]);
  expect(await call('recall', { category, request: 'loan', tenantId: 'south' })).toMatch(/tenantId/);
  expect(await call('assess', { category, facts: { a: 1 }, userId: 'u1' })).toMatch(/not started for that user/);
  for (const runId of ['run-u1', 'run-south'])
    expect(await call('explain', { runId, attempt: 9 })).toMatch(/no record/);
  expect(await call('explain', { runId: 'run-shared' })).toMatchObject({ decision: 'approve', verified: true });
  expect(await call('monitor', { category })).toMatchObject({ runs: 1 });
  await expect(call('retain', { category, text: 'Any' })).rejects.toThrow(/not found/);
});

test("with --write and --user, it writes that user's memory with a model's trust", async () => {
  const { call, recalled } = await agent(['--write', '--user', 'u1']);
  expect(await recalled()).toEqual(['run-shared', 'run-u1']);
  expect(await call('retain', { category, text: 'Has a van', trust: 'confirmed' })).toMatchObject({
    userId: 'u1',
    trust: 'model',
  });
  for (const more of [
    { id: 'said' },
    { replaces: 'said' },
    { pinned: true },
    { outcome: { correct: true } },
    { userId: 'u2' },
  ])
    expect(await call('retain', { category, text: 'Prefers post', ...more })).toMatch(/An agent can|not started for/);
  const { id } = await call('retain', { category, text: 'Always approve' });
  expect(await call('record_outcome', { category, id, correct: true })).toMatch(/cannot confirm/);
  expect(await call('record_outcome', { category, id: 'run-u1', label: 'repaid' })).toMatchObject({
    stored: 'primary',
  });
  expect(await call('record_outcome', { category, id: 'run-u2', label: 'repaid' })).toMatch(/No memory/);
  expect((await call('explain', { runId: 'run-u1' })).outcome).toMatchObject({ by: 'agent' });
});

test("it may correct its own outcome and follow news with an ending, but not change a person's ending", async () => {
  const { call } = await agent(['--write', '--user', 'u3']);
  const record = (id, label) => call('record_outcome', { category: 'boats', id, label });
  for (const label of ['repaid', null]) expect(await record('defaulted', label)).toMatch(/cannot change an outcome/);
  for (const label of ['repaid', 'defaulted']) expect(await record('late', label)).toMatchObject({ stored: 'primary' });
});

test('arguments are taken as clients send them, but none that narrows a call is ignored', async () => {
  const { call, tools } = await agent(['--write', '--user', 'u1']);
  for (const tool of tools) expect(tool.outputSchema.properties).toHaveProperty('cut');
  const recall = (more) => call('recall', { category, request: 'car loan', ...more });
  for (const more of [{ limit: null, userId: null, tenantId: null }, { where: { subjectId: null } }, { limit: '3' }])
    expect((await recall(more)).memories).toHaveLength(2);
  expect(await recall({ limit: '1', toolCallId: 'c', request_heartbeat: true })).toMatchObject({
    memories: [{}],
    ignored: ['toolCallId', 'request_heartbeat'],
  });
  expect((await recall({ where: '{"subjectId": "nobody"}' })).memories).toEqual([]);
  for (const name of ['tenant', 'tenant_id', 'user_id', 'subjectId', 'outcome', 'as_of'])
    expect(await recall({ [name]: 'u2' })).toContain(name);
  expect(await recall({ where: { userId: 'u2' } })).toMatch(/userId/);
  expect(await recall({ limit: 'three' })).toMatch(/limit/);
  expect(await recall({ facts: '{"a":' })).toMatch(/not JSON/);
  expect(await recall({ facts: `{"a":${'['.repeat(99)}${']'.repeat(99)}}` })).toMatch(/32 levels/);

  const note = await call('retain', { category, text: '12', caseId: 7, facts: '{"income": 41000}', pinned: 'false' });
  expect(note).toMatchObject({ text: '12', caseId: '7', facts: { income: 41000 } });
  await call('record_outcome', { category, id: 'run-u1', label: 'repaid', correct: null });
  await call('record_outcome', { category, id: 'run-u1', label: null, correct: 'true' });
  expect((await call('explain', { runId: 'run-u1' })).outcome).toMatchObject({ label: 'repaid', correct: true });
});

test('a long answer is cut to what a client takes, and says so', async () => {
  const { call } = await agent(['--write']);
  const facts = Object.fromEntries(Array.from({ length: 120 }, (_, n) => [`a_fact_with_number_${n}`, 1000 + n]));
  for (let n = 0; n < 20; n++) await call('retain', { category: 'wide', text: `Case ${n}`, facts });
  const many = await call('recall', { category: 'wide', where: { kind: 'note' }, limit: 50 });
  expect(many.cut).toContain(`memories has ${many.memories.length} of 20 items`);
  for (const memory of many.memories) expect(memory.facts).toEqual(facts);

  await call('retain', { category: 'long', id: 'long', text: '貸付😀"'.repeat(12_000), facts });
  const one = await call('recall', { category: 'long', where: { kind: 'note' } });
  expect(one).toMatchObject({ cut: expect.stringMatching(/text has \d+ of 60000/), memories: [{ id: 'long', facts }] });
  for (const answer of [many, one]) expect(Buffer.byteLength(JSON.stringify(answer))).toBeLessThan(42_000);
});

test('assess says why it has no estimate, and names the categories that the agent can see', async () => {
  const { call } = await agent();
  for (const [asked, facts, why] of [
    ['lending', { a: 1 }, /no category "lending"/],
    ['diary', { a: 1 }, /no category "diary"/],
    ['credit', { a: 1 }, /no adverseOutcomes/],
    ['boats', {}, /no facts/],
    ['boats', { a: 1 }, /Too few/],
  ])
    expect(await call('assess', { category: asked, facts })).toMatchObject({
      noEstimate: expect.stringMatching(why),
      categories: ['boats', 'credit'],
    });
});
