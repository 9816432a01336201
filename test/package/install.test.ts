import { execFile, spawn } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { freePort } from '../../scripts/emulator.js';

const root = fileURLToPath(new URL('../..', import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), 'hindsight-package-'));
const tool = (name) => join(root, 'node_modules', '.bin', name);
let tarball: string;

function run(cwd, command, args, env = {}): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(command, args, { cwd, env: { ...process.env, ...env } }, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout),
    );
  });
}

// npm alone runs without the network guard, and with the proxy that the developer may need to reach a registry.
const npm = (cwd, ...args) =>
  run(cwd, 'npm', [...args, '--no-audit', '--no-fund', '--no-update-notifier'], {
    NODE_OPTIONS: '',
    ...JSON.parse(process.env.PROXY_FOR_NPM),
  });

/** A repository of the working tree as it would be committed, so that changes are tested before they are. */
async function repository() {
  const folder = join(scratch, 'repository');
  const files = await run(root, 'git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  for (const file of files.split('\0')) {
    if (file && existsSync(join(root, file))) cpSync(join(root, file), join(folder, file));
  }
  const settings = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid', '-c', 'commit.gpgsign=false'];
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Package']]) {
    await run(folder, 'git', [...settings, ...args]);
  }
  return `git+${pathToFileURL(folder)}`;
}

beforeAll(async () => {
  await npm(root, 'pack', '--pack-destination', scratch);
  tarball = join(scratch, readdirSync(scratch)[0]);
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

describe('the packed package', () => {
  it('passes publint', async () => {
    expect(await run(scratch, tool('publint'), ['run', tarball, '--strict'])).not.toMatch(/Errors|Warnings/);
  });

  it('has types under every module resolution', async () => {
    // CommonJS does resolve to the one ESM build: every supported Node can require() it, as the tests below show.
    const args = [tarball, '--ignore-rules', 'cjs-resolves-to-esm', '--no-definitely-typed'];
    expect(await run(scratch, tool('attw'), args)).toContain('No problems found');
  });
});

describe.each([
  ['a tarball', async () => tarball],
  ['a git URL', repository],
])('installed from %s', (_, source) => {
  let project: string;
  const node = (cwd, file) => run(cwd, process.execPath, [join(project, file)]);

  beforeAll(async () => {
    project = mkdtempSync(join(scratch, 'project-'));
    cpSync(new URL('project', import.meta.url), project, { recursive: true });
    writeFileSync(join(project, 'package.json'), JSON.stringify({ private: true, type: 'commonjs' }));
    await npm(project, 'install', '--prefer-offline', await source(), '@types/node@20');
  });

  it('brings no Genkit, no Firebase, and no library of the dashboard or the command line', () => {
    const installed = readdirSync(join(project, 'node_modules'));
    expect(
      installed.filter((name) => /genkit|firebase|google|hono|^d3-|commander|cli-progress|^csv-/.test(name)),
    ).toEqual(['genkitx-hindsight']);
  });

  it('ships the build and the Firebase files, and no source or tests', () => {
    const files = readdirSync(join(project, 'node_modules', 'genkitx-hindsight'));
    expect(files.filter((name) => !['README.md', 'docs', 'node_modules'].includes(name)).sort()).toEqual([
      'CHANGELOG.md',
      'LICENSE',
      'dist',
      'firestore.indexes.json',
      'firestore.rules',
      'package.json',
    ]);
  });

  it.each([
    ['import', 'main.mjs'],
    ['require', 'main.cjs'],
  ])('runs the wrapper through %s, and remembers after a restart', async (_, file) => {
    const cwd = mkdtempSync(join(scratch, 'cwd-'));
    const first = JSON.parse(await node(cwd, file));
    expect(first).toMatchObject({ result: { decision: 'approve' }, stored: 'primary', degraded: [], recalled: 1 });
    expect(first.context).toContain('nurse');
    expect(JSON.parse(await node(cwd, file)).recalled).toBeGreaterThan(1);
  });

  it('installs the genkitx-hindsight command', async () => {
    const cwd = mkdtempSync(join(scratch, 'cwd-'));
    const cli = async (...args) =>
      JSON.parse(await run(cwd, join(project, 'node_modules', '.bin', 'genkitx-hindsight'), [...args, '--json']));
    writeFileSync(join(cwd, 'loans.csv'), 'id,amount\n001,500\n');
    expect(await cli('import', 'loans.csv', '--category', 'credit')).toMatchObject({ added: 1 });
    expect(await cli('export', 'out.csv')).toMatchObject({ records: 1 });
  });

  it('serves the dashboard', async () => {
    expect(await node(mkdtempSync(join(scratch, 'cwd-')), 'dashboard.mjs')).toBe('200\n');
  });

  it('loads /embedders and scriptedModel with no optional package, and names the one to install', async () => {
    expect(await node(project, 'optional.mjs')).toBe('Hello\nmissing_dependency\n');
  });

  it('loads /postgres and /vectorize with neither client installed, and names the driver that a URL needs', async () => {
    const cwd = mkdtempSync(join(scratch, 'cwd-'));
    expect(JSON.parse(await node(cwd, 'servers.mjs'))).toEqual({
      sql: expect.stringContaining('CREATE TABLE "mine".records'),
      pool: expect.stringContaining('is not a pool'),
      client: expect.stringContaining('@vectorize-io/hindsight-client'),
      driver: expect.stringContaining('npm install pg'),
    });
  });

  it.each(['cjs', 'esm'])(
    'stores from an esbuild bundle in the format %s, with libsql left out of it',
    async (format) => {
      const out = `bundle.${format === 'cjs' ? 'cjs' : 'mjs'}`;
      const options = ['--bundle', '--platform=node', `--format=${format}`, '--external:libsql', `--outfile=${out}`];
      await run(project, tool('esbuild'), [format === 'cjs' ? 'main.cjs' : 'main.mjs', ...options]);
      const ran = JSON.parse(await node(mkdtempSync(join(scratch, 'cwd-')), out));
      expect(ran).toMatchObject({ stored: 'primary', degraded: [], recalled: 1 });
    },
  );

  it('names the cure, before any executor runs, where a bundle has left libsql behind', async () => {
    const cwd = mkdtempSync(join(scratch, 'cwd-'));
    await run(project, tool('esbuild'), ['main.cjs', '--bundle', '--platform=node', `--outfile=${cwd}/all.cjs`]);
    await expect(run(cwd, process.execPath, ['all.cjs'])).rejects.toThrow('--external:libsql');
  });

  // Cloud Functions projects in TypeScript are CommonJS, with one or the other setting.
  it.each(['commonjs', 'nodenext'])('compiles and runs in a TypeScript project with module %s', async (module) => {
    const options = ['--module', module, '--target', 'es2017', '--strict', '--outDir', module];
    await run(project, tool('tsc'), [...options, 'function.ts']);
    expect(await node(project, `${module}/function.js`)).toBe('approve\n');
  });
});

describe('installed beside Genkit', () => {
  let project: string;

  beforeAll(async () => {
    project = mkdtempSync(join(scratch, 'genkit-'));
    cpSync(new URL('project', import.meta.url), project, { recursive: true });
    writeFileSync(join(project, 'package.json'), JSON.stringify({ private: true, type: 'commonjs' }));
    await npm(project, 'install', '--prefer-offline', tarball, 'genkit@1.42', '@types/node@20');
  });

  it.each(['commonjs', 'nodenext'])("infers a flow's types, and runs it, with module %s", async (module) => {
    const options = ['--module', module, '--target', 'es2017', '--strict', '--skipLibCheck', '--outDir', module];
    await run(project, tool('tsc'), [...options, 'flow.ts']);
    expect(await run(project, process.execPath, [`${module}/flow.js`])).toBe('approve primary true\n');
  });
});

describe('installed in a Next.js app, with no database driver', () => {
  const env = { NEXT_TELEMETRY_DISABLED: '1' };
  let project: string;

  beforeAll(async () => {
    project = mkdtempSync(join(scratch, 'next-'));
    cpSync(new URL('next', import.meta.url), project, { recursive: true });
    writeFileSync(join(project, 'package.json'), JSON.stringify({ private: true }));
    await npm(project, 'install', '--prefer-offline', tarball, 'next@16', 'react@19', 'react-dom@19');
  });

  it.each(['turbopack', 'webpack'])('builds with %s, and its standalone server remembers', async (bundler) => {
    await run(project, join(project, 'node_modules', '.bin', 'next'), ['build', `--${bundler}`], env);
    // Away from the project, whose node_modules would hide what the build left out.
    const cwd = mkdtempSync(join(scratch, 'standalone-'));
    cpSync(join(project, '.next', 'standalone'), cwd, { recursive: true, verbatimSymlinks: true });
    const port = await freePort();
    const server = spawn(process.execPath, ['server.js'], {
      cwd,
      env: { ...process.env, ...env, HOSTNAME: '127.0.0.1', PORT: String(port) },
      stdio: 'ignore',
    });
    onTestFinished(() => void server.kill());
    const decide = () => fetch(`http://127.0.0.1:${port}/decide`, { method: 'POST' });
    expect(await (await vi.waitFor(decide, 30_000)).json()).toMatchObject({ stored: 'primary', degraded: [] });
    expect(await (await decide()).json()).toMatchObject({ stored: 'primary', recalled: 1 });
  });
});
