import { fileURLToPath } from 'node:url';
import { type App, CATEGORIES, createApp } from '../app.js';
import { FLOWS, type ReferenceFlow } from '../catalog.js';
import { OFFLINE_MODEL } from '../models/offline/plugin.js';
import { chooseProvider } from '../models/provider.js';
import { DEMO_TENANT } from '../samples.js';
import { SCENARIOS } from '../scenarios/index.js';
import { burstAndRing } from '../scenarios/links.js';
import type { Scenario } from '../scenarios/step.js';
import { printBacktest } from './backtest-report.js';
import { chooseFlows } from './choose-flows.js';
import { type FactFlags, settingsOf, unmatched } from './fact-filter.js';
import { showLearning } from './learning.js';
import { columnsOf, type FileFormat, type Row, readRows } from './rows.js';
import { type BacktestFlags, runBacktest } from './run-backtest.js';
import { type FlowReport, runFlow } from './run-flow.js';
import { runScenario } from './run-scenario.js';
import { print, warn } from './terminal.js';

export interface StartOptions extends FactFlags, FileFormat, BacktestFlags {
  backtest?: boolean;
  flow?: string;
  input?: string;
  store?: string;
  verbose?: boolean;
  json?: boolean;
}

/** True when every case was decided and has a lasting record. Throws when the work cannot start. */
export async function run(options: StartOptions): Promise<boolean> {
  const loadScenario = options.input === undefined && SCENARIOS.get(options.flow ?? '');
  const names = loadScenario ? [] : chooseFlows(options);
  const filtered = names.map((name) => [name, settingsOf(name, options)]);
  const categories = { ...CATEGORIES, ...Object.fromEntries(filtered) };
  const app = createApp(await chooseProvider(process.env), { store: options.store, categories });
  try {
    if (loadScenario) return await play(app, await loadScenario(), options);
    return await decideAll(
      app,
      names.map((name) => FLOWS[name](app)),
      options,
    );
  } finally {
    await app.hindsight.close();
  }
}

async function decideAll(app: App, flows: ReferenceFlow[], options: StartOptions): Promise<boolean> {
  const { provider, hindsight } = app;
  const jobs = await Promise.all(flows.map(async (flow) => ({ flow, rows: await load(flow, options) })));
  const columns = columnsOf(jobs.flatMap(({ rows }) => rows));
  for (const name of unmatched(
    [...(options.excludeFacts ?? []), ...(options.includeFacts ?? []), ...(options.links ?? [])],
    columns,
  )) {
    warn(`warning: "${name}" matches no column, so it has no effect. The columns are: ${columns.join(', ')}.`);
  }

  if (options.backtest) return replay(app, flows, options);

  const offline = provider.model === OFFLINE_MODEL;
  const reports: FlowReport[] = [];
  if (!options.json) printModel(provider.model);
  for (const { flow, rows } of jobs) {
    if (!options.json) for (const line of ['', `== ${flow.name} ==`]) print(line);
    reports.push(await runFlow(flow, rows, options));
    if (flow.name === 'fraud' && options.input === undefined && !options.json)
      await runScenario(app, (on) => burstAndRing(on, flow), options);
  }
  const { pending } = await hindsight.flush();
  if (pending) warn(`warning: ${pending} writes wait in the local outbox until the store can be reached.`);
  if (options.json) console.log(JSON.stringify({ model: provider.model, offline, flows: reports }));
  else if (!options.flow) {
    await showLearning();
    for (const line of ['', `More with --flow: ${[...SCENARIOS.keys()].join(', ')}.`]) print(line);
  }
  return reports.every(({ summary }) => summary.decided === summary.rows && !summary.notStored);
}

async function play(app: App, scenario: Scenario, options: StartOptions): Promise<boolean> {
  const { provider } = app;
  const { flow, json, backtest, excludeFacts, includeFacts } = options;
  if (backtest || excludeFacts || includeFacts) {
    throw new Error('--backtest, --exclude-facts and --include-facts apply to a file of cases. Add --input.');
  }
  const offline = provider.model === OFFLINE_MODEL;
  if (!json) printModel(provider.model);
  const played = await runScenario(app, scenario, options);
  if (json) console.log(JSON.stringify({ model: provider.model, offline, flow, ...played }));
  return played.error === undefined;
}

async function replay(app: App, [flow]: ReferenceFlow[], options: StartOptions): Promise<boolean> {
  const { provider } = app;
  if (!flow || options.input === undefined) throw new Error('--backtest needs --flow, and --input with outcomes.');
  const offline = provider.model === OFFLINE_MODEL;
  if (!options.json) printModel(provider.model);
  const report = await runBacktest(app, flow, options.input, options);
  for (const { line, reason } of report.skipped) warn(/^line \d/i.test(reason) ? reason : `line ${line}: ${reason}`);
  if (report.notTried) warn(`error: after five failures in a row, ${report.notTried} cases were not tried.`);
  if (options.json) console.log(JSON.stringify({ model: provider.model, offline, flow: flow.name, backtest: report }));
  else printBacktest(report);
  return report.skipped.length + report.notTried === 0;
}

async function load(
  flow: ReferenceFlow,
  { input, decimal, dateOrder, separator, encoding, sheet, links }: StartOptions,
): Promise<Row[]> {
  if (input !== undefined) return readRows(input, { decimal, dateOrder, separator, encoding, sheet }, true, links);
  const madeUp = await readRows(fileURLToPath(new URL(`../cases/${flow.name}.jsonl`, import.meta.url)), {});
  return madeUp.map((row) => ('input' in row ? { ...row, input: { ...row.input, tenantId: DEMO_TENANT } } : row));
}

function printModel(model: string): void {
  const offline = model === OFFLINE_MODEL;
  print(`Model: ${model}${offline ? ' (offline baseline: plain rules, not a language model)' : ''}`);
  if (offline) print('Set GEMINI_API_KEY, GROQ_API_KEY or OLLAMA_MODEL to use a language model.');
}
