import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { modelServer } from '../e2e/model-server.js';
import { applied, read, root, snippetsOf } from './snippets.js';

const ANSWER = 'Approve: the income covers it.';
const [example, ladder, change, ...others] = snippetsOf('README.md');

/** An empty folder, in which code runs in a process of its own, with a loopback server in Gemini's place. */
async function project() {
  const folder = await mkdtemp(join(tmpdir(), 'hindsight-readme-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  await symlink(join(root, 'node_modules'), join(folder, 'node_modules'));
  await symlink(join(root, 'src'), join(folder, 'src'));
  await symlink(join(root, 'tsconfig.json'), join(folder, 'tsconfig.json'));
  const { url, requests } = await modelServer({ content: ANSWER });
  const env = { ...process.env, GEMINI_API_KEY: 'test', GEMINI_BASE_URL: url };
  const args = ['--import=tsx', `--import=${new URL('gemini-on-loopback.mjs', import.meta.url)}`, 'snippet.mts'];
  const run = async (code, overrides = {}) => {
    await writeFile(join(folder, 'snippet.mts'), code);
    return (await promisify(execFile)(process.execPath, args, { cwd: folder, env: { ...env, ...overrides } })).stdout;
  };
  return { folder, requests, run };
}

it('has no snippet that is not run here', () => {
  expect(others).toEqual([]);
});

it('prints the briefing that stands above the first example, with no key', async () => {
  const [briefing] = /^<hindsight>$.*?^<\/hindsight>\n/ms.exec(read('README.md'));
  const { folder, requests, run } = await project();

  expect(await run(example.code, { GEMINI_API_KEY: undefined })).toBe(briefing);
  expect(requests).toEqual([]);
  expect(existsSync(join(folder, '.hindsight/hindsight.db'))).toBe(true);
});

it('gives an existing flow a memory that outlasts its process, in at most five lines', async () => {
  expect(change.diff.match(/^[+-]/gm).length).toBeLessThanOrEqual(5);
  const { requests, run } = await project();

  for (const code of [applied(change.diff, '-'), change.code, change.code]) expect(await run(code)).toBe(`${ANSWER}\n`);
  expect(requests.map(({ raw }) => raw.includes(ANSWER))).toEqual([false, false, true]);
});

it('lets a rule decide', async () => {
  expect(await (await project()).run(ladder.code)).toBe('refer rule\n');
});
