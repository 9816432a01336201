import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createHindsight } from 'genkitx-hindsight';
import { expect, onTestFinished, test, vi } from 'vitest';
import { workspaceFor } from './launch.js';
import { modelServer } from './model-server.js';

const workspace = await workspaceFor('start.ts');

const LOANS = ['--flow', 'credit', '--input', 'loans.csv'];
const STACK_FRAME = /^\s+at /m;
const loans = (count) => ['id,amount', ...Array.from({ length: count }, (_, index) => `n${index},${1000 + index}`)];

test('a first start shows every step of each case, and a second remembers the first', async () => {
  const { start } = workspace({ fromSource: true });
  const first = await start();
  expect(first).toMatchObject({ code: 0, stderr: '' });
  expect(first.stdout).toContain('not a language model');
  expect(first.stdout).toMatch(
    /loan-1: .*\n +recalled +nothing\n +decision +approve.*\n +confidence +0\.\d\d\n +reflection/,
  );
  expect(first.stdout).toMatch(/payment-1: .*\n +recalled +nothing/);
  expect((await start()).stdout).toMatch(/loan-1: .*\n +recalled +loan-/);
});

test("a scenario prints its steps, and --store takes both memory and the router's log", async () => {
  const { start, cwd } = workspace();
  const { stdout, ...ending } = await start(['--flow', 'Copilot', '--store', 'own.db']);
  expect(ending).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/^2\. .*\n +input +Corner Deli\n +category +Food/m);
  expect(stdout).toMatch(/routing +COMPLEX, offline\/baseline,/);
  expect(['own.db', '.hindsight'].map((name) => existsSync(join(cwd, name)))).toEqual([true, false]);
});

test('outcomes and excluded columns never reach the model, on a second pass either', async () => {
  const { start, write } = workspace();
  const { url, requests } = await modelServer();
  const writeLoans = (text) =>
    write('loans.csv', [
      'ID,Text,Amount,Sex and status,Age,foreign_worker,Post code,Outcome',
      `a,${text},1200,withheld,7771,withheld,withheld,defaulted`,
      `b,${text},1300,withheld,7772,withheld,withheld,repaid`,
    ]);
  const args = [...LOANS, '--exclude-facts', 'postCode,shoe_size'];
  const env = { OLLAMA_MODEL: 'any', OLLAMA_BASE_URL: url };
  writeLoans('Car loan');
  await start(args, env);
  writeLoans('Car loan again');
  const { code, stdout, stderr } = await start(args, env);

  expect(code).toBe(0);
  expect(requests).toHaveLength(4);
  expect(requests[2].raw).toContain('amount=1300');
  for (const { raw } of requests) expect(raw).not.toMatch(/withheld|777\d|defaulted|repaid/);
  expect(stdout).toContain('memory: sex_and_status, age, foreign_worker, post_code.');
  expect(stdout).toMatch(/approve +2 +1 defaulted \(50%\), 1 repaid \(50%\)/);
  expect(stderr.match(/"\w+" matches no column/g)).toEqual(['"shoe_size" matches no column']);
});

test("the made-up cases are no precedents for a file's", async () => {
  const { start, write } = workspace();
  write('loans.csv', ['id,income,amount', 'own,95000,12000']);
  expect(await start(['--flow', 'credit'])).toMatchObject({ code: 0 });
  expect((await start(LOANS)).stdout).toMatch(/own.*\n +recalled +nothing/);
});

test("a file's cases keep their dates, so a year of payments is no burst", async () => {
  const { start, write, cwd } = workspace();
  write('payments.csv', ['id,at,card,amount', 'a,2025-01-05,K1,20', 'b,2025-06-05,K1,25']);
  expect(await start(['--flow', 'fraud', '--input', 'payments.csv', '--store', 'own.db'])).toMatchObject({ code: 0 });
  const hindsight = createHindsight({ store: join(cwd, 'own.db') });
  onTestFinished(hindsight.close);
  const runs = await hindsight.recall({ category: 'fraud', where: { kind: 'interaction' } });
  expect(runs.map(({ at }) => at.slice(0, 10))).toEqual(['2025-06-05', '2025-01-05']);
});

test('an allow-list keeps only its columns, and cannot bring back a protected one', async () => {
  const { start, write } = workspace();
  write('loans.csv', ['amount;purpose;age', '1200,5;car;30']);
  const { stdout } = await start([...LOANS, '--include-facts', 'Amount,age', '--decimal', ',', '--json']);
  const [{ summary, cases }] = JSON.parse(stdout).flows;
  expect(cases[0].result.facts_seen).toEqual(['amount']);
  expect(summary.leftOut).toEqual(['purpose', 'age']);
});

test('bad rows are reported with their lines, the rest go on, and the exit code is 1', async () => {
  const { start, write } = workspace();
  write('loans.csv', ['id,income', 'a,-5', 'b,1,2,3', ...loans(25).slice(1)]);
  const { code, stdout, stderr } = await start(LOANS);
  expect(code).toBe(1);
  expect(stderr).toMatch(/line 2: income must be/i);
  expect(stderr).toMatch(/line 3\b/i);
  expect(stderr).toContain('27/27');
  expect(stdout).toContain('Decided 25 of 27');
});

test('a refused key ends the run after three cases, with the reason', async () => {
  const { start, write } = workspace();
  const { url, requests } = await modelServer({ status: 401 });
  write('loans.csv', loans(10));
  const { code, stderr } = await start(LOANS, { GROQ_API_KEY: 'wrong', GROQ_BASE_URL: `${url}/openai/v1` });
  expect(code).toBe(1);
  expect(requests).toHaveLength(3);
  expect(stderr).toMatch(/Invalid key.*7 cases were not tried/s);
  expect(stderr).not.toMatch(STACK_FRAME);
});

test('decisions that could not be stored are no success', async () => {
  const { code, stderr } = await workspace().start(['--flow', 'fraud', '--store', 'package.json/memory.db']);
  expect(code).not.toBe(0);
  expect(stderr).toContain('package.json');
  expect(stderr).not.toMatch(STACK_FRAME);
});

test('an interrupted run does not exit as a success', async () => {
  const { launch, write } = workspace();
  write('loans.csv', loans(20_000));
  const { child, output, finished } = launch('start.ts', LOANS);
  await vi.waitFor(() => expect(output.stderr).toContain('/20000'), 50_000);
  child.kill('SIGINT');
  expect((await finished).code).toBe(130);
});

test.each([
  [['--flow', 'mortgage'], 'credit, fraud'],
  [['--flow', 'copilot', '--input', 'loans.csv'], 'takes no file of cases'],
  [LOANS, 'loans.csv'],
  [['--date-order', 'ydm'], 'dmy'],
])('%j gets a message and exit code 2', async (args, message) => {
  const { code, stderr } = await workspace().start(args);
  expect(code).toBe(2);
  expect(stderr).toContain(message);
  expect(stderr).not.toMatch(STACK_FRAME);
});
