import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { workbook } from '../cases/workbooks.js';
import { workspace } from '../cli/set-up.js';
import { bundled } from '../support/bundled.js';

vi.setConfig({ testTimeout: 120_000 });
const bin = await bundled(new URL('../../src/interfaces/cli/bin.ts', import.meta.url));
const category = 'notes';
const long = (kib: number, n = 0) => `loan ${n} ${`${'x'.repeat(1023)} `.repeat(kib)}`;
const toolCall = (name: string, given: object, id = 1) => ({
  method: 'tools/call',
  params: { name, arguments: given },
  jsonrpc: '2.0',
  id,
});

function command(...args: string[]) {
  const child = spawn(process.execPath, ['--max-old-space-size=128', bin, ...args]);
  onTestFinished(() => void child.kill('SIGKILL'));
  return child;
}

async function finished(...args: string[]) {
  const child = command(...args);
  const [out, err, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  return { code, output: out + err };
}

async function server(store = workspace().store) {
  const child = command('serve', '--port', '0', '--json', '--write', '--store', store);
  child.stderr.resume();
  const { url } = JSON.parse((await once(child.stdout, 'data'))[0]);
  return async (path: string, body: unknown) => {
    const response = await fetch(url + path, {
      method: 'POST',
      body: typeof body === 'string' ? body : JSON.stringify(body),
      headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    });
    return { status: response.status, ...(await response.json()) };
  };
}

test('a small request of very many values or levels is refused, over HTTP and MCP', async () => {
  const post = await server();
  for (const given of [
    { facts: { a: Array(260_000).fill(1) } },
    { facts: {}, history: Array(174_000).fill({}) },
    { facts: {}, subjectId: Array(260_000).fill(1) },
    { facts: JSON.parse(`${'{"a":'.repeat(100)}1${'}'.repeat(100)}`) },
  ]) {
    const refused = { status: 400, error: { code: 'limit_exceeded' } };
    expect(await post('v1/assess', { category, ...given })).toMatchObject(refused);
    expect(await post('v1/briefing', { category, request: 'Loan', ...given })).toMatchObject(refused);
    expect(await post('mcp', toolCall('assess', { category, ...given }))).toMatchObject(refused);
  }
  expect(await post('v1/assess', '['.repeat(500_000))).toMatchObject({ status: 400 });
  expect(await post('mcp', [toolCall('recall', { category })])).toMatchObject({ status: 400 });
  const most = { category, request: 'Loan', history: Array(4990).fill({}) };
  expect(await post('v1/briefing', most)).toMatchObject({ error: { code: 'invalid_argument' } });
  expect(await post('v1/assess', { category, facts: { a: 1 } })).toMatchObject({ status: 200 });
});

test('open briefings take no room in the heap', async () => {
  const post = await server();
  const ids = [];
  while (ids.length < 150) ids.push((await post('v1/briefing', { category, request: long(200) })).briefingId);
  for (const briefingId of [ids[0], ids.at(-1)])
    expect(await post('v1/decision', { briefingId, response: 'Yes' })).toMatchObject({ stored: 'primary' });
});

test('large notes are taken in a burst, refused in a recall of too many, shown and exported', async () => {
  const { store } = workspace();
  const post = await server(store);
  const retain = (n: number) => post('v1/retain', { category, text: long(390, n) }).then(({ status }) => status);
  const statuses = await Promise.all(Array.from({ length: 150 }, (_, n) => retain(n)));
  for (const [n, status] of statuses.entries()) expect(status === 429 ? await retain(n) : status).toBe(200);

  const query = (limit: number) => ({ category, where: { kind: 'note' }, limit });
  for (const answer of await Promise.all(Array.from({ length: 8 }, () => post('v1/recall', query(150)))))
    expect(answer.error.message).toMatch(/16 MiB. Use a smaller limit/);
  expect((await post('v1/recall', query(40))).error.message).toMatch(/4 MiB/);
  expect((await post('mcp', toolCall('recall', query(40)))).result.content[0].text).toMatch(/4 MiB/);
  expect((await post('mcp', toolCall('recall', query(10)))).result.structuredContent.cut).toMatch(/1 of 10 items/);

  const pages = command('dashboard', '--port', '0', '--json', '--store', store);
  const { url } = JSON.parse((await once(pages.stdout, 'data'))[0]);
  for (const view of ['', 'memories', 'memories?q=loan']) expect((await fetch(url + view)).status, view).toBe(200);

  expect(await finished('export', `${store}.csv`, '--store', store)).toMatchObject({ code: 0 });
  expect(await finished('export', `${store}.jsonl`, '--store', store)).toMatchObject({ code: 0 });
  expect(await finished('import', `${store}.jsonl`, '--store', `${store}.copy`)).toMatchObject({ code: 0 });
});

test('over standard input, a 12 MB line is refused and the next is answered', async () => {
  const child = command('mcp', '--write', '--store', workspace().store);
  const requests = [long(12_000), Array(200_000).fill(1), 'Loan'];
  for (const [id, request] of requests.entries())
    child.stdin.write(`${JSON.stringify(toolCall('recall', { category, request }, id))}\n`);
  child.stdin.end();
  const answers = [];
  for await (const line of createInterface(child.stdout)) answers.push(JSON.parse(line));
  expect(answers).toMatchObject([
    { id: 0, error: { message: expect.stringContaining('512 KiB') } },
    { id: 1, error: { message: expect.stringContaining('10000 JSON values') } },
    { id: 2, result: { structuredContent: { memories: [] } } },
  ]);
});

test.each([
  ['an endless line', () => 'a'.repeat(150_000_000), /line over 8 MiB/],
  ['a line of empty objects', () => `[${'{},'.repeat(2_500_000)}{}]\n{}\n`, /damaged at line 2/],
])('an archive with %s is refused', async (_name, content, message) => {
  const { store } = workspace();
  writeFileSync(`${store}.jsonl`, `{"hindsightArchive":1}\n${content()}`);
  expect((await finished('import', `${store}.jsonl`, '--store', store)).output).toMatch(message);
});

const cell = (row: number) => `<row r="${row}"><c r="A${row}"><v>${row}</v></c></row>`;

test.each([
  ['lists.jsonl', () => `{"id":1,"a":1}\n{"a":[${'{},'.repeat(340_000)}{}]}\n`, /50000 values/],
  ['quote.csv', () => `id,a\n1,"x${'\n'.repeat(1_200_000)}2,2\n`, /100,000 lines/],
  ['far.xlsx', () => workbook({ A: cell(1) + cell(1_000_000) }), /cells.*Save the sheet as CSV/],
  ['long.xlsx', () => workbook({ A: cell(1).repeat(1_200_000) }), /MiB, unpacked.*Save the sheet as CSV/],
])('the case file %s is refused by its limit', async (name, content, message) => {
  const { store } = workspace();
  writeFileSync(`${store}-${name}`, content());
  expect((await finished('import', `${store}-${name}`, '--category', category, '--store', store)).output).toMatch(
    message,
  );
});
