import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createHindsight } from 'genkitx-hindsight';
import { expect, test } from 'vitest';
import { workspaceFor } from './launch.js';
import { modelServer } from './model-server.js';

const workspace = await workspaceFor('start.ts');

const LOANS = ['--flow', 'credit', '--input', 'loans.csv', '--json'];

test('a repeat costs no model call until the decision proves wrong, and a case never sees its own outcome', async () => {
  const { start, write, cwd } = workspace();
  const { url, requests } = await modelServer();
  const store = join(cwd, 'memory.db');
  const decide = async (...rows) => {
    write('loans.csv', ['id,amount,text', ...rows]);
    const { stdout } = await start([...LOANS, '--store', store], { OLLAMA_MODEL: 'any', OLLAMA_BASE_URL: url });
    return JSON.parse(stdout).flows[0].cases;
  };
  const [first, ...repeats] = await decide('a,100,Car', 'a,100,Car', 'a,100,Car');
  expect(requests).toHaveLength(1);
  const same = { decision: first.decision, reasons: first.reasons, decidedBy: 'rule' };
  expect(repeats).toMatchObject([same, same]);

  const hindsight = createHindsight({ store });
  await hindsight.recordOutcome({ category: 'credit', caseId: 'a', label: 'defaulted' });
  await hindsight.close();
  await decide('a,200,Car', 'b,100,Car', 'c,100,Car for work');
  expect(requests).toHaveLength(4);
  expect(requests[1].raw).not.toContain('defaulted');
  expect(requests[2].raw).toContain('defaulted');
});

test('a backtest asks the configured model twice for each case, and leaves no store', async () => {
  const { start, write, cwd } = workspace();
  const { url, requests } = await modelServer();
  write('loans.csv', ['id,amount,age,outcome', 'a,100,7771,defaulted', 'b,110,7772,repaid']);
  const { code, stdout } = await start([...LOANS, '--backtest', '--lag', '0', '--cost-bad', '5'], {
    OLLAMA_MODEL: 'any',
    OLLAMA_BASE_URL: url,
  });
  expect(code).toBe(0);
  expect(JSON.parse(stdout).backtest.withMemory).toMatchObject({ accuracy: 0.5, cost: 2.5 });
  expect(requests.map(({ raw }) => raw.includes('defaulted'))).toEqual([false, false, false, true]);
  for (const { raw } of requests) expect(raw).not.toMatch(/777\d|repaid/);
  expect(existsSync(join(cwd, '.hindsight'))).toBe(false);
});
