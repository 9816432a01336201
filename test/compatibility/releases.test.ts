import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { createHindsight, createRouter } from 'genkitx-hindsight';
import { dashboard } from 'genkitx-hindsight/dashboard';
import { memoryStore } from 'genkitx-hindsight/testing';
import { describe, expect, it } from 'vitest';
import { cli } from '../cli/set-up.js';
import { listening } from '../dashboard/set-up.js';
import { setUp } from '../run/set-up.js';
import { commandsOf } from './commands.js';
import { breaks, surfaceOf } from './surface.js';

const folder = new URL('releases/', import.meta.url);
const current = [
  ...(await commandsOf(async (...args) => (await cli(...args)).out)),
  ...surfaceOf(resolve(import.meta.dirname, '../..')),
];

/** These types now depend on the flow's instance, so no text describes them. test/docs/types.spec.ts compiles their old uses. */
const INFERRED = /^takes \/genkit\/defineHindsightFlow(?:\(1\)\.facts(?:\(\))?\.\*|\(2\) = )/;

describe.each(readdirSync(folder))('a program that was written against %s', (file) => {
  const released = readFileSync(new URL(file, folder), 'utf8').trim().split('\n');

  it('still has every export, option, result field, event, command and flag', () => {
    expect(breaks(released, current).filter((line) => !INFERRED.test(line))).toEqual([]);
  });

  it.each([
    ['HindsightOptions', (given) => createHindsight({ ...given, store: memoryStore() })],
    ['CategoryOptions', (given) => createHindsight({ store: memoryStore(), categories: { credit: given } })],
    [
      'RouterOptions',
      (given) =>
        createRouter({ ...given, tiers: [{ name: 'top', model: 'test/top', price: { input: 1, output: 1 } }] }),
    ],
  ])('has none of its %s refused as unknown', (type, call) => {
    const names = released.flatMap((line) => new RegExp(`^takes /${type}\\.(\\w+)$`).exec(line)?.[1] ?? []);
    expect(names.length).toBeGreaterThan(5);
    expect(() => call(Object.fromEntries(names.map((name) => [name, undefined])))).not.toThrow();
  });
});

it('notices a lost field, a narrowed option and a new demand, and lets additions pass', () => {
  const released = ['gives /a().id', 'takes /a(0).at = string', 'takes /a(0).at = Date'];
  expect(breaks(released, [...released, 'gives /a().more', 'takes /b(0).id', 'needs /b(0).id'])).toEqual([]);
  expect(breaks(released, [released[1], 'needs /a(0).id'])).toEqual([released[0], released[2], 'needs /a(0).id']);
});

it("still serves the dashboard's routes of 0.1.0", async () => {
  const { hindsight, decide } = setUp();
  await decide({ runId: 'r' });
  const url = await listening(dashboard({ hindsight }));
  for (const route of [
    '',
    'memories',
    'decision?id=r',
    'review',
    'lessons',
    'incidents',
    'routing',
    'style.css',
    'icon.svg',
  ]) {
    expect((await fetch(url + route)).status, route).toBe(200);
  }
  const body = new URLSearchParams({ correct: 'false', by: 'risk desk' });
  await fetch(`${url}verdict?id=r&of=credit`, { method: 'POST', body, headers: { origin: new URL(url).origin } });
  expect((await hindsight.audit.explain({ runId: 'r' })).outcome).toMatchObject({ correct: false });
});

it('still runs on a store that forwards the methods of 0.1.0 by hand', async () => {
  const inner = memoryStore();
  const methods = ['apply', 'get', 'list', 'scan', 'count', 'candidates', 'tally', 'erase', 'close'];
  const { hindsight, decide } = setUp({
    store: Object.fromEntries(methods.map((name) => [name, (given) => inner[name](given)])),
  });
  await hindsight.retain({ category: 'credit', text: 'Ask for a survey', pinned: true });
  await decide({ runId: 'first' });
  expect(await decide()).toMatchObject({
    memories: [{ id: 'first' }],
    context: expect.stringContaining('survey'),
    degraded: [],
  });
});
