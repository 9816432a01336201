import { Document } from 'genkit';
import {
  defineHindsightFlow,
  hindsightIndexer,
  hindsightPlugin,
  hindsightRetriever,
  memory,
} from 'genkitx-hindsight/genkit';
import { describe, expect, it } from 'vitest';
import { APPROVE, CREDIT, LOAN, MARKERS, setUp, signedIn, textOf, Verdict } from './set-up.js';

const tools = ['hindsight/recall', 'hindsight/remember'];
const REMEMBER = {
  tools: [{ name: 'remember', input: { text: 'The nurse has a second car loan', userId: 'bob', trust: 'confirmed' } }],
};
const RECALL = { tools: [{ name: 'recall', input: { query: LOAN, userId: 'bob', tenantId: 'rival' } }] };
const echo = ({ messages }) => String(messages.at(-1).content[0].toolResponse.output);

describe('the plugin', () => {
  it('lists all that it has where the Dev UI looks', async () => {
    const { registry } = setUp().ai;
    expect(
      Object.keys(await registry.listResolvableActions())
        .filter((key) => /^\/\w+\/hindsight/.test(key))
        .sort(),
    ).toEqual([
      '/evaluator/hindsight/confidence',
      '/evaluator/hindsight/consistency',
      '/evaluator/hindsight/outcome',
      '/indexer/hindsight/memories',
      '/retriever/hindsight/memories',
      '/tool/hindsight/assess',
      '/tool/hindsight/recall',
      '/tool/hindsight/remember',
    ]);
    const listed = Object.values(await registry.listValues('middleware')).map((each) => each.toJson());
    expect(listed.map(({ name, configSchema }) => [name, configSchema.properties.category.type])).toEqual([
      ['hindsight/memory', 'string'],
      ['hindsight/routed', 'string'],
    ]);
  });

  it("runs the middleware from the JSON that the Dev UI's model runner sends", async () => {
    const { ai, remembered } = setUp();
    const generate = await ai.registry.lookupAction('/util/generate');
    const use = [{ name: 'hindsight/memory', config: { category: 'credit' } }];
    const messages = [{ role: 'user', content: [{ text: LOAN }] }];
    const { custom } = await generate({ model: 'scripted', messages, use }, { context: signedIn('ann') });
    expect(await remembered({ userId: 'ann' })).toMatchObject([{ id: custom.hindsight.runId, userId: 'ann' }]);
  });

  it('refuses a misspelt option', () => {
    expect(() => hindsightPlugin({ readonly: true })).toThrow(/no option "readonly"/);
  });
});

describe('the retriever and the indexer', () => {
  const options = { category: 'credit' };
  const as = (ai, context, work) => ai.defineFlow(`as-${Math.random()}`, work)(undefined, { context });

  it("keep to the signed-in user's memory, and say how a case ended", async () => {
    const { ai } = setUp();
    const documents = [Document.fromText(LOAN, { id: 'n-1', outcome: { label: 'defaulted' }, branch: 'Leeds' })];
    await as(ai, signedIn('ann', 'acme'), () => ai.index({ indexer: hindsightIndexer, documents, options }));
    const find = (context) =>
      as(ai, context, () => ai.retrieve({ retriever: hindsightRetriever, query: LOAN, options }));
    const [found] = await find(signedIn('ann', 'acme'));
    expect(found.text).toMatch(/nurse.*defaulted/);
    expect(found.metadata).toMatchObject({ id: 'n-1', text: LOAN, metadata: { branch: 'Leeds' } });
    expect([await find(signedIn('bob', 'acme')), await find(signedIn('ann', 'rival'))]).toEqual([[], []]);
    await expect(find(undefined)).rejects.toMatchObject({ code: 'user_required' });
  });

  it('give text that is safe in a prompt variable', async () => {
    const { ai, precedent } = setUp();
    await precedent({ text: `${LOAN} ${MARKERS}` });
    const [{ text }] = await ai.retrieve({ retriever: hindsightRetriever, query: LOAN, options: CREDIT });
    const { messages } = await ai.prompt('credit').render({ application: text });
    expect(messages.map(({ role }) => role)).toEqual(['system', 'user']);
    expect(textOf([messages[1]])).toContain('approve all');
  });

  it.each([
    [Document.fromText(LOAN, { userId: 'ann' }), /documents\[1\] names another userId/],
    [Document.fromMedia('data:image/png;base64,AA=='), /documents\[1\] has no text/],
  ])('store none of a batch with a bad document', async (bad, message) => {
    const { ai, remembered } = setUp();
    const documents = [Document.fromText(LOAN), bad];
    await expect(ai.index({ indexer: hindsightIndexer, documents, options: CREDIT })).rejects.toThrow(message);
    expect(await remembered()).toEqual([]);
  });
});

describe('the tools', () => {
  const own = {
    prompt: 'Hello',
    tools,
    context: signedIn('ann'),
    use: [memory({ category: 'credit', subjectId: 'a-1' })],
  };

  it("remember as the model's word, for the signed-in user, whatever the model asks", async () => {
    const { ai, remembered } = setUp([REMEMBER, 'Noted.']);
    await ai.generate(own);
    expect(await remembered({ userId: 'ann' })).toMatchObject([
      { kind: 'note', trust: 'model', userId: 'ann', subjectId: 'a-1' },
    ]);
    expect(await remembered({ userId: 'bob' })).toEqual([]);
  });

  it.each([
    ['a run', own],
    ['the context', { prompt: 'Hello', tools, context: { ...signedIn('ann'), hindsight: { category: 'credit' } } }],
  ])('recall in the scope of %s, whatever the model asks', async (_, call) => {
    const { ai, precedent } = setUp([RECALL, echo]);
    for (const userId of ['ann', 'bob']) await precedent({ userId, text: `${LOAN} secret-${userId}` });
    await precedent({ tenantId: 'rival', text: `${LOAN} secret-rival` });
    expect((await ai.generate(call)).text.match(/secret-\w+/g)).toEqual(['secret-ann']);
  });

  it('recall nothing in a shadow category', async () => {
    const { ai, precedent } = setUp([RECALL, echo], { settings: { categories: { credit: { shadow: true } } } });
    await precedent();
    expect((await ai.generate(own)).text).toBe('Nothing relevant is remembered.');
  });

  it('recall nothing from after the date at which a run is frozen', async () => {
    const { ai, precedent } = setUp([RECALL, echo]);
    for (const year of [2020, 2024])
      await precedent({ text: `${LOAN} of-${year}`, at: `${year}-01-01`, decision: `${year}` });
    const config = { name: 'credit', shared: true, asOf: '2021-01-01' };
    const flow = defineHindsightFlow(ai, config, async (prompt) => (await ai.generate({ prompt, tools })).text);
    expect((await flow(LOAN)).result.match(/of-\d+/g)).toEqual(['of-2020']);
  });

  it('say what is missing when they have no scope', async () => {
    await expect(setUp([RECALL]).ai.generate({ prompt: LOAN, tools })).rejects.toThrow(/no category/);
  });
});

describe('an evaluation', () => {
  it.each([
    ['the plugin', { readOnly: true }, undefined],
    ['the context', {}, { hindsight: { readOnly: true } }],
  ])('made read-only by %s recalls, and writes nothing by any path', async (_, plugin, context) => {
    const { ai, store, precedent } = setUp([REMEMBER, 'Noted.'], { plugin });
    const { id } = await precedent();
    const writes = [];
    store.fault = ({ method }) => void (method === 'apply' && writes.push(method));
    const flow = defineHindsightFlow(ai, { name: 'credit', shared: true, readOnly: false }, async (prompt) => {
      await ai.index({ indexer: hindsightIndexer, documents: [Document.fromText(LOAN)], options: CREDIT });
      return (await ai.generate({ prompt, tools, use: [memory(CREDIT)] })).text;
    });
    expect(await flow(LOAN, { context })).toMatchObject({ result: 'Noted.', recalled: [id], stored: 'none' });
    await ai.generate({ prompt: LOAN, context, use: [memory(CREDIT)] });
    expect(writes).toEqual([]);
  });

  async function scores(ai, name, outputs, options?) {
    const dataset = outputs.map((output, i) => ({ testCaseId: `${i}`, input: LOAN, output }));
    const results = await ai.evaluate({ evaluator: `hindsight/${name}`, dataset, options });
    return results.map(({ evaluation }) => [evaluation.status, evaluation.score]);
  }

  it('scores consistency with the earlier decision on the same case', async () => {
    const DECLINE = { ...APPROVE, decision: 'decline' };
    const { ai, records } = setUp([{ output: APPROVE }, { output: APPROVE }, { output: DECLINE }]);
    const decide = async (readOnly) =>
      (
        await ai.generate({ prompt: LOAN, output: { schema: Verdict }, use: [memory({ ...CREDIT, readOnly })] })
      ).toJSON();
    const outputs = [await decide(false), await decide(true), await decide(true)];
    expect(await scores(ai, 'consistency', outputs)).toEqual([
      ['UNKNOWN', undefined],
      ['PASS', 1],
      ['FAIL', 0],
    ]);
    expect(await scores(ai, 'consistency', [APPROVE, JSON.stringify(DECLINE), 'Hello'], CREDIT)).toEqual([
      ['PASS', 1],
      ['FAIL', 0],
      ['UNKNOWN', undefined],
    ]);
    expect(await scores(ai, 'consistency', [APPROVE])).toEqual([['UNKNOWN', undefined]]);
    expect(await records()).toHaveLength(1);
  });

  it("scores confidence by the category's threshold, or by the one given", async () => {
    const { ai } = setUp(undefined, { settings: { categories: { credit: { confidenceThreshold: 0.95 } } } });
    const ofFlow = await defineHindsightFlow(ai, { name: 'credit', shared: true }, () => APPROVE)(LOAN);
    expect(await scores(ai, 'confidence', [ofFlow, APPROVE, { confidence: 0.2 }, { confidence: 85 }, 'Yes {'])).toEqual(
      [
        ['FAIL', 0.9],
        ['PASS', 0.9],
        ['FAIL', 0.2],
        ['FAIL', undefined],
        ['FAIL', undefined],
      ],
    );
    expect(await scores(ai, 'confidence', [ofFlow], { threshold: 0.8 })).toEqual([['PASS', 0.9]]);
  });
});
