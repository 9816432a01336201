import { Readable } from 'node:stream';
import fc from 'fast-check';
import { dashboard } from 'genkitx-hindsight/dashboard';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { toJson } from '../../src/core/input/json.js';
import { sizeOfJson } from '../../src/core/input/json-size.js';
import { REQUEST_BYTES } from '../../src/interfaces/operations/size.js';
import { checkedLines } from '../../src/interfaces/servers/stdio-lines.js';
import { workspace } from '../cli/set-up.js';
import { lender, listening } from '../dashboard/set-up.js';
import { served } from './set-up.js';

const settings = { seed: 20240315, numRuns: 200 };
const awkward = fc.string({ unit: fc.constantFrom(...'a"\\,[]{}字😀\n') });
const anyJson = fc.jsonValue({ stringUnit: fc.constantFrom(...'a"\\,[]{}字😀\n') });

async function linesOf(text: string, chunkBytes: number) {
  const [whole, chunks, lines] = [Buffer.from(text), [], []];
  for (let at = 0; at < whole.length; at += chunkBytes) chunks.push(whole.subarray(at, at + chunkBytes));
  for await (const line of checkedLines(Readable.from(chunks))) lines.push(line);
  return lines;
}

test('the size of any JSON is known without parsing it, with an empty list or object counted twice', () => {
  const sizeOf = (value) => {
    if (typeof value !== 'object' || value === null) return { values: 1, depth: 0 };
    const parts = Object.values(value).map(sizeOf);
    return {
      values: 1 + (parts.reduce((sum, { values }) => sum + values, 0) || 1),
      depth: 1 + Math.max(0, ...parts.map(({ depth }) => depth)),
    };
  };
  fc.assert(
    fc.property(anyJson, (value) => {
      expect(sizeOfJson(JSON.stringify(value))).toEqual(sizeOf(value));
    }),
    settings,
  );
});

test('lines come through whole, however the stream is cut', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(awkward), fc.integer({ min: 1, max: 20 }), async (texts, chunkBytes) => {
      const sent = texts.map((text) => `${JSON.stringify({ text })}\n`);
      expect(await linesOf(sent.join('\n'), chunkBytes)).toEqual(sent.map((request) => ({ request })));
    }),
    settings,
  );
});

test('a long line is refused under its own id, wherever that stands, and the next is served', async () => {
  const order = fc.shuffledSubarray(['jsonrpc', 'id', 'method', 'params'], { minLength: 4 });
  const ids = fc.oneof(fc.nat(), fc.uuid());
  await fc.assert(
    fc.asyncProperty(order, ids, fc.integer({ min: 5000, max: 700_000 }), async (names, id, chunkBytes) => {
      const params = { id: -1, text: 'a'.repeat(REQUEST_BYTES), last: { id: -2 } };
      const message = { jsonrpc: '2.0', id, method: 'tools/call', params };
      const line = JSON.stringify(Object.fromEntries(names.map((name) => [name, message[name]])));
      const [{ refusal }, next] = await linesOf(`${line}\n{}\n`, chunkBytes);
      expect(JSON.parse(refusal)).toMatchObject({ id, error: { message: expect.stringContaining('512 KiB') } });
      expect(next).toEqual({ request: '{}\n' });
    }),
    { ...settings, numRuns: 40 },
  );
});

test('any value in any argument of any route is served or refused, and never fails the server', async () => {
  const { call, document } = await served('--store', workspace().store, '--write');
  const valid = {
    category: 'notes',
    request: 'Loan',
    text: 'Loan',
    facts: {},
    runId: 'r',
    briefingId: 'b',
    response: '',
    decision: 'approve',
    by: 'a.smith',
  };
  const fields = Object.entries(document.paths).flatMap(([path, { post }]) => {
    const { properties, required = [] } = post.requestBody.content['application/json'].schema;
    const least = Object.fromEntries(required.map((name) => [name, valid[name]]));
    return Object.keys(properties).map((name) => ({ route: path.slice('/v1/'.length), least, name }));
  });
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...fields), anyJson, async ({ route, least, name }, value) => {
      expect([200, 400, 404, 409]).toContain((await call(route, { ...least, [name]: value })).status);
    }),
    settings,
  );
});

test('any form that is posted to the dashboard is taken or refused, and never fails it', async () => {
  const { hindsight } = await lender(memoryStore(), 3);
  onTestFinished(hindsight.close);
  const url = await listening(dashboard({ hindsight, authorize: () => true, tenantId: 'default', manage: true }));
  const names = fc.constantFrom('act', 'case', 'case-0', 'verdict-0', 'category', 'of', 'kind', 'text', 'back');
  const values = fc.oneof(
    awkward,
    fc.constantFrom('credit', 'right', '['.repeat(1000)),
    fc.array(anyJson).map((list) => JSON.stringify(list)),
  );
  const paths = fc.constantFrom('verdict', 'undo', 'lesson', 'incident');
  await fc.assert(
    fc.asyncProperty(paths, fc.dictionary(names, values), async (path, form) => {
      const body = new URLSearchParams({ by: 'a.smith', ...form });
      const headers = { origin: new URL(url).origin };
      const response = await fetch(url + path, { method: 'POST', body, headers, redirect: 'manual' });
      expect(response.status, await response.text()).toBeLessThan(500);
    }),
    settings,
  );
});

test('a large Buffer is refused before it is turned into a list', () => {
  const file = Buffer.alloc(2000);
  const listed = vi.spyOn(file, 'toJSON');
  for (const value of [file, { file }, { files: [file] }, new Map([['a', file]])])
    expect(() => toJson('metadata', value, 1024)).toThrow(/over the limit of 1 KiB/);
  expect(listed).not.toHaveBeenCalled();
});
