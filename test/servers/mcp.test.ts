import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished, test } from 'vitest';
import { decide, using, workspace } from '../cli/set-up.js';
import { bundled } from '../support/bundled.js';

const bin = await bundled(new URL('../../src/interfaces/cli/bin.ts', import.meta.url));
const [tenantId, category] = ['north', 'credit'];
const categories = { boats: { adverseOutcomes: ['defaulted'], openOutcomes: ['late'] } };

async function agent(...args: string[]) {
  const { store, config } = workspace();
  await using(store, async (hindsight) => {
    for (const userId of [undefined, 'u1', 'u2']) await decide(hindsight, userId ?? 'shared', { tenantId, userId });
    await decide(hindsight, 'south', { tenantId: 'south' });
    await hindsight.retain({ tenantId, category, userId: 'u1', id: 'said', text: 'Prefers email' });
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
  const client = new Client({ name: 'test', version: '1' });
  const all = [bin, 'mcp', '--store', store, '--config', config({ categories }), '--tenant', tenantId, ...args];
  await client.connect(new StdioClientTransport({ command: process.execPath, args: all, env: process.env }));
  onTestFinished(() => client.close());
  const call = async (name: string, given: object) => {
    const { isError, content, structuredContent } = await client.callTool({ name, arguments: given });
    return isError ? content[0].text : structuredContent;
  };
  const recalled = async () =>
    (await call('recall', { category, request: 'car loan' })).memories.map(({ id }) => id).sort();
  return { call, recalled, names: (await client.listTools()).tools.map(({ name }) => name) };
}

test('it only reads, and no argument reaches another tenant or a user', async () => {
  const { call, recalled, names } = await agent();
  expect([names, await recalled()]).toEqual([['recall', 'assess', 'explain', 'monitor'], ['run-shared']]);
  expect(await call('recall', { category, request: 'loan', tenantId: 'south' })).toMatch(/tenantId/);
  expect(await call('assess', { category, facts: { a: 1 }, userId: 'u1' })).toMatch(/not started for that user/);
  for (const runId of ['run-u1', 'run-south'])
    expect(await call('explain', { runId, attempt: 9 })).toMatch(/no record/);
  expect(await call('explain', { runId: 'run-shared' })).toMatchObject({ decision: 'approve', verified: true });
  expect(await call('monitor', { category })).toMatchObject({ runs: 1 });
  expect(await call('retain', { category, text: 'Any' })).toMatch(/not found/);
});

test("with --write and --user, it writes that user's memory with a model's trust", async () => {
  const { call, recalled } = await agent('--write', '--user', 'u1');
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
  const { call } = await agent('--write', '--user', 'u3');
  const record = (id, label) => call('record_outcome', { category: 'boats', id, label });
  for (const label of ['repaid', null]) expect(await record('defaulted', label)).toMatch(/cannot change an outcome/);
  for (const label of ['repaid', 'defaulted']) expect(await record('late', label)).toMatchObject({ stored: 'primary' });
});
