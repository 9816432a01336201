// Follows each tutorial as a reader would, against the built package. In the Markdown, a `js` fence is a file that is
// named in its first line, an `sh` fence has one command a line, and a `text` fence is what the commands above printed.
import { exec, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { modelServer } from '../e2e/model-server.js';
import { read, root } from './snippets.js';

const FENCE = /^```(\w*)\n([\s\S]*?)^```$/gm;
const THIS_PACKAGE = "<this repository's git URL>";
const BIN = 'node_modules/.bin/genkitx-hindsight';
const { bin } = JSON.parse(read('package.json'));

/** Stands in for `npm install`, and links no more than the command names. */
async function install(folder, names) {
  const links =
    names === THIS_PACKAGE
      ? [
          ['node_modules/genkitx-hindsight', '.'],
          [BIN, bin['genkitx-hindsight']],
        ]
      : names.split(' ').map((name) => [`node_modules/${name}`, `node_modules/${name}`]);
  for (const [path, target] of links) {
    expect(existsSync(join(root, target)), `${target} is missing. Run npm ci and npm run build.`).toBe(true);
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await symlink(join(root, target), join(folder, path));
  }
}

/** Serves the dashboard on a free port, searches for a case, and follows the link to it. */
async function casePage(command, options, caseId) {
  // Without npx, so that the signal reaches the server itself.
  const server = spawn(join(options.cwd, BIN), [...command.split(' ').slice(2), '--port', '0'], {
    ...options,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const closed = once(server, 'close');
  try {
    const { value: line } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
    expect(line).toMatch(/^The dashboard is at http/);
    const follow = async (from, pattern) => {
      expect(from.html).toMatch(pattern);
      return open(new URL(pattern.exec(from.html)[1].replaceAll('&amp;', '&'), from.url));
    };
    const cases = await follow(await open(line.split(' ').at(-1)), /<a [^>]*href="([^"]+)"[^>]*>Cases</);
    cases.url.searchParams.set('q', caseId);
    return (await follow(await open(cases.url), /<tbody>.*?<a [^>]*href="([^"]+)"/s)).html;
  } finally {
    server.kill('SIGINT');
    await closed;
  }
}

async function open(url) {
  const response = await fetch(url);
  expect(response.status, String(url)).toBe(200);
  return { url: new URL(response.url), html: await response.text() };
}

/** The shown lines must be printed, in their order. "…" stands for any text. */
function expectShown(shown, printed) {
  const lines = printed.split('\n');
  let from = 0;
  for (const line of shown.split('\n').filter((each) => each.replace('…', '').trim())) {
    const parts = line.split('…').map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
    const pattern = new RegExp(`^${parts.join('.*')}$`);
    from = lines.findIndex((each, index) => index >= from && pattern.test(each)) + 1;
    expect.soft(from, `The page shows\n${line}\nbut the command printed\n${printed}`).toBeGreaterThan(0);
  }
}

/** Carries out a page, with a loopback server that gives `answer` in Gemini's place. */
async function follow(page, { caseId, answer }) {
  const cwd = await mkdtemp(join(tmpdir(), 'hindsight-tutorial-'));
  onTestFinished(() => rm(cwd, { recursive: true }));
  const { url, requests } = await modelServer({ answer });
  const inherited = Object.entries(process.env).filter(([name]) => !/^npm_/i.test(name));
  const env = { ...Object.fromEntries(inherited), npm_config_offline: 'true', npm_config_update_notifier: 'false' };
  const outputs = new Map();
  let dashboard;
  let printed = '';

  for (const [, language, text] of read(page).matchAll(FENCE)) {
    expect(['js', 'sh', 'text']).toContain(language);
    if (language === 'js') await writeFile(join(cwd, /^\/\/ (\S+)\n/.exec(text)[1]), text);
    if (language === 'text') expectShown(text, printed);
    if (language !== 'sh') continue;
    printed = '';
    for (const command of text.trim().split('\n')) {
      if (command.startsWith('npm install ')) await install(cwd, command.slice('npm install '.length));
      else if (command.includes(' dashboard ')) dashboard = await casePage(command, { cwd, env }, caseId);
      else {
        const { stdout } = await promisify(exec)(command, { cwd, env });
        outputs.set(command, stdout);
        printed += stdout;
      }
      // Only the step that installs a model's plugin has a key.
      if (command.includes('@genkit-ai/google-genai')) {
        const preload = `--import=${new URL('gemini-on-loopback.mjs', import.meta.url)}`;
        Object.assign(env, {
          GEMINI_API_KEY: 'test',
          GEMINI_BASE_URL: url,
          NODE_OPTIONS: `${process.env.NODE_OPTIONS} ${preload}`,
        });
      }
    }
  }
  const outputOf = (words) => [...outputs].find(([command]) => command.includes(words))[1];
  return { outputOf, dashboard, requests };
}

const briefingIn = (output) => /<hindsight>.*<\/hindsight>/s.exec(output)[0];
const riskIn = (output) => Number(/Risk estimate: ([\d.]+)%/.exec(output)[1]);

it('takes the credit tutorial from an empty folder to the dashboard, a model and a comparison', async () => {
  const answer = { decision: 'decline', response: 'Declined.', reasons: ['A late payment'], confidenceScore: 0.7 };
  const { outputOf, dashboard, requests } = await follow('docs/tutorial-credit.md', { caseId: 'L-900', answer });

  expect(outputOf('apply.mjs L-900')).not.toContain('WARNING');
  expect(outputOf('apply.mjs L-901')).toMatch(/WARNING.*proved wrong.*defaulted/);
  expect(outputOf('explain')).toContain(briefingIn(outputOf('apply.mjs L-900')));
  expect(outputOf('explain')).not.toMatch(/\bage\b/);
  expect(outputOf('backtest')).toMatch(/cost per case.*better/);
  for (const text of ['L-900', 'debt_ratio', 'defaulted', 'Risk estimate']) expect(dashboard).toContain(text);

  expect(outputOf('ladder.mjs')).toMatch(/refer, by the rule.*decline, by the person.*could not be verified/s);

  expect(outputOf('apply.mjs L-902')).toContain('Decision: decline');
  expect(requests).toHaveLength(1);
  expect(requests[0].raw).toMatch(/<hindsight>.*Risk estimate.*proved wrong.*<\/hindsight>/);
  expect(requests[0].raw).not.toMatch(/\bage\b/);
});

it('takes the fraud tutorial from an empty folder to the dashboard, a model and a comparison', async () => {
  const answer = { decision: 'block', reasons: ['Recent chargebacks at the terminal'] };
  const { outputOf, dashboard, requests } = await follow('docs/tutorial-fraud.md', { caseId: 'P-901', answer });

  expect(outputOf('pay.mjs P-900')).toMatch(/usual amount.*no news in time.*Decision: block/s);
  expect(riskIn(outputOf('pay.mjs P-900'))).toBeGreaterThan(5 * riskIn(outputOf('pay.mjs P-901')));
  expect(outputOf('explain')).toContain(briefingIn(outputOf('pay.mjs P-901')));
  expect(outputOf('backtest')).toMatch(/AUC.*better/);
  for (const text of ['P-901', 'T6', 'Linked history']) expect(dashboard).toContain(text);

  expect(outputOf('pay-with-model.mjs')).toBe('Decision: block\n');
  expect(requests).toHaveLength(1);
  expect(requests[0].raw).toMatch(/<hindsight>.*Linked history.*terminal=T2.*<\/hindsight>/);
});
