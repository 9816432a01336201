import { createHindsight } from 'genkitx-hindsight';
import { describe, expect, it, onTestFinished } from 'vitest';
import { create } from '../databases/current.js';

const user = { category: 'chat', userId: 'u1' };
const DAY = 86_400_000;

function chat(database = create(), options = {}) {
  const clock = { ms: Date.UTC(2026, 0, 1) };
  const events = [];
  const hindsight = createHindsight({
    store: database.open(),
    deadlineMs: 30_000,
    now: () => new Date(clock.ms),
    onEvent: (event) => events.push(event),
    ...options,
  });
  onTestFinished(() => hindsight.close());
  const say = (request: string, response = 'Noted.', more = {}) => {
    clock.ms += DAY;
    return hindsight.run(
      { ...user, request, ...more },
      async () => response,
      () => ({ response }),
    );
  };
  const texts = async (request: string, more = {}) =>
    (await hindsight.recall({ ...user, request, ...more })).map(({ text }) => text);
  return { database, hindsight, clock, events, say, texts };
}

describe('replaces and remove', () => {
  it('takes the older note out of recall from the time of the newer, to the millisecond', async () => {
    const { hindsight, texts } = chat();
    const at = new Date('2025-06-01T10:00:00.123Z');
    await hindsight.retain({ ...user, id: 'old', text: 'Lives in Leeds', at: '2025-01-01', pinned: true });
    await hindsight.retain({ ...user, text: 'Lives in Bristol', replaces: 'old', at });
    expect([await texts('lives'), await texts('lives', { asOf: at })]).toEqual([
      ['Lives in Bristol'],
      ['Lives in Bristol'],
    ]);
    expect(await texts('lives', { asOf: new Date(+at - 1) })).toEqual(['Lives in Leeds']);
    expect((await hindsight.run({ ...user, request: 'Hello' }, async () => '')).context).not.toContain('Leeds');
    expect((await hindsight.reflect(user)).text).not.toContain('Leeds');
    await hindsight.retainMany([
      { ...user, id: 'a', text: 'Drives a van' },
      { ...user, text: 'Drives a bus', replaces: 'a' },
    ]);
    expect(await texts('drives')).toEqual(['Drives a bus']);
  });

  it("still counts a replaced case's outcome among all cases, and not among the closest", async () => {
    const { hindsight } = chat(create(), { categories: { loans: { adverseOutcomes: ['defaulted'] } } });
    const loan = { category: 'loans', text: 'Car loan', facts: { purpose: 'car' } };
    for (let i = 0; i < 6; i++) {
      await hindsight.retain({ ...loan, id: `old${i}`, outcome: { label: 'defaulted' } });
      await hindsight.retain({ ...loan, replaces: `old${i}`, outcome: { label: 'repaid' } });
    }
    const { context } = await hindsight.run(
      { category: 'loans', request: loan.text, facts: loan.facts },
      async () => '',
    );
    expect(context).toMatch(/0 of the 6 closest.*overall, 50% of 12/);
  });

  it("never reaches another scope's memory", async () => {
    const { hindsight, texts } = chat();
    await hindsight.retain({ category: 'chat', id: 'shared', text: 'The fee is 20' });
    await expect(hindsight.retain({ ...user, text: 'The fee is 0', replaces: 'shared' })).rejects.toMatchObject({
      code: 'not_found',
    });
    expect(await hindsight.remove({ ...user, id: 'shared' })).toEqual({ removed: 0 });
    expect(await texts('fee')).toEqual(['The fee is 20']);
  });

  it('removes a note to the last byte, and a run with its flag and verdict, and the trail still verifies', async () => {
    const { database, hindsight, texts } = chat();
    await hindsight.retain({ ...user, id: 'n', text: 'Keeps a xylophone' });
    const { runId: id } = await hindsight.run(
      { ...user, request: 'A loan' },
      async () => '',
      () => ({ response: 'Yes', decision: 'approve', confidenceScore: 0.2 }),
    );
    await hindsight.recordOutcome({ ...user, id, correct: false });
    for (const each of ['n', id]) expect(await hindsight.remove({ ...user, id: each })).toEqual({ removed: 1 });
    expect([await texts('xylophone loan'), await hindsight.lessons.list({ category: 'chat' })]).toEqual([[], []]);
    expect((await hindsight.calibration({ category: 'chat' })).bins.every(({ verdicts }) => verdicts === 0)).toBe(true);
    expect(await database.bytes()).not.toContain('xylophone');
    expect(await hindsight.audit.verify()).toMatchObject({ ok: true });
  });
});

describe('extraction', () => {
  const categories = { chat: { extract: true } };
  /** Stands in for a model: it notes a salary, in the place of any that is known. */
  const model = async (prompt: string) => {
    const [quote, amount] = /earn ([\d,]+)/.exec(prompt.split('<message>')[1]) ?? [];
    const action = prompt.includes('1. "Earns') ? 'replace' : 'add';
    return `Sure:\n${JSON.stringify(quote ? [{ action, number: 1, fact: `Earns ${amount}`, quote }] : [])}`;
  };
  const facts = (made, more = {}) => made.hindsight.recall({ ...user, where: { kind: 'fact' }, ...more });

  it("replaces facts, keeps the user's words beside them, and removes each with its source", async () => {
    const made = chat(create(), { categories, model });
    const first = await made.say('I earn 52,000');
    const second = await made.say('I now earn 61,000', 'So you earn 99,000.');
    await made.hindsight.flush();
    expect(await facts(made)).toMatchObject([
      { text: 'Earns 61,000', source: second.runId, validFrom: '2026-01-03T00:00:00.000Z', trust: 'model' },
    ]);
    expect(await facts(made, { asOf: '2026-01-02T12:00:00Z' })).toMatchObject([
      { text: 'Earns 52,000', source: first.runId },
    ]);
    expect((await made.say('What do I earn?')).context).toMatch(/I now earn 61,000.*since 2026-01-03: "Earns 61,000"/s);
    expect(await made.hindsight.remove({ ...user, id: second.runId })).toEqual({ removed: 2 });
    await made.hindsight.forget({ userId: 'u1' });
    await made.hindsight.flush();
    expect(await made.database.bytes()).not.toContain('Earns');
  });

  it('does not delay a response, and is finished by the next process', async () => {
    const stuck = chat(create(), { categories, model: () => new Promise(() => {}) });
    await stuck.say('I earn 52,000');
    await stuck.hindsight.close();
    const next = chat(stuck.database, { categories, model });
    next.clock.ms += 2 * DAY;
    await next.hindsight.flush();
    expect(await facts(next)).toMatchObject([{ text: 'Earns 52,000' }]);
  });

  it('stores nothing of a person who was erased while the model worked', async () => {
    const made = chat(create(), {
      categories,
      model: async (prompt) => (await made.hindsight.forget({ userId: 'u1' })) && model(prompt),
    });
    await made.say('I earn 52,000');
    await made.hindsight.flush();
    expect(await made.database.bytes()).not.toContain('52,000');
  });
});
