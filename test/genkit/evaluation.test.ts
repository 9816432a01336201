import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import { genkit, z } from 'genkit';
import { defineHindsightFlow } from 'genkitx-hindsight/genkit';
import { expect, it, onTestFinished, vi } from 'vitest';
import { SECRET, using, workspace } from '../cli/set-up.js';
import { bundled } from '../support/bundled.js';
import { LOAN, setUp } from './set-up.js';

const app = await bundled(new URL('evaluation/app.ts', import.meta.url));
const genkitCli = createRequire(import.meta.url).resolve('genkit-cli/dist/bin/genkit.js');
const categories = { credit: { adverseOutcomes: ['defaulted'], openOutcomes: ['late'], links: ['phone'] } };
const json = (file) => JSON.parse(readFileSync(file, 'utf8'));

const loan = (id, month, income, label, endedIn) => ({
  category: 'credit',
  id,
  caseId: id,
  text: `Car loan for ${id}`,
  facts: { income, phone: 'line-0199' },
  decision: 'approve',
  at: `2024-${month}-01`,
  outcome: { label, at: `2024-${endedIn}-15` },
});

it("compares two versions of a flow in Genkit's own tools, blind and with nothing written", async () => {
  const { folder, path, file, config, store, run } = workspace();
  file('package.json', '{}');
  const loans = [
    loan('Amara', '01', 90, 'repaid', '02'),
    loan('Bruno', '03', 20, 'defaulted', '09'),
    loan('Chen', '05', 80, 'repaid', '10'),
    loan('Dara', '06', 70, 'late', '07'),
  ];
  await using(store, (hindsight) => hindsight.retainMany(loans), { categories });
  const flags = ['--genkit-dataset', '--category', 'credit', '--config', config({ categories })];
  expect((await run('export', path('cases.json'), ...flags)).json).toMatchObject({ records: 3 });
  const rows = json(path('cases.json'));
  expect(rows.map(({ reference }) => reference.label)).toEqual(['repaid', 'defaulted', 'repaid']);
  expect(JSON.stringify(rows.map(({ input }) => input))).not.toMatch(/repaid|defaulted|approve/);
  await run('export', path('two.jsonl'), ...flags, '--limit', '2');

  // In a new home, nobody has agreed to the CLI's analytics, so they are off.
  const env = { ...process.env, HOME: folder, XDG_CONFIG_HOME: folder };
  const child = spawn(process.execPath, [app], {
    cwd: folder,
    env: { ...env, GENKIT_ENV: 'dev', HINDSIGHT_STORE: store, HINDSIGHT_SECRET: SECRET },
    stdio: 'ignore',
  });
  const closed = once(child, 'close');
  onTestFinished(async () => void (child.kill() && (await closed)));
  const runtime = await vi.waitFor(
    () => json(path(`.genkit/runtimes/${readdirSync(path('.genkit/runtimes'))[0]}`)),
    60_000,
  );
  const send = async (key, input) => {
    const request = { method: 'POST', headers: { 'content-type': 'application/json' } };
    const url = `${runtime.reflectionServerUrl}/api/runAction`;
    return (await fetch(url, { ...request, body: JSON.stringify({ key, input }) })).json();
  };
  const cli = (...args) =>
    promisify(execFile)(process.execPath, [genkitCli, '--non-interactive', '--no-update-notification', ...args], {
      cwd: folder,
      env,
    });
  const evaluate = async (flow, input) => {
    await cli('eval:flow', flow, '--input', input, '--output', `${flow}.json`);
    return json(path(`${flow}.json`));
  };
  const scores = (results) =>
    results.map(({ metrics }) => metrics.find(({ evaluator }) => evaluator.endsWith('hindsight/outcome')).score);

  const lenient = await evaluate('lenient', 'cases.json');
  const strict = await evaluate('strict', 'two.jsonl');
  expect([scores(lenient), scores(strict)]).toEqual([
    [1, 0, 1],
    [1, 1],
  ]);
  expect(lenient[1].output.result.context).toContain('Amara');
  expect(lenient[1].output.result.context).not.toMatch(/Bruno|Chen|Dara/);
  expect(strict.map(({ output }) => output.seen.sort())).toEqual([
    [['Amara', 'repaid']],
    [
      ['Amara', 'repaid'],
      ['Bruno', null],
    ],
  ]);

  const spans = Object.values(json(path(`.genkit/traces/${lenient[2].traceIds[0]}`)).spans)
    .filter(({ displayName }) => displayName.startsWith('hindsight:'))
    .map(({ attributes }) => JSON.parse(attributes['genkit:output']));
  expect(spans).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ precedents: 2, links: [expect.objectContaining({ total: 2, known: 1, adverse: 0 })] }),
      [{ step: 'rule', id: 'tiny', found: 'passed' }],
      expect.objectContaining({ decidedBy: 'model' }),
    ]),
  );
  expect(JSON.stringify(spans)).not.toMatch(/Car loan|line-0199/);

  const { input } = rows[1];
  expect((await send('/flow/text', input)).result).toBe('Car loan for Bruno');
  expect((await send('/flow/lenient', { ...input, hindsight: {} })).error.message).toContain('names no past case');
  await using(store, async (hindsight) => {
    expect((await hindsight.audit.list({})).records).toEqual([]);
    expect(await hindsight.recall({ category: 'credit', request: 'Car loan', limit: 10 })).toHaveLength(4);
  });
  const ordinary = await send('/flow/lenient', { request: LOAN, facts: { income: 1 } });
  expect(ordinary.result).toMatchObject({ decidedBy: 'rule', stored: 'primary' });
});

/** An app whose flow is defined under this GENKIT_ENV. Genkit itself starts no reflection server. */
function appIn(env, settings = {}) {
  const made = setUp(undefined, { settings });
  const ai = genkit({});
  vi.stubEnv('GENKIT_ENV', env);
  const config = { name: 'credit', hindsight: made.hindsight, shared: true, inputSchema: z.any() };
  const flow = defineHindsightFlow(ai, config, (_, { memories }) => memories.map(({ id }) => id).sort());
  vi.unstubAllEnvs();
  return { ...made, flow, lookedUp: () => ai.registry.lookupAction('/flow/credit') };
}

it.each(['prod', 'dev'])('records the run of a served flow in %s, whatever its input says', async (env) => {
  const { flow, lookedUp, records } = appIn(env);
  const input = { request: LOAN, hindsight: { category: 'credit', asOf: '2024-01-01T00:00:00Z', readOnly: true } };
  await flow(input);
  await flow.run(input);
  await (await lookedUp()).run(input);
  expect(await records()).toHaveLength(env === 'dev' ? 2 : 3);
});

it("exports a tenant's runs and undated imports, and nobody's private cases", async () => {
  const { path, file, config, store, run } = workspace();
  const flags = ['--category', 'credit', '--tenant', 'acme', '--config', config({ categories })];
  await run(
    'import',
    file('old.csv', 'id,text,decision,outcome\nA,Car loan,approve,repaid\nB,Car loan,approve,defaulted\n'),
    ...flags,
  );
  const record = async (hindsight) => {
    for (const [runId, scope] of [['R'], ['private', { userId: 'ann' }], ['abroad', { tenantId: 'other' }]]) {
      const where = { category: 'credit', tenantId: 'acme', ...scope };
      await hindsight.run({ ...where, runId, request: 'Car loan' }, async () => ({ decision: 'approve' }));
      await hindsight.recordOutcome({ ...where, id: runId, label: 'defaulted' });
    }
  };
  await using(store, record, { categories });
  await run('export', path('cases.json'), '--genkit-dataset', ...flags);

  const { hindsight, lookedUp, records } = appIn('dev', { store, secret: SECRET, categories });
  onTestFinished(() => hindsight.close());
  const seen = {};
  for (const { testCaseId, input } of json(path('cases.json')))
    seen[testCaseId] = (await (await lookedUp()).run(input)).result.result;
  expect(seen).toEqual({ A: ['B'], B: ['A'], R: ['A', 'B'] });
  expect(await records({ tenantId: 'acme' })).toHaveLength(2);
});

it.each([
  [{ decision: 'Approve' }, 'repaid', 'PASS'],
  ['approve', { label: 'defaulted', category: 'credit' }, 'FAIL'],
  ['{"verdict":"decline"}', 'repaid', 'FAIL'],
  [{ runId: 'r', reflection: {}, decision: 'decline', result: 'Approve {as agreed}' }, 'defaulted', 'PASS'],
  [{ decision: 'refer' }, 'defaulted', 'UNKNOWN'],
  [{ decision: 'maybe' }, 'defaulted', 'UNKNOWN'],
  [{ decision: 'approve' }, 'late', 'UNKNOWN'],
  [{ decision: 'approve' }, 'vanished', 'UNKNOWN'],
  [{ decision: 'approve' }, undefined, 'UNKNOWN'],
  [{ decision: 'hold' }, 'repaid', 'UNKNOWN'],
  [{ decision: 'hold' }, { label: 'repaid', category: 'fraud' }, 'FAIL'],
])('scores %j against %j as %s', async (output, reference, status) => {
  const fraud = { adverseOutcomes: ['fraud'], adverseDecisions: ['decline', 'hold'] };
  const { ai } = setUp(undefined, { settings: { categories: { fraud, ...categories } } });
  const dataset = [{ testCaseId: '1', input: LOAN, output, reference }];
  const [{ evaluation }] = await ai.evaluate({ evaluator: 'hindsight/outcome', dataset });
  expect([evaluation.status, evaluation.score]).toEqual([status, { PASS: 1, FAIL: 0 }[status]]);
});
