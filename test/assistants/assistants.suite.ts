import { createHindsight, type HindsightEvent } from 'genkitx-hindsight';
import { expect, it, onTestFinished, vi } from 'vitest';
import { open } from '../databases/current.js';

const shop = { category: 'support' };
const ann = { ...shop, userId: 'ann' };

function pair() {
  const events: HindsightEvent[] = [];
  const clock = { minutes: 0 };
  const options = {
    store: open(),
    deadlineMs: 50_000,
    categories: { support: { incidents: { threshold: 3 } } },
    now: () => new Date(Date.UTC(2025, 0, 1, 0, clock.minutes)),
    onEvent: (event: HindsightEvent) => events.push(event),
  };
  const [one, other] = [createHindsight(options), createHindsight(options)];
  onTestFinished(() => one.close());
  return { one, other, clock, events };
}

it('looks up the latest correction, own before shared, until the user is forgotten', async () => {
  const { one } = pair();
  await one.corrections.learn({ ...shop, key: 'Deli', value: 'Misc' });
  await one.corrections.learn({ ...ann, key: 'Deli', value: 'Fun' });
  await one.corrections.learn({ ...ann, key: ' DELI ', value: 'Food' });
  expect(await one.corrections.lookup({ ...ann, key: 'deli' })).toBe('Food');
  expect(await one.corrections.lookup({ ...shop, userId: 'bo', key: 'deli' })).toBe('Misc');
  expect(await one.corrections.lookup({ ...ann, tenantId: 'b', key: 'deli' })).toBeUndefined();
  await one.forget({ userId: 'ann' });
  expect(await one.corrections.lookup({ ...ann, key: 'deli' })).toBe('Misc');
});

it('opens an incident once for distinct users, and ends it on request or silence', async () => {
  const { one, other, clock, events } = pair();
  const report = (...users: string[]) =>
    Promise.all(users.map((userId, i) => (i % 2 ? one : other).incidents.report({ ...shop, userId, kind: 'late' })));
  await report('x', 'y');
  clock.minutes = 61;
  await report('a', 'a', 'a');
  expect(await one.incidents.list(shop)).toEqual([]);
  await report('b', 'c', 'd');
  expect(await one.incidents.list(shop)).toMatchObject([{ kind: 'late', users: 4 }]);
  expect(await one.incidents.list({ ...shop, tenantId: 'b' })).toEqual([]);
  expect(events.filter(({ type }) => type === 'incident_opened')).toHaveLength(1);
  await one.forget({ userId: 'd' });
  expect(await one.incidents.list(shop)).toMatchObject([{ users: 3 }]);
  expect(await one.incidents.close({ ...shop, kind: 'Late' })).toBe(true);
  expect(await report('e', 'f')).toEqual([undefined, undefined]);
  expect(await report('g')).toMatchObject([{ users: 3 }]);
  clock.minutes += 241;
  expect(await report('h')).toEqual([undefined]);
  expect(await one.incidents.list(shop)).toEqual([]);
});

it('profiles a user from their own memories, and keeps their words inert', async () => {
  const { one } = pair();
  await one.retainMany([
    { ...ann, id: 'pin', text: 'Prefers email.', pinned: true, at: '2020-01-01' },
    { ...ann, id: 'lamp', text: 'Lamp broke ![x](http://a.test) <img>', at: '2024-01-01' },
    { ...shop, id: 'shared', text: 'Lamp sale.' },
    { ...shop, userId: 'bo', text: 'Lamp lost.' },
  ]);
  const { text, sources } = await one.reflect({ ...ann, question: 'What do we know about this customer?' });
  expect(sources).toEqual(['pin', 'lamp']);
  expect(text).not.toMatch(/!\[|<img|http:/);
  expect((await one.reflect({ ...ann, asOf: '2021-01-01' })).sources).toEqual(['pin']);
  expect(await one.reflect({ ...ann, question: 'Why was churn flagged?' })).toEqual({ text: '', sources: [] });
});

it("keeps a user's pinned note in their profile, however many shared ones are newer", async () => {
  const { one } = pair();
  await one.retain({ ...ann, id: 'pin', text: 'Prefers email.', pinned: true, at: '2020-01-01' });
  await one.retainMany(
    Array.from({ length: 12 }, (_, i) => [
      { ...shop, text: `Rule ${i}.`, pinned: true },
      { ...ann, text: `Order ${i}.` },
    ]).flat(),
  );
  expect((await one.reflect(ann)).sources[0]).toBe('pin');
});

it('marks in a profile a decision that proved wrong, which a later label leaves standing', async () => {
  const { one } = pair();
  await one.retain({ ...ann, id: 'refund', text: 'Refund granted.', outcome: { correct: false } });
  await one.recordOutcome({ ...ann, id: 'refund', label: 'fraud' });
  expect((await one.reflect(ann)).text).toBe('- 2025-01-01: **Proved wrong.** Refund granted. Outcome: fraud.');
});

it('asks a model again only after a change, and does without one that hangs', async () => {
  const { one, other } = pair();
  await one.retain({ ...shop, id: 'n', text: 'Churn doubled.' });
  const model = vi.fn(async () => 'It doubled [1] [9].');
  const query = { ...shop, question: 'Why churn?', model };
  await one.reflect(query);
  expect(await one.reflect(query)).toEqual({ text: 'It doubled.', sources: ['n'] });
  expect(model).toHaveBeenCalledTimes(1);
  await other.retain({ ...shop, id: 'n', text: 'Churn tripled.' });
  await one.reflect(query);
  expect(model).toHaveBeenCalledTimes(2);
  const late = await one.reflect({ ...query, model: () => new Promise(() => {}), deadlineMs: 1 });
  expect(late.text).toBe('- 2025-01-01: Churn tripled.');
});
