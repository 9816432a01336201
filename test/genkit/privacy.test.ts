import { createRequire } from 'node:module';
import { inspect } from 'node:util';
import { Document, z } from 'genkit';
import { defineHindsightFlow, memory } from 'genkitx-hindsight/genkit';
import { describe, expect, it } from 'vitest';
import { CREDIT, LOAN, setUp, textOf } from './set-up.js';

const OTHERS = { text: `${LOAN}, for "Jane Roe" who gambles at night`, subjectId: 'jane' };
const RECALL = { tools: [{ name: 'recall', input: { query: LOAN } }] };
const tools = ['hindsight/recall', 'hindsight/assess'];
const context = { hindsight: CREDIT };
const all = (value) => inspect(value, { depth: null, showHidden: true, maxStringLength: null }) + JSON.stringify(value);

describe('an error that leaves a run', () => {
  it.each([
    ['ES modules', () => import('genkit')],
    ['CommonJS', async () => createRequire(import.meta.url)('genkit')],
  ])('keeps its class and status, and has no context, with Genkit from %s', async (_, load) => {
    const { genkit, GenkitError } = await load();
    const { hindsight, precedent } = setUp();
    await precedent(OTHERS);
    const ai = genkit({});
    const model = ai.defineModel({ name: 'strict' }, async () => ({
      finishReason: 'blocked',
      finishMessage: 'Unsafe',
    }));
    const flow = defineHindsightFlow(ai, { name: 'credit', shared: true, hindsight }, (prompt, { context }) => {
      expect(context).toContain('gambles');
      return ai.generate({ model, system: context, prompt });
    });
    const error = await flow(LOAN).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(GenkitError);
    expect(error.toJSON()).toMatchObject({ status: 'FAILED_PRECONDITION', message: 'Generation blocked: Unsafe' });
    expect(error.detail.response.finishReason).toBe('blocked');
    expect(all(error)).not.toContain('gambles');
  });

  it.each([
    ['its message', (text) => new Error(`Refused: ${text}`)],
    ['an escaped end of it', (text) => new Error(`Refused: ${JSON.stringify(JSON.stringify(text.slice(20)))}`)],
    ['a cause', (text) => new Error('Refused', { cause: new AggregateError([new Error(text)]) })],
    ['a frozen error', (text) => Object.freeze(Object.assign(new Error('Refused'), { detail: [{ text }] }))],
    ['a DOMException', (text) => new DOMException(`Refused: ${text}`)],
    ['a string', (text) => `Refused: ${text}`],
  ])('has no context in %s, and nor has its record', async (_, make) => {
    const { hindsight, precedent, records } = setUp();
    await precedent(OTHERS);
    const failing = hindsight.run({ category: 'credit', request: LOAN }, (text) => Promise.reject(make(text)));
    const error = await failing.catch((thrown) => thrown);
    expect(all(error)).toContain('Refused');
    expect(all(error)).not.toMatch(/gambles|Jane/);
    await hindsight.forget({ subjectId: 'jane' });
    expect(all(await records())).not.toMatch(/gambles|Jane/);
  });

  it("does not quote a tool's result that the model repeated", async () => {
    const repeat = ({ messages }) => ({ output: { why: messages.at(-1).content[0].toolResponse.output.slice(20) } });
    const { ai, precedent } = setUp([RECALL, repeat]);
    await precedent(OTHERS);
    const output = { schema: z.object({ decision: z.string() }) };
    const error = await ai
      .generate({ prompt: 'Hello', tools, output, use: [memory(CREDIT)] })
      .catch((thrown) => thrown);
    expect(error.message).toContain("required property 'decision'");
    expect(all(error)).not.toContain('gambles');
  });
});

describe.each([
  ['with', [memory(CREDIT)]],
  ['without', []],
])("a tool's result, %s the middleware", (_, use) => {
  it('is shown to the model alone, until the user speaks again', async () => {
    const assess = { tools: [{ name: 'assess', input: { facts: { income: 5 } } }] };
    const { ai, model, precedent } = setUp([RECALL, assess, 'Approved.']);
    await precedent(OTHERS);
    const chunks = [];
    const response = await ai.generate({ prompt: 'Hello', tools, use, context, onChunk: (each) => chunks.push(each) });
    const results = (messages) => messages.flatMap(({ content }) => content[0].toolResponse?.output ?? []);
    expect(results(model.requests[2].messages)).toEqual([
      expect.stringContaining('gambles'),
      expect.objectContaining({ degraded: [] }),
    ]);
    expect(all([response, chunks])).not.toContain('gambles');

    expect((await ai.generate({ messages: response.messages, prompt: 'Why?', tools, use, context })).text).toBe(
      'Approved.',
    );
    expect(results(model.requests[3].messages)).toEqual(
      Array(2).fill(expect.stringMatching(/again if you need it\.$/)),
    );
  });

  it('is gone after an erasure', async () => {
    const turns = [{ tools: [...RECALL.tools, { name: 'confirm', input: {} }] }, 'Approved.'];
    const { ai, model, precedent, hindsight } = setUp(turns);
    await precedent(OTHERS);
    const confirm = ai.defineInterrupt({ name: 'confirm', description: 'Asks a person' });
    const call = { tools: [...tools, confirm], use, context };
    const paused = await ai.generate({ ...call, prompt: 'Hello' });
    await hindsight.forget({ subjectId: 'jane' });
    const resume = { respond: confirm.respond(paused.interrupts[0], 'yes') };
    await ai.generate({ ...call, messages: paused.messages, resume });
    expect(all(model.requests[1].messages)).not.toContain('gambles');
  });

  it('waits out of sight during an interrupt', async () => {
    const { ai, model, precedent } = setUp([{ tools: [...RECALL.tools, { name: 'confirm', input: {} }] }, 'Approved.']);
    await precedent(OTHERS);
    const confirm = ai.defineInterrupt({ name: 'confirm', description: 'Asks a person' });
    const call = { tools: [...tools, confirm], use, context };
    const paused = await ai.generate({ ...call, prompt: 'Hello' });
    expect(all(paused)).not.toContain('gambles');
    const resume = { respond: confirm.respond(paused.interrupts[0], 'yes') };
    await ai.generate({ ...call, messages: paused.messages, resume });
    expect(all(model.requests[1].messages.at(-1))).toContain('gambles');
  });
});

it('gives the result to code that calls a tool itself', async () => {
  const { ai, precedent } = setUp();
  await precedent(OTHERS);
  const recall = await ai.registry.lookupAction('/tool/hindsight/recall');
  expect(await recall({ query: LOAN }, { context })).toContain('gambles');
});

it("sends the model no hidden fact, and leaves the caller's messages whole", async () => {
  const settings = { categories: { credit: { adverseOutcomes: ['defaulted'], excludeFacts: ['zip'] } } };
  const { ai, model } = setUp([{ tools: [{ name: 'file' }] }, 'Approved.'], { settings });
  const application = { applicant: { sex: 'HIDDEN', income: 5, zip: ['HIDDEN'] } };
  const response = await ai.generate({
    messages: [{ role: 'user', content: [{ text: 'Income: 5\nMarital status: HIDDEN\n' }, { data: application }] }],
    prompt: JSON.stringify(application, null, 2),
    docs: [Document.fromText(JSON.stringify(application), application)],
    tools: [ai.defineTool({ name: 'file', description: 'The file' }, async () => application)],
    use: [memory(CREDIT)],
  });
  expect(all(model.requests)).not.toContain('HIDDEN');
  expect(textOf(model.requests[1].messages)).toContain(JSON.stringify({ applicant: { income: 5 } }, null, 2));
  expect(all(response.messages)).toContain('HIDDEN');
});
