import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { afterEach, expect, test, vi } from 'vitest';
import { decide, textOf, using, workspace } from '../cli/set-up.js';
import { statusUnder } from '../dashboard/set-up.js';
import { loans } from '../evidence/book.js';
import { served } from './set-up.js';

const category = 'credit';
const keys = { north: 'north-key-0123456789', south: 'south-key-0123456789' };
const as = (tenant: string) => ({ authorization: `Bearer ${keys[tenant]}` });
afterEach(() => vi.unstubAllEnvs());

async function server(...args: string[]) {
  const { store, config } = workspace();
  const settings = config({
    deadlineMs: 30_000,
    categories: { credit: { adverseOutcomes: ['defaulted'], links: ['broker'] } },
  });
  return { store, settings, ...(await served('--store', store, '--config', settings, ...args)) };
}

function withKeys() {
  vi.stubEnv('HINDSIGHT_API_KEYS', `north=${keys.north}, south=${keys.south}`);
}

test('every route answers as its document says, and the record has the context that was given', async () => {
  const { call, document, store } = await server('--write');
  const past = loans(120).map(({ facts }, i) => ({
    category,
    text: 'Case',
    facts: { ...facts, broker: 'b' },
    outcome: { label: i % 3 ? 'repaid' : 'defaulted' },
  }));
  await using(store, (hindsight) => hindsight.retainMany(past));
  const { facts } = past[0];
  const asked = new Set();
  const ok = async (name: string, body: object) => {
    const answer = await call(name, body);
    expect(answer.status, name).toBe(200);
    return asked.add(`/v1/${name}`) && answer;
  };
  expect(await ok('assess', { category, facts })).toMatchObject({ risk: { cases: 120 }, links: [{ known: 120 }] });
  const { briefingId, runId, context } = await ok('briefing', { category, request: 'Loan', facts, caseId: 'L-1' });
  const answer = { briefingId, response: 'Yes', decision: 'approve', confidenceScore: 0.9 };
  expect(await call('decision', { ...answer, context: 'Made up' })).toMatchObject({
    status: 400,
    error: { message: expect.stringContaining('context') },
  });
  for (let i = 0; i < 2; i++) expect(await ok('decision', answer)).toMatchObject({ runId, stored: 'primary' });
  expect((await call('decision', { ...answer, decision: 'decline' })).status).toBe(409);
  await ok('record_outcome', { category, caseId: 'L-1', label: 'repaid' });
  expect(await ok('explain', { runId })).toMatchObject({
    context,
    verified: true,
    attempts: [{}],
    outcome: { label: 'repaid' },
  });
  expect(context).toContain('Past cases');
  expect(await ok('monitor', { category })).toMatchObject({ runs: 1, decisions: { approve: 1 } });
  const person = { decision: 'decline', reasons: ['No payslip'], by: 'a.smith' };
  await ok('override', { category, caseId: 'L-1', ...person });
  expect(await ok('final_decision', { category, runId })).toMatchObject({ ...person, decidedBy: 'person' });
  expect((await ok('overrides', { since: '2020-01-01' })).records).toMatchObject([{ caseId: 'L-1', ...person }]);
  expect((await ok('notice', { category, caseId: 'L-1' })).notice).toContain('- No payslip');
  const { id } = await ok('retain', { category, userId: 'u', text: 'A xylophone' });
  expect((await ok('recall', { category, userId: 'u', request: 'xylophone' })).memories).toMatchObject([
    { id, trust: 'person' },
  ]);
  expect(await ok('forget', { userId: 'u', dryRun: true })).toMatchObject({ erased: 1 });
  expect(await ok('forget', { caseId: 'L-1' })).toMatchObject({ erased: 1 });
  expect([...asked].sort()).toEqual(Object.keys(document.paths).sort());
});

test("an override needs --write, a name and its tenant's key, and is no tool", async () => {
  withKeys();
  const { call, url, store, settings } = await server('--write');
  const loan = { category, caseId: 'L-1' };
  await using(store, (hindsight) => decide(hindsight, 'bob', { ...loan, tenantId: 'north' }));
  const person = { ...loan, decision: 'approve', by: 'a.smith' };
  const status = async (body, tenant = 'north') => (await call('override', body, as(tenant))).status;
  for (const by of [undefined, '', ' ']) expect(await status({ ...person, by })).toBe(400);
  expect([await status(person, 'south'), await status({ ...person, tenantId: 'north' }, 'south')]).toEqual([404, 400]);
  const reader = await served('--store', store, '--config', settings);
  expect((await reader.call('override', person, as('north'))).status).toBe(404);
  expect((await reader.call('final_decision', loan, as('north'))).decidedBy).toBe('model');
  expect(await status(person)).toBe(200);
  expect((await reader.call('overrides', {}, as('north'))).records).toHaveLength(1);
  expect((await reader.call('overrides', {}, as('south'))).records).toEqual([]);
  expect((await reader.call('overrides', { since: '2999-01-01' }, as('north'))).records).toEqual([]);

  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StreamableHTTPClientTransport(new URL('mcp', url), { requestInit: { headers: as('north') } }),
  );
  expect((await client.listTools()).tools.map(({ name }) => name).join()).not.toMatch(/override|final|notice/);
  await client.close();
});

test('bad input, a foreign site, a large body and a high rate are each refused with their cause', async () => {
  const { call, url } = await server('--write', '--rate', '8');
  const refusal = async (...given) => {
    const { status, error } = await call(...given);
    return `${status} ${error.message}`;
  };
  expect(await refusal('recall', '{')).toBe('400 The body is not JSON.');
  expect(await refusal('recall', { category, request: 'a', tenantId: 'other' })).toMatch(/^400 .*tenantId/);
  expect(await refusal('briefing', { category: '', request: 'a' })).toMatch(/^400 category/);
  expect(
    await refusal('briefing', `{"category":"c","request":"a","metadata":{"a":${'['.repeat(9e4)}${']'.repeat(9e4)}}}`),
  ).toMatch(/^400 The request is over the limit/);
  expect(await refusal('none', { category })).toMatch(/^404 .*--write/);
  expect(await refusal('recall', {}, { 'content-type': 'text/plain' })).toMatch(/^415/);
  expect(await refusal('recall', {}, { origin: 'https://other.example' })).toMatch(/^403/);
  expect(await statusUnder('other.example', `${url}openapi.json`)).toBe(403);
  expect(await refusal('explain', { runId: 'none' })).toMatch(/^404/);
  expect(await refusal('recall', { category, request: 'a'.repeat(530_000) })).toMatch(/^413/);
  const { status, headers } = await call('recall', { category, request: 'a' });
  expect([status, Number(headers.get('retry-after')) > 0]).toEqual([429, true]);
});

test('any host but loopback needs a key, and a wrong list of keys is never printed', async () => {
  // The long spelling of ::1, so that a broken check would still listen on loopback alone.
  await expect(server('--host', '0:0:0:0:0:0:0:1')).rejects.toThrow(/needs a key/);
  vi.stubEnv('HINDSIGHT_API_KEYS', keys.north);
  await expect(server()).rejects.toThrow(/^Entry 1 of HINDSIGHT_API_KEYS must be TENANT=KEY(?!.*north)/);
});

test('with 50 clients at once nothing is lost or crosses a tenant, and a briefing outlives its server', async () => {
  withKeys();
  const { call, stop, store, settings } = await server('--write');
  expect((await call('recall', { category, request: 'a' })).status).toBe(401);
  await Promise.all(
    Array.from({ length: 50 }, async (_, client) => {
      const [own, other] = client % 2 ? ['north', 'south'] : ['south', 'north'];
      for (let i = 0; i < 3; i++) {
        const { briefingId, context } = await call(
          'briefing',
          { category, request: `Loan in the ${own}`, runId: `${client}-${i}` },
          as(own),
        );
        expect(context).not.toContain(other);
        if (i === 0) expect((await call('decision', { briefingId, response: other }, as(other))).status).toBe(404);
        expect((await call('decision', { briefingId, response: own }, as(own))).stored).toBe('primary');
      }
    }),
  );
  expect((await call('explain', { runId: '1-0' }, as('south'))).status).toBe(404);
  const { briefingId } = await call('briefing', { category, request: 'Left', runId: 'open' }, as('north'));
  await stop();
  await using(store, async (hindsight) => {
    for (const tenantId of ['north', 'south']) {
      expect((await hindsight.stats({ tenantId })).memories).toBe(75);
      expect((await hindsight.audit.verify({ tenantId })).ok).toBe(true);
    }
  });
  const restarted = await served('--store', store, '--config', settings, '--write');
  const decided = await restarted.call('decision', { briefingId, response: 'Yes' }, as('north'));
  expect(decided).toMatchObject({ runId: 'open', stored: 'primary' });
});

test("the official client gets its key's tenant over HTTP, and nobody's private memories", async () => {
  withKeys();
  const { url, store } = await server();
  const notes = [{ tenantId: 'north' }, { tenantId: 'south' }, { tenantId: 'north', userId: 'u' }];
  await using(store, (hindsight) =>
    hindsight.retainMany(notes.map((note, i) => ({ ...note, category, text: `Loan ${i}` }))),
  );
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: { pin: '2026-07-28' } } });
  await client.connect(
    new StreamableHTTPClientTransport(new URL('mcp', url), { requestInit: { headers: as('north') } }),
  );
  const recall = (more = {}) => client.callTool({ name: 'recall', arguments: { category, request: 'loan', ...more } });
  expect((await recall()).structuredContent.memories).toMatchObject([{ text: 'Loan 0' }]);
  expect((await recall({ userId: 'u' })).isError).toBe(true);
  await client.close();
});

test("the manual's Python example runs, and its second case is shown the first", async () => {
  const { url } = await server('--write');
  const [, code] = /```python\n(.*?)```/s.exec(textOf('docs/serving.md'));
  const { stdout } = await promisify(execFile)('python3', ['-c', code], {
    env: { ...process.env, HINDSIGHT_URL: url, no_proxy: '*' },
  });
  expect(stdout).toMatch(/<hindsight>.*41000.*defaulted/s);
});
