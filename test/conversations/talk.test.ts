import { createHindsight } from 'genkitx-hindsight';
import { describe, expect, it, vi } from 'vitest';
import { topicEmbedder } from '../embedders/topics.js';
import { errorWith, setUp } from '../run/set-up.js';

const user = { category: 'chat', userId: 'u1' };

function chat(options = {}) {
  const made = setUp(options);
  const say = (request: string, response = 'Noted.', more = {}) =>
    made.decide({ ...user, request, ...more }, { response });
  const note = (text: string, more = {}) => made.hindsight.retain({ category: 'chat', text, ...more });
  const texts = async (request: string, more = {}) =>
    (await made.hindsight.recall({ ...user, request, ...more })).map(({ text }) => text);
  return { ...made, say, note, texts };
}

describe('what a user said later', () => {
  it.each([0, 40])('is in the context, dated and in order, after %d other turns', async (chatter) => {
    const { say } = chat();
    await say('My salary is 52,000 and I live in Leeds');
    await say('I got a raise, I now earn 61,000');
    await say('We moved to Bristol');
    for (let i = 0; i < chatter; i++)
      await say(
        i % 3 ? `Hi, is the new fund ${i} any good on my salary?` : 'Thanks',
        'On a salary of 52,000, it is now a fair choice.',
      );
    for (const question of ['What mortgage can I get on my salary?', 'Where do I live?'])
      expect((await say(question, '', { readOnly: true })).context).toMatch(
        /2025-03-04: "I got a raise, I now earn 61,000"\n.*Bristol/,
      );
    expect((await say('Where do I live?', '', { userId: 'u2' })).context).toBe('');
  });

  it('can be shown whole while the history is short, each turn once', async () => {
    const { say } = chat({ categories: { chat: { wholeHistory: 3 } } });
    for (const text of ['Apples', 'Pears', 'Plums']) await say(text);
    expect((await say('Pears again')).context.match(/Apples|Pears|Plums/g)).toEqual(['Apples', 'Pears', 'Plums']);
    expect((await say('Cherries')).context).toBe('');
  });
});

it('recalls a follow-up by the turns before it, given or not, and a new subject by its own words', async () => {
  const { say, note } = chat();
  const [tractor, student] = [
    await note('Tractor loans run for seven years'),
    await note('We recommend student cards with no fee'),
  ];
  const first = async (request: string, more = {}) =>
    (await say(request, '', { readOnly: true, ...more })).memories.find(({ kind }) => kind === 'note').id;
  const history = [
    { role: 'user', text: 'I want a tractor loan' },
    { role: 'model', text: 'Gladly.' },
  ];
  expect(await first('And what do you recommend?', { history })).toBe(tractor.id);
  expect(await first('Which student cards have no fee?', { history })).toBe(student.id);
  expect(await first('And what do you recommend?')).toBe(student.id);
  await say('I want a tractor loan');
  expect(await first('And what do you recommend?')).toBe(tractor.id);
});

it.each([
  ['Credit grade A+', 'Credit grade A-'],
  ['The balance is 500', 'The balance is -500'],
])('"%s" and "%s" are both found, the exact one first', async (...pair) => {
  const { note, texts } = chat();
  for (const text of pair) await note(text);
  expect([await texts(pair[0]), await texts(pair[1])]).toEqual([pair, pair.toReversed()]);
});

it("keeps a user's own run beside a shared one with the same request", async () => {
  const { say, texts } = chat();
  await say('What is my limit?', 'Yours is high');
  await say('What is my limit?', 'It depends', { userId: undefined });
  expect(await texts('limit')).toHaveLength(2);
});

it.each([
  ['Hauptstraße 5', 'hauptstrasse'],
  ['Hauptstrasse 5', 'Hauptstraße'],
  ['Oddział w Łodzi', 'lodzi'],
  ['Søren Sørensen', 'sorensen'],
])('finds "%s" by "%s"', async (text, request) => {
  const { note, texts } = chat();
  await note(text);
  await note('Something else');
  expect(await texts(request)).toEqual([text]);
});

it.each(['2026年3月的付款', '2026년 3월 付款', '付款 в марте 2026', '付款 März 2026'])(
  'reads the month in "%s"',
  async (request) => {
    const { note, texts } = chat({ now: () => new Date('2026-08-01') });
    for (const [month, text] of ['付款 房租', '付款 电费', '付款 保险'].entries())
      await note(text, { at: `2026-0${3 + 2 * month}-10` });
    expect((await texts(request))[0]).toBe('付款 房租');
  },
);

it('advises small talk as talk, and a decision as a decision', async () => {
  const { say, decide } = chat();
  expect((await say('Is gold safe?', 'Maybe, I am not sure.')).reflection.improvements.join()).toContain(
    'Answer plainly',
  );
  expect((await say('Hello', '', { userId: 'u2' })).context).toMatch(/An answer hedged. Answer plainly/);
  await decide({}, { response: 'It is unclear', decision: 'approve' });
  expect((await decide({ request: 'car loan' })).context).toContain('Commit to a decision');
});

it.each([
  'Decide: {"income":41000,"Age":58,"job":"nurse"}',
  'Decide\nincome: 41000\nage: 58\njob: nurse',
  JSON.stringify('{"age": "58", "income": 41000, "job": "nurse"}'),
])('leaves an excluded fact out of a recalled %j, and out of the record', async (request) => {
  const { decide, hindsight } = chat({ categories: { credit: { excludeFacts: ['age'] } } });
  const { runId } = await decide({ request }, { decision: 'approve' });
  const { context, reflection } = await decide({ request }, { decision: 'refer' });
  expect([context.includes('58'), /41000.*nurse/.test(context), reflection.issues[0].code]).toEqual([
    false,
    true,
    'inconsistent',
  ]);
  const recorded = (await hindsight.audit.explain({ runId })).request;
  expect([/age|58/i.test(recorded), /41000.*nurse/s.test(recorded)]).toEqual([false, true]);
});

describe('extraction', () => {
  const categories = { chat: { extract: true } };

  it.each([
    'I cannot help',
    '[{"action":"add","fact":"Owns a yacht","quote":"a yacht"}]',
    '[{"action":"retire","number":7,"quote":"boat"}, null]',
    undefined,
  ])('drops the output %j with an event, and the model never sees the reply or the context', async (output) => {
    const model = vi.fn(async () => output);
    const { say, note, hindsight, events } = chat({ categories, model });
    await note('A boat owner is rich');
    await say('I like my boat', 'You must own a yacht');
    await hindsight.flush();
    expect([model.mock.calls.length, events]).toMatchObject([1, [{ type: 'degraded', part: 'extraction' }]]);
    expect(model.mock.calls[0][0]).not.toMatch(/yacht|rich/);
    expect(await hindsight.recall({ ...user, where: { kind: 'fact' } })).toEqual([]);
  });

  it('is tried again after the model failed, is off by default, and needs a model', async () => {
    const model = vi
      .fn()
      .mockRejectedValueOnce(new Error('Down'))
      .mockResolvedValue('[{"action":"add","fact":"Has a boat","quote":"my boat"}]');
    const { say, hindsight } = chat({ categories, model });
    await say('I like my boat');
    await say('I like my boat', '', { category: 'other' });
    await hindsight.flush();
    expect([model.mock.calls.length, await hindsight.recall({ ...user, where: { kind: 'fact' } })]).toMatchObject([
      2,
      [{ text: 'Has a boat' }],
    ]);
    expect(() => createHindsight({ categories })).toThrow(/needs a model/);
  });
});

describe('a reranker', () => {
  async function ranked(score, more = {}) {
    const made = chat({ reranker: score && { id: 'own', score }, deadlineMs: 200 });
    for (const [i, text] of [
      'Card fee card fee',
      'Card fee abroad',
      'A fee',
      'Fee for parking',
      'Fee for wires',
      'One fee that matters most',
    ].entries())
      await made.note(text, { id: `n${i}` });
    return {
      ids: (await made.hindsight.recall({ ...user, request: 'card fee', ...more })).map(({ id }) => id),
      events: made.events,
    };
  }

  it('brings a memory up from beyond the limit, blended with the plain order', async () => {
    const { ids } = await ranked(async (_, texts) => texts.map((text) => Number(text.includes('matters'))));
    expect([(await ranked(undefined)).ids.includes('n5'), ids.length, ids.slice(0, 2)]).toEqual([
      false,
      4,
      ['n5', 'n0'],
    ]);
  });

  it.each([
    () => new Promise(() => {}),
    () => Promise.reject(new Error('Down')),
    async () => [1],
    async (_, texts) => texts.map(() => Number.NaN),
  ])('leaves the plain order where it hangs, fails or answers wrongly (%#)', async (score) => {
    expect(await ranked(score)).toMatchObject({ ids: (await ranked(undefined)).ids, events: [{ part: 'reranker' }] });
  });

  it('is checked as the instance is made', () => {
    expect(() => createHindsight({ reranker: { id: 'own' } })).toThrow(
      expect.objectContaining(errorWith('invalid_argument')),
    );
  });
});

it.each([
  ['Applicant age: 58. Two defaults in 2024', 'Applicant . Two defaults in 2024'],
  ['age: 58 sex: female income: 4', 'income: 4'],
  ["{'age': 58, 'income': 4}", "{'income': 4}"],
  ['{"age" :  58, "page": 1}', '{"page": 1}'],
])('takes only the excluded fields out of %j', async (text, left) => {
  const { note, hindsight } = chat({ categories: { chat: { excludeFacts: ['age', 'sex'] } } });
  await note(text);
  expect(await hindsight.recall({ category: 'chat', where: { kind: 'note' } })).toMatchObject([{ text: left }]);
});

it.each([
  [{ history: [{ role: 'user', content: [] }] }, /^history\[0\] must be \{ role, text \}/],
  [{ history: new Array(1e9) }, /^history\[0\] must be/],
  [{ history: 'Hello' }, /^history must be an array/],
  [{ attachments: ['a.pdf', 7] }, /^attachments\[1\] must be a string/],
  [{ attachments: Array(1001).fill('a.pdf') }, /over the limit of 1000 files/],
])('refuses a history or attachments of another shape (%#)', async (options, message) => {
  await expect(chat().say('Hello', '', options)).rejects.toThrow(message);
});

it.each([undefined, topicEmbedder()])(
  'lets a later write and an erasure stand against a long batch (%#)',
  async (embedder) => {
    const { hindsight } = chat({ embedder });
    const notes = (userId: string) =>
      Array.from({ length: 250 }, (_, i) => ({ category: 'chat', userId, id: `n${i}`, text: 'Older' }));
    const batches = Promise.all(['u1', 'u2'].map((userId) => hindsight.retainMany(notes(userId))));
    await hindsight.retain({ ...user, id: 'n249', text: 'Newer' });
    await hindsight.forget({ userId: 'u2' });
    await batches;
    expect([
      (await hindsight.stats()).memories,
      await hindsight.recall({ ...user, request: 'newer', limit: 1 }),
    ]).toMatchObject([250, [{ id: 'n249' }]]);
  },
);

it('keeps replaced notes out of the ranking after they are embedded again', async () => {
  const { note, texts, store } = chat();
  for (let i = 0; i < 8; i++)
    await note(i < 7 ? `Lives in Leeds ${'abcdefg'[i]}x` : 'Lives abroad', {
      id: `n${i}`,
      replaces: i ? `n${i - 1}` : undefined,
    });
  await createHindsight({ store, embedder: topicEmbedder() }).reembed();
  expect(await texts('lives in Leeds')).toEqual(['Lives abroad']);
});
