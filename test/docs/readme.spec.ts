import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { modelServer } from '../e2e/model-server.js';
import { applied, root, snippetsOf } from './snippets.js';

const ANSWER = 'Approve: the income covers it.';
const [example, change, ladder, ...others] = snippetsOf('README.md');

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
  const run = async (code) => {
    await writeFile(join(folder, 'snippet.mts'), code);
    return (await promisify(execFile)(process.execPath, args, { cwd: folder, env })).stdout;
  };
  return { folder, requests, run };
}

it('has no snippet that is not run here', () => {
  expect(others).toEqual([]);
});

it('runs the ten-line example, whose second call is warned of the first', async () => {
  expect(example.code.split('\n').filter(Boolean).length).toBeLessThanOrEqual(10);
  const { folder, requests, run } = await project();

  expect(await run(example.code)).toBe(`${ANSWER}\n`);
  expect(requests).toHaveLength(2);
  expect(requests[0].raw).not.toContain('<hindsight>');
  expect(requests[1].raw).toMatch(/<hindsight>.*proved wrong.*defaulted.*<\/hindsight>/i);
  expect(existsSync(join(folder, '.hindsight/hindsight.db'))).toBe(true);
});

it('gives an existing flow a memory that outlasts its process, in at most five lines', async () => {
  expect(change.diff.match(/^[+-]/gm).length).toBeLessThanOrEqual(5);
  const { requests, run } = await project();

  for (const code of [applied(change.diff, '-'), change.code, change.code]) expect(await run(code)).toBe(`${ANSWER}\n`);
  expect(requests.map(({ raw }) => raw.includes(ANSWER))).toEqual([false, false, true]);
});

it('lets a rule decide', async () => {
  expect(await (await project()).run(ladder.code)).toBe('decline rule\n');
});
