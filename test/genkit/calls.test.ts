import { EventEmitter, once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { agents, artifacts, fallback, filesystem, retry, skills, toolApproval } from '@genkit-ai/middleware';
import { GenkitError, generateMiddleware } from 'genkit';
import { defineHindsightFlow, hindsightOf, memory, routed } from 'genkitx-hindsight/genkit';
import { scriptedModel } from 'genkitx-hindsight/testing';
import { afterAll, describe, expect, it } from 'vitest';
import { routedSetUp } from './routed-set-up.js';
import { CREDIT, LOAN, setUp, textOf } from './set-up.js';

const folder = mkdtempSync(join(tmpdir(), 'calls-'));
mkdirSync(join(folder, 'lending'));
writeFileSync(join(folder, 'lending', 'SKILL.md'), '---\nname: lending\ndescription: Rules\n---\nLend with care.');
writeFileSync(join(folder, 'payslip.txt'), 'Paid monthly');
afterAll(() => rmSync(folder, { recursive: true }));

const usage = { inputTokens: 100, outputTokens: 10 };
const ANSWER = { text: 'Approved.', usage };
const CASE = { category: 'credit', request: LOAN };
const down = () => new GenkitError({ status: 'UNAVAILABLE', message: 'Overloaded' });
const calling = (name, input = {}) => ({ tools: [{ name, input }], usage });
const answered = (model, turns = 1, briefed = true) => ({
  model,
  success: true,
  briefed,
  tokens: { input: 100 * turns, output: 10 * turns },
});
const failed = { model: 'scripted', success: false, briefed: true };
const briefings = ({ messages }) => textOf(messages).split('repaid early').length - 1;

async function lender(turns, options?) {
  const made = setUp(turns, options);
  const backup = scriptedModel(ANSWER);
  made.ai.defineModel({ apiVersion: 'v2', name: 'other/backup', supports: { tools: true } }, backup);
  await made.precedent();
  const callsOf = async (runId) => (await made.records()).findLast((each) => each.runId === runId).calls;
  return { ...made, backup, callsOf };
}

describe.each([
  ['before', (other) => [other, memory(CREDIT)]],
  ['after', (other) => [memory(CREDIT), other]],
])("Genkit's middleware %s memory", (_, around) => {
  const twoTurns = [answered('scripted', 2)];

  it.each([
    ['fallback', fallback({ models: [{ name: 'other/backup' }] }), down(), [failed, answered('other/backup')]],
    ['retry', retry({ initialDelayMs: 0, noJitter: true }), down(), [failed, answered('scripted')]],
    ['toolApproval', toolApproval({ approved: ['score'] }), calling('score'), twoTurns],
    ['skills', skills({ skillPaths: [folder] }), calling('use_skill', { skillName: 'lending' }), twoTurns],
    ['filesystem', filesystem({ rootDirectory: folder }), calling('read_file', { filePath: 'payslip.txt' }), twoTurns],
    ['artifacts', artifacts({}), calling('read_artifact', { name: 'notes' }), twoTurns],
    [
      'agents',
      agents({ agents: ['valuer'] }),
      calling('delegate_to_valuer', { task: 'Value the car' }),
      [...twoTurns, answered('other/backup', 1, false)],
    ],
  ])('%s leaves a true record, in a call and in an agent', async (_name, other, first, calls) => {
    for (const inAgent of [false, true]) {
      const { ai, model, callsOf } = await lender([first, ANSWER]);
      ai.defineAgent({ name: 'valuer', model: 'other/backup', system: 'Value cars.' });
      const options = { tools: ['score'], use: around(other) };
      const response = inAgent
        ? await ai
            .defineAgent({ name: 'lender', system: 'Decide.', ...options })
            .chat()
            .send(LOAN)
        : await ai.generate({ prompt: LOAN, ...options });
      expect(response.text).toBe('Approved.');
      expect(await callsOf(hindsightOf(response).runId)).toMatchObject(calls);
      expect(model.requests.map(briefings)).toEqual(model.requests.map(() => 1));
      expect(JSON.stringify(response.messages)).not.toContain('repaid early');
    }
  });

  it('gives the backup the briefing once, and no excluded fact', async () => {
    const { ai, backup } = await lender([down()], {
      settings: { categories: { credit: { excludeFacts: ['postcode'] } } },
    });
    const use = around(fallback({ models: [{ name: 'other/backup' }] }));
    await ai.generate({ prompt: `${LOAN}\npostcode: ZX81`, use });
    expect(backup.requests.map(briefings)).toEqual([1]);
    expect(textOf(backup.requests[0].messages)).not.toContain('ZX81');
  });

  it('records the file that filesystem adds', async () => {
    const { ai, records } = await lender([calling('read_file', { filePath: 'payslip.txt' }), ANSWER]);
    await ai.generate({ prompt: LOAN, use: around(filesystem({ rootDirectory: folder })) });
    expect(JSON.stringify((await records())[0].turns)).toContain('Paid monthly');
  });

  it("does not brief a middleware's own question", async () => {
    const { ai, backup, callsOf } = await lender([ANSWER]);
    const guard = generateMiddleware({ name: 'guard' }, ({ ai: own }) => ({
      model: async (request, ctx, next) => {
        await own.generate({ model: 'other/backup', prompt: 'Is this polite?' });
        return next(request, ctx);
      },
    }));
    const { runId } = hindsightOf(await ai.generate({ prompt: LOAN, use: around(guard()) }));
    expect(backup.requests.map(briefings)).toEqual([0]);
    expect(await callsOf(runId)).toMatchObject([answered('other/backup', 1, false), answered('scripted')]);
  });
});

describe('a plain generate call', () => {
  it('is in the record of a run and of a flow, with whether it had the context', async () => {
    const { ai, hindsight, callsOf } = await lender([ANSWER]);
    const twice = async (context) => {
      await ai.generate({ prompt: 'Tidy this up' });
      return (await ai.generateStream({ system: context, prompt: LOAN }).response).text;
    };
    const flow = defineHindsightFlow(ai, { name: 'credit', shared: true }, (_, { context }) => twice(context));
    for (const { runId } of [await hindsight.run(CASE, twice), await flow(LOAN)])
      expect(await callsOf(runId)).toMatchObject([answered('scripted', 1, false), answered('scripted')]);
  });

  it('counts once where the executor records it too, and leaves the calls of other SDKs', async () => {
    const { ai, hindsight, callsOf } = await lender([ANSWER]);
    const { runId } = await hindsight.run(CASE, async (system, { recordCall }) => {
      await ai.generate({ model: 'other/backup', system, prompt: LOAN });
      recordCall({ model: 'backup', success: true, cost: 0.5 });
      await ai.generate({ system, prompt: LOAN });
      recordCall({ model: 'large', success: true, tokens: { input: 100, output: 10 } });
      recordCall({ model: 'elsewhere', success: true });
    });
    const calls = [{ ...answered('backup'), cost: 0.5 }, answered('large'), { model: 'elsewhere' }];
    expect(await callsOf(runId)).toMatchObject(calls);
  });

  it('is never in the record of a run beside it', async () => {
    const { ai, hindsight, callsOf } = await lender([{ ...ANSWER, delayMs: 5 }]);
    const models = ['scripted', 'other/backup', 'scripted', 'other/backup'];
    const ask = (model) =>
      hindsight.run(CASE, async (system) => (await ai.generate({ model, system, prompt: LOAN })).text);
    const [runs] = await Promise.all([Promise.all(models.map(ask)), ai.generate({ prompt: 'Outside any run' })]);
    for (const [i, { runId }] of runs.entries()) expect(await callsOf(runId)).toMatchObject([answered(models[i])]);
  });

  it('names the model behind one that only hands the request on', async () => {
    const { ai, hindsight, callsOf } = await lender([ANSWER]);
    const real = await ai.registry.lookupAction('/model/scripted');
    const model = ai.defineModel({ apiVersion: 'v2', name: 'alias' }, (request) => real(request));
    const { runId } = await hindsight.run(
      CASE,
      async (system) => (await ai.generate({ model, system, prompt: LOAN })).text,
    );
    expect(await callsOf(runId)).toMatchObject([answered('scripted')]);
  });

  it('is recorded as not taken where the run ends first', async () => {
    const slow = new EventEmitter();
    const { ai, hindsight, callsOf } = await lender([ANSWER]);
    const model = ai.defineModel({ apiVersion: 'v2', name: 'slow' }, () => {
      slow.emit('asked');
      return once(slow, 'never');
    });
    const { runId } = await hindsight.run(CASE, () =>
      Promise.race([ai.generate({ model, prompt: LOAN }), once(slow, 'asked')]),
    );
    expect(await callsOf(runId)).toMatchObject([{ model: 'slow', success: false }]);
  });

  it('has its cost in a comparison', async () => {
    const { ai, hindsight } = await lender([ANSWER]);
    await hindsight.retain({ category: 'credit', text: LOAN, decision: 'approve', outcome: { label: 'repaid' } });
    const prices = { scripted: { input: 10_000, output: 0 } };
    const report = await hindsight.compare({ category: 'credit', prices }, async () => {
      await ai.generate({ prompt: LOAN });
      return { decision: 'approve' };
    });
    expect(report.candidate.model).toMatchObject({ calls: 1, cost: 1 });
  });
});

it("gives each of an agent's turns its own receipt, for an outcome", async () => {
  const { ai, hindsight, remembered } = await lender([calling('score'), ANSWER]);
  const use = [memory(CREDIT), toolApproval({ approved: [] })];
  const chat = ai.defineAgent({ name: 'lender', tools: ['score'], use }).chat();
  const paused = await chat.send(LOAN);
  expect(hindsightOf(paused).stored).toBe('none');
  const restart = paused.interrupts.map((each) => ({
    ...each.restart(),
    metadata: { resumed: { toolApproved: true } },
  }));
  const { runId, stored } = hindsightOf(await chat.resume({ restart }));
  expect({ runId, stored }).toEqual({ runId: hindsightOf(paused).runId, stored: 'primary' });
  await hindsight.retain({ category: 'credit', id: 'account-4711', text: 'A boat loan', pinned: true });
  const next = await chat.send('And a boat loan?');
  expect(hindsightOf(next).runId).not.toBe(runId);
  expect(JSON.stringify(next.message)).not.toContain('account-4711');
  await hindsight.recordOutcome({ category: 'credit', id: runId, label: 'repaid' });
  expect(await remembered()).toContainEqual(
    expect.objectContaining({ id: runId, outcome: expect.objectContaining({ label: 'repaid' }) }),
  );
});

it("gives an agent's failed turn no receipt, and never that of the turn before", async () => {
  const { ai } = await lender([ANSWER, down()]);
  const agent = ai.defineAgent({ name: 'lender', use: [memory(CREDIT)] });
  const message = { role: 'user', content: [{ text: LOAN }] };
  const { result: first } = await agent.run({ message }, { init: {} });
  expect(hindsightOf(first).stored).toBe('primary');
  const { result: second } = await agent.run({ message }, { init: { state: first.state } });
  expect(second.finishReason).toBe('failed');
  expect(() => hindsightOf(second)).toThrow(/not the response/);
});

it.each([
  ['before', (others) => [...others, routed({ category: 'chat' })]],
  ['after', (others) => [routed({ category: 'chat' }), ...others]],
])("counts each of the router's attempts once, with retry and fallback %s it", async (_, around) => {
  const { ai, hindsight, fast, top } = routedSetUp({ fast: [down()], top: [ANSWER] });
  const others = [retry({ initialDelayMs: 0 }), fallback({ models: [{ name: 'b/top' }] })];
  await hindsight.run({ category: 'chat', request: 'Hello' }, async () => {
    await ai.generate({ prompt: 'Hello', use: around(others) });
    return (await ai.generate({ model: 'b/top', prompt: 'Hello' })).text;
  });
  const [{ calls }] = (await hindsight.audit.list({})).records;
  expect(calls).toHaveLength(fast.requests.length + top.requests.length);
  expect(calls.filter(({ success }) => success).map(({ model, tier }) => [model, tier])).toEqual([
    ['b/top', 'top'],
    ['b/top', undefined],
  ]);
});

it("records a model whose stream's listener calls another, and not one that only hands on", async () => {
  const { ai, hindsight } = await lender([ANSWER]);
  const define = (name, answer) => ai.defineModel({ apiVersion: 'v2', name }, answer);
  const answer = (inputTokens) => ({
    message: { role: 'model', content: [{ text: 'Fine' }] },
    finishReason: 'stop',
    usage: { inputTokens, outputTokens: 1 },
  });
  const guard = define('guard', async () => answer(5));
  const alias = define('alias', (request) => guard(request));
  const writer = define('writer', async (_, { sendChunk }) => {
    sendChunk({ content: [{ text: 'Fine' }] });
    await Promise.all(checks);
    return answer(90);
  });
  const checks = [];
  const onChunk = ({ text }) => checks.push(ai.generate({ model: alias, prompt: text }));
  const { runId } = await hindsight.run(
    { category: 'credit', request: LOAN },
    async () => (await ai.generate({ model: writer, prompt: LOAN, onChunk })).text,
  );
  const { calls } = await hindsight.audit.explain({ runId });
  expect(calls.map(({ model }) => model).sort()).toEqual(['guard', 'writer']);
});
