import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { z } from 'genkit';
import { expect, it, onTestFinished, vi } from 'vitest';
import { ask } from '../../flows/ask.js';
import { anySignal } from '../../src/core/signals.js';
import { testApp } from './load-flows.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

it.each([undefined, 'credit'])('gives up on a model that ignores its signal, in the category %s', async (category) => {
  const app = await testApp();
  const { timeout } = AbortSignal;
  AbortSignal.timeout = (ms) => timeout(ms === 120_000 ? 500 : ms);
  onTestFinished(() => {
    AbortSignal.timeout = timeout;
  });
  app.offline.before = () => new Promise(() => setImmediate(collectGarbage));
  await expect(ask(app, { category, task: 'Decide', request: 'A loan', schema: z.object({}) })).rejects.toThrow(
    /timeout/,
  );
});

it('keeps a timeout that only a combined signal refers to', async () => {
  const signal = anySignal(anySignal(AbortSignal.timeout(300)), undefined);
  setImmediate(collectGarbage);
  await vi.waitUntil(() => signal.aborted, 10_000);
  expect(signal.reason.name).toBe('TimeoutError');
});
