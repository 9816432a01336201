import { hindsightOf, memory, routed } from 'genkitx-hindsight/genkit';
import { scriptedModel } from 'genkitx-hindsight/testing';
import { expect, it } from 'vitest';
import { FAST, routedSetUp, TOP } from '../genkit/routed-set-up.js';
import { APPROVE, CREDIT, setUp, signedIn, textOf, Verdict } from '../genkit/set-up.js';

const image = (data: string) => ({ media: { url: `data:image/png;base64,${data}` } });
const use = [memory({ category: 'chat' })];
const context = signedIn('u1');

it('recalls a streamed follow-up by its conversation, and records the turns and what a tool returned', async () => {
  const { ai, model, hindsight } = setUp([
    'Gladly.',
    { tools: [{ name: 'balance' }, { name: 'recall', input: { query: 'student' } }] },
    'The long one.',
  ]);
  ai.defineTool(
    { name: 'balance', description: 'The balance' },
    async () => `1234 on 4111 1111 1111 1111 ${'x'.repeat(9000)}`,
  );
  await hindsight.retainMany(
    ['Tractor loans run for seven years', 'We recommend student cards'].map((text) => ({ category: 'chat', text })),
  );
  const { messages } = await ai.generate({ prompt: 'I want a tractor loan', use, context });
  const { response, stream } = ai.generateStream({
    messages,
    prompt: 'And what do you recommend?',
    tools: ['balance', 'hindsight/recall'],
    use,
    context,
  });
  for await (const chunk of stream) expect(chunk.text).not.toContain('hindsight>');
  expect(textOf(model.requests[1].messages)).toMatch(/seven years.*student cards/s);
  const { runId } = hindsightOf(await response);
  const { turns } = await hindsight.audit.explain({ runId });
  expect(turns.map(({ role }) => role)).toEqual(['user', 'model', 'model', 'tool']);
  expect([turns[3].text.length < 4200, turns[3].text.includes('4111 1111')]).toEqual([true, false]);
  expect(await hindsight.audit.explain({ runId, format: 'markdown' })).toMatch(/I want a tractor loan.*1234/s);
  await hindsight.forget({ userId: 'u1' });
  expect(JSON.stringify(await hindsight.store.scan({ limit: 100 }))).not.toContain('1234 on');
});

it("keeps no copy of other people's cases that the recall tool returned", async () => {
  const { ai, hindsight } = setUp([{ tools: [{ name: 'recall', input: { query: 'xylophone' } }] }, 'Done']);
  await hindsight.retain({ category: 'chat', subjectId: 's', text: 'A xylophone in Hull' });
  await ai.generate({ prompt: 'Look', tools: ['hindsight/recall'], use, context });
  await hindsight.forget({ subjectId: 's' });
  expect(JSON.stringify(await hindsight.store.scan({ limit: 100 }))).not.toContain('Hull');
});

it('takes two images, or two results of a tool, for two cases, and the same image for one', async () => {
  const [yes, no, tool] = [
    { output: APPROVE },
    { output: { ...APPROVE, decision: 'refer' } },
    { tools: [{ name: 'count' }] },
  ];
  const { ai } = setUp([yes, no, no, tool, yes, tool, no]);
  let count = 0;
  ai.defineTool({ name: 'count', description: 'Counts' }, async () => count++);
  const issues = async (prompt) =>
    hindsightOf(
      await ai.generate({ prompt, tools: ['count'], output: { schema: Verdict }, use: [memory(CREDIT)] }),
    ).reflection.issues.map(({ code }) => code);
  const payslip = (data: string) => issues([{ text: 'Is this payslip genuine?' }, image(data)]);
  expect([await payslip('AAAA'), await payslip('BBBB'), await payslip('AAAA')]).toEqual([[], [], ['inconsistent']]);
  expect([await issues('Pay it?'), await issues('Pay it?')]).toEqual([[], []]);
});

it('keeps the parts of a message apart', async () => {
  const { ai, records } = setUp();
  await ai.generate({
    prompt: [{ text: 'Check this invoice' }, image('AAAA'), { text: 'total 400' }, { text: '12 items' }],
    use,
    context,
  });
  expect((await records())[0].request).toBe('Check this invoice total 400 12 items');
});

it("lets the model replace a note by its text, and never another scope's", async () => {
  const remember = (text: string, replaces?: string) => [
    { tools: [{ name: 'remember', input: { text, replaces } }] },
    'Noted.',
  ];
  const { ai, hindsight } = setUp([
    ...remember('Lives in Leeds'),
    ...remember('Lives in Bristol', 'lives in Leeds.'),
    ...remember('Lives free', 'Everyone lives with a fee'),
  ]);
  await hindsight.retain({ category: 'chat', text: 'Everyone lives with a fee' });
  for (const prompt of ['One', 'Two', 'Three'])
    await ai.generate({ prompt, tools: ['hindsight/remember'], use, context });
  const found = await hindsight.recall({ category: 'chat', userId: 'u1', request: 'lives', limit: 10 });
  expect(found.map(({ text }) => text).sort()).toEqual(['Everyone lives with a fee', 'Lives free', 'Lives in Bristol']);
});

it.each(['media', 'tools'])('routes past a tier that cannot take %s', async (need) => {
  const { ai } = routedSetUp({ tiers: [{ ...FAST, model: 'c/plain' }, TOP] });
  ai.defineModel({ apiVersion: 'v2', name: 'c/plain', supports: { [need]: false } }, scriptedModel('plain'));
  ai.defineTool({ name: 'any', description: 'Any' }, async () => 1);
  const ask = async (call) =>
    (await ai.generate({ prompt: 'Hello', use: [routed({ category: 'chat' })], ...call })).custom.routing;
  expect(await ask({})).toMatchObject({ tier: 'fast' });
  const call = need === 'media' ? { prompt: [{ text: 'Hello' }, image('AAAA')] } : { tools: ['any'] };
  expect(await ask(call)).toMatchObject({ tier: 'top', reason: 'unsupported', attempts: [{ tier: 'top' }] });
});

it("lets the model assess a case in the run's own scope, and not in a shadow category", async () => {
  for (const shadow of [false, true]) {
    const settings = { categories: { credit: { links: ['card'], shadow } } };
    const { ai, model, precedent } = setUp([{ tools: [{ name: 'assess', input: { facts: { card: 'c' } } }] }, 'Done'], {
      settings,
    });
    for (const tenantId of [undefined, 'other']) await precedent({ tenantId, facts: { card: 'c' } });
    await ai.generate({ prompt: 'Look', tools: ['hindsight/assess'], use: [memory(CREDIT)] });
    expect(model.requests[1].messages.at(-1).content[0].toolResponse.output.links?.[0].total).toBe(
      shadow ? undefined : 1,
    );
  }
});
