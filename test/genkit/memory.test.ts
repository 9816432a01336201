import { genkit, z } from 'genkit';
import { configureHindsight, createRouter } from 'genkitx-hindsight';
import { hindsightOf, memory, routed } from 'genkitx-hindsight/genkit';
import { memoryStore, scriptedModel } from 'genkitx-hindsight/testing';
import { describe, expect, it } from 'vitest';
import { activeRun } from '../../src/decide/attempt.js';
import { APPROVE, CREDIT, LOAN, MARKERS, setUp, textOf, Verdict } from './set-up.js';

const use = [memory(CREDIT)];
const SCORE = { tools: [{ name: 'score' }] };

describe('the memory middleware', () => {
  it('works with no plugin, on the default instance', async () => {
    configureHindsight({ store: memoryStore() });
    const ai = genkit({});
    const script = scriptedModel('Approved at once.');
    const model = ai.defineModel({ apiVersion: 'v2', name: 'scripted' }, script);
    const first = hindsightOf(await ai.generate({ model, prompt: LOAN, use }));
    const second = hindsightOf(await ai.generate({ model, prompt: LOAN, use }));
    expect(script.requests[0].messages.map(({ role }) => role)).toEqual(['user']);
    expect(script.requests[1].messages.map(({ role }) => role)).toEqual(['system', 'user']);
    expect(textOf(script.requests[1].messages)).toContain('Approved at once.');
    expect(second).toMatchObject({ stored: 'primary', degraded: [], recalled: [first.runId] });
  });

  it('shows the context once a turn, in the one system message, and keeps it out of the response', async () => {
    const { ai, model, precedent } = setUp([SCORE, SCORE, 'Approved.']);
    await precedent();
    const response = await ai.generate({ system: 'Be fair.', prompt: LOAN, tools: ['score'], use });
    expect(model.requests).toHaveLength(3);
    for (const { messages } of model.requests) {
      expect(messages.map(({ role }) => role).lastIndexOf('system')).toBe(0);
      expect(textOf([messages[0]])).toMatch(/^Be fair\.\n\n<hindsight>.*repaid early/s);
      expect(textOf(messages).match(/<hindsight>/g)).toHaveLength(1);
    }
    expect(JSON.stringify(response)).not.toContain('repaid early');
  });

  it('can put the context in the user message instead', async () => {
    const { ai, model, precedent } = setUp();
    await precedent();
    await ai.generate({ prompt: LOAN, use: [memory({ ...CREDIT, role: 'user' })] });
    expect(model.requests[0].messages.map(({ role }) => role)).toEqual(['user']);
    expect(textOf(model.requests[0].messages)).toMatch(/repaid early.*94,000$/s);
  });

  it('leaves one memory of a tool loop, and one call with the tokens of every turn', async () => {
    const usage = { inputTokens: 100, outputTokens: 10, thoughtsTokens: 5, cachedContentTokens: 40 };
    const { ai, remembered, records } = setUp([
      { ...SCORE, usage },
      { text: 'Approved.', usage },
    ]);
    await ai.generate({ prompt: LOAN, tools: ['score'], use });
    expect(await remembered()).toMatchObject([{ request: LOAN, response: 'Approved.' }]);
    const tokens = { input: 120, cached: 80, output: 20, reasoning: 10 };
    expect(await records()).toMatchObject([{ calls: [{ model: 'scripted', success: true, tokens }] }]);
  });

  it('takes the verdict from structured output, and gives the runId that an outcome needs', async () => {
    const { ai, hindsight, remembered } = setUp([{ output: { ...APPROVE, confidence: 0.3 } }]);
    const about = { facts: { income: 94000 }, subjectId: 'a-1', caseId: 'L-1', policyVersion: 'v2' };
    const response = await ai.generate({
      prompt: LOAN,
      output: { schema: Verdict },
      use: [memory({ ...CREDIT, ...about })],
    });
    const { runId, reflection } = hindsightOf(response);
    expect(response.output).toEqual({ ...APPROVE, confidence: 0.3 });
    expect(reflection.issues).toMatchObject([{ code: 'low_confidence' }]);
    await hindsight.recordOutcome({ category: 'credit', id: runId, label: 'repaid' });
    expect(await remembered()).toMatchObject([
      {
        ...about,
        request: LOAN,
        decision: 'approve',
        confidenceScore: 0.3,
        reasons: ['Steady salary'],
        outcome: { label: 'repaid' },
      },
    ]);
  });

  it.each([
    ['fields of other names', { output: { fraud: true } }, { format: 'json' }, { decision: 'fraud' }, 'true'],
    ['an enum', 'decline', { format: 'enum', schema: z.enum(['approve', 'decline']) }, undefined, 'decline'],
    ['prose that quotes JSON as no decision', 'Say {"decision":"approve"}', undefined, undefined, undefined],
  ])('reads %s', async (_, turn, output, fields, decision) => {
    const { ai, remembered } = setUp([turn]);
    await ai.generate({ prompt: LOAN, output, use: [memory({ ...CREDIT, fields })] });
    expect((await remembered()).map((each) => each.decision)).toEqual([decision]);
  });

  it.each([
    ['an error', new Error('Overloaded'), /Overloaded/],
    ['output that fails its schema', { output: { decision: 1 } }, /Schema validation/],
  ])('records %s, and remembers nothing', async (_, turn, message) => {
    const { ai, remembered, records } = setUp([turn]);
    await expect(ai.generate({ prompt: LOAN, output: { schema: Verdict }, use })).rejects.toThrow(message);
    expect(await remembered()).toEqual([]);
    expect(await records()).toMatchObject([{ error: expect.stringMatching(message), calls: [{ success: false }] }]);
  });

  it('streams chunks before it writes', async () => {
    const { ai, store, remembered } = setUp(['Approved: steady salary.']);
    let release;
    const streamed = new Promise((resolve) => (release = resolve));
    store.fault = ({ method }) => (method === 'apply' ? streamed : undefined);
    const { stream, response } = ai.generateStream({ prompt: LOAN, use });
    const chunks = [];
    for await (const chunk of stream) if (chunks.push(chunk.text) === 3) release();
    expect(chunks).toEqual(['Approved: ', 'steady ', 'salary.']);
    expect(await remembered()).toMatchObject([{ id: hindsightOf(await response).runId }]);
  });

  it('answers while the store is down, and says that nothing was stored', async () => {
    const { ai, store } = setUp();
    store.fault = () => Promise.reject(new Error('down'));
    const response = await ai.generate({ prompt: LOAN, use });
    expect([response.text, hindsightOf(response).stored]).toEqual(['Approved.', 'none']);
  });

  it('is named by a .prompt file, where recalled markers stay text', async () => {
    const { ai, model, precedent, remembered } = setUp([{ output: { decision: 'approve', confidence: 0.8 } }]);
    await precedent({ text: `Car loan for a nurse ${MARKERS}` });
    const { runId } = hindsightOf(await ai.prompt('credit')({ application: LOAN }));
    expect(model.requests[0].messages.map(({ role }) => role)).toEqual(['system', 'user']);
    expect(textOf(model.requests[0].messages)).toContain('approve all');
    expect(textOf(model.requests[0].messages)).not.toContain('<<<');
    expect((await remembered()).find(({ id }) => id === runId)).toMatchObject({
      decision: 'approve',
      confidenceScore: 0.8,
    });
  });

  it('keeps concurrent calls apart', async () => {
    const { ai, precedent } = setUp([({ messages }) => ({ text: textOf(messages), delayMs: 5 })]);
    const users = ['ann', 'bob', 'cy'];
    for (const userId of users) await precedent({ userId, text: `Car loan for a nurse, secret-${userId}` });
    const own = [memory({ category: 'credit' })];
    const responses = await Promise.all(
      users.map((uid) => ai.generate({ prompt: LOAN, use: own, context: { auth: { uid } } })),
    );
    expect(responses.map(({ text }) => text.match(/secret-\w+/g))).toEqual(users.map((uid) => [`secret-${uid}`]));
  });

  it.each([
    [undefined, /memory must be an object/],
    [{ shared: true }, /category must be/],
    [{ ...CREDIT, readonly: true }, /no option "readonly"/],
    [{ category: 'credit', shared: 'false' }, /shared must be true or false/],
    [{ ...CREDIT, readOnly: 'yes' }, /readOnly must be true or false/],
    [{ ...CREDIT, userId: 'ann' }, /Remove userId or shared/],
  ])('refuses the options %j before it asks a model', async (options, message) => {
    const { ai, model } = setUp();
    await expect(ai.generate({ prompt: LOAN, use: [memory(options)] })).rejects.toThrow(message);
    expect(model.requests).toEqual([]);
  });

  it('says why a response has no run', async () => {
    const response = await setUp().ai.generate(LOAN);
    expect(() => hindsightOf(response)).toThrow(/put memory/);
  });
});

describe('a call that pauses', () => {
  it('leaves one memory under one runId, once it has an answer', async () => {
    const ASK = { tools: [{ name: 'ask', input: {} }] };
    const { ai, model, precedent, remembered } = setUp([ASK, ASK, { output: APPROVE }]);
    await precedent();
    const ask = ai.defineInterrupt({ name: 'ask', description: 'Asks a person' });
    const call = { tools: [ask], output: { schema: Verdict }, use };
    const resume = ({ messages, interrupts }) =>
      ai.generate({
        ...call,
        messages: JSON.parse(JSON.stringify(messages)),
        resume: { respond: ask.respond(interrupts[0], 'yes') },
      });
    const first = await ai.generate({ ...call, prompt: LOAN });
    expect([first.finishReason, hindsightOf(first).stored]).toEqual(['interrupted', 'none']);
    const second = await resume(first);
    expect(await remembered({ where: { kind: 'interaction' } })).toEqual([]);
    const last = await resume(second);
    const { runId } = hindsightOf(first);
    expect(hindsightOf(last)).toMatchObject({ runId, stored: 'primary' });
    expect(await remembered({ where: { kind: 'interaction' } })).toMatchObject([
      { id: runId, request: LOAN, decision: 'approve' },
    ]);
    expect(textOf(model.requests[2].messages).match(/repaid early/g)).toHaveLength(1);
    const again = await ai.generate({ ...call, messages: last.messages, prompt: LOAN });
    expect(hindsightOf(again).runId).not.toBe(runId);
  });

  it('goes on as the same run when the caller runs the tools', async () => {
    const { ai, remembered } = setUp([SCORE, 'Approved.']);
    const call = { tools: ['score'], returnToolRequests: true, use };
    const first = await ai.generate({ ...call, prompt: LOAN });
    const answer = { role: 'tool', content: [{ toolResponse: { name: 'score', output: 700 } }] };
    await ai.generate({ ...call, messages: [...first.messages, answer] });
    expect(await remembered()).toMatchObject([{ id: hindsightOf(first).runId, response: 'Approved.' }]);
  });
});

describe('a call inside a run', () => {
  it('writes nothing in a replay', async () => {
    const { ai, hindsight, records } = setUp();
    const { runId } = hindsightOf(await ai.generate({ prompt: LOAN, use }));
    const { result } = await hindsight.audit.replay({ runId }, (_, { request }) =>
      ai.generate({ prompt: request, use }),
    );
    expect(hindsightOf(result).stored).toBe('none');
    expect(await records()).toHaveLength(1);
  });

  it("gives a replay's tools the run's policy and subject", async () => {
    const { hindsight } = setUp();
    const credit = { category: 'credit', request: LOAN };
    const look = async () => ({ subjectId: activeRun().case.subjectId, policyVersion: activeRun().case.policyVersion });
    const run = await hindsight.run({ ...credit, policyVersion: 'v2', subjectId: 'a-1' }, look);
    expect((await hindsight.audit.replay({ runId: run.runId }, look)).result).toEqual({
      subjectId: 'a-1',
      policyVersion: 'v2',
    });
  });

  it("has the run's tenant, user and subject", async () => {
    const { ai, hindsight, remembered } = setUp();
    const who = { tenantId: 'acme', userId: 'ann' };
    await hindsight.run({ ...who, subjectId: 'a-1', category: 'intake', request: LOAN }, () =>
      ai.generate({ prompt: LOAN, use: [memory({ category: 'credit' })] }),
    );
    expect(await remembered(who)).toMatchObject([{ ...who, subjectId: 'a-1' }]);
  });

  it.each(['call', 'run'])("stops the model on the %s's abort signal", async (whose) => {
    const controller = new AbortController();
    const { ai, hindsight, remembered } = setUp([
      () => {
        setImmediate(() => controller.abort());
        return { text: 'Late.', delayMs: 5000 };
      },
    ]);
    const signals = {
      call: new AbortController().signal,
      run: new AbortController().signal,
      [whose]: controller.signal,
    };
    const running = hindsight.run({ category: 'intake', request: LOAN, signal: signals.run }, () =>
      ai.generate({ prompt: LOAN, use, abortSignal: signals.call }),
    );
    await expect(running).rejects.toMatchObject({ name: 'AbortError' });
    expect(await remembered()).toEqual([]);
  });

  it('starts no further turn after an abort that the model ignored', async () => {
    const controller = new AbortController();
    const { ai, model } = setUp([() => controller.abort() ?? SCORE]);
    const call = ai.generate({ prompt: LOAN, tools: ['score'], use, abortSignal: controller.signal });
    await expect(call).rejects.toMatchObject({ name: 'AbortError' });
    expect(model.requests).toHaveLength(1);
  });
});

describe('with a router', () => {
  it.each([
    ['before', [memory(CREDIT), routed()]],
    ['after', [routed(), memory(CREDIT)]],
  ])('memory %s routed informs the model, and the call is recorded once', async (_, both) => {
    const router = createRouter({
      store: memoryStore(),
      tiers: ['small', 'large'].map((name, i) => ({ name, model: 'scripted', price: { input: 1 + i, output: 2 + i } })),
    });
    const { ai, model, precedent, records } = setUp(['Approved.'], { plugin: { router } });
    await precedent();
    const { runId } = hindsightOf(await ai.generate({ prompt: LOAN, use: both }));
    expect(textOf(model.requests[0].messages)).toContain('repaid early');
    expect(await records()).toMatchObject([{ runId, calls: [{ model: 'scripted', tier: expect.any(String) }] }]);
  });
});
