import { GenkitError, generateMiddleware, z } from 'genkit';
import { routed } from 'genkitx-hindsight/genkit';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { errorWith } from '../run/set-up.js';
import { FAST, HARD, never, pathOf, routedSetUp, TOP, Verdict } from './routed-set-up.js';

const output = { schema: Verdict };
const sure = { output: { decision: 'decline', confidence: 0.9 } };
const unsure = { output: { decision: 'approve', confidence: 0.2 } };
const down = new Error('connection reset');
const limited = (retryAfterMs) =>
  new GenkitError({ status: 'RESOURCE_EXHAUSTED', message: 'slow down', responseMetadata: { retryAfterMs } });
const diesStreaming = async (_request, { sendChunk }) => {
  sendChunk({ content: [{ text: 'Appro' }] });
  throw down;
};

describe('escalation', () => {
  it('asks only the tier that the rules name, and says which', async () => {
    const { ask, fast, top } = routedSetUp();
    expect((await ask()).custom.routing).toMatchObject({ tier: 'fast', complexity: 'SIMPLE', reason: 'rules' });
    expect((await ask({ prompt: HARD })).text).toBe('strong');
    expect([fast.requests.length, top.requests.length]).toEqual([1, 1]);
  });

  it.each([
    ['error', down],
    ['timeout', never],
    ['schema', { output: { decision: 7 } }],
    ['schema', 'not JSON'],
    ['low_confidence', unsure],
  ])('goes up on %s, and streams nothing of the draft', async (reason, turn) => {
    const { ask, lastCall } = routedSetUp({ fast: [turn], top: [sure], ...(turn === never && { timeoutMs: 20 }) });
    const seen = [];
    expect((await ask({ output, onChunk: ({ text }) => seen.push(text) })).output).toEqual(sure.output);
    expect(seen.join('')).toBe(JSON.stringify(sure.output));
    expect(pathOf(await lastCall())).toEqual([`fast ${reason}`, 'top']);
  });

  it.each([false, true])('gives up on a top tier that hangs (streaming: %s)', async (streams) => {
    let asked = false;
    const hangs = (_request, { sendChunk }) => {
      asked = true;
      if (streams) sendChunk({ content: [{ text: 'Appro' }] });
      return new Promise(() => undefined);
    };
    const { ask } = routedSetUp({ top: hangs, fast: [sure] });
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    const asking = Promise.allSettled([ask({ prompt: HARD, output, onChunk: () => undefined })]);
    await vi.waitUntil(() => asked, { timeout: 20_000 });
    await vi.advanceTimersByTimeAsync(5 * 60_000);
    expect(await asking).toMatchObject([
      streams ? { reason: errorWith('model_unavailable') } : { value: { output: sure.output } },
    ]);
  });

  it('goes up on JSON that was cut short, though Genkit could complete it', async () => {
    const message = { role: 'model', content: [{ text: '{"confidence": 1, "decision": "appro' }] };
    const { ask } = routedSetUp({ fast: async () => ({ message, finishReason: 'length' }), top: [sure] });
    expect(pathOf((await ask({ output })).custom.routing)).toEqual(['fast schema', 'top']);
  });

  it("takes the top tier's answer however unsure", async () => {
    const { ask, fast } = routedSetUp({ top: [unsure] });
    expect(pathOf((await ask({ prompt: HARD, output })).custom.routing)).toEqual(['top']);
    expect(fast.requests).toEqual([]);
  });

  it('keeps an unsure answer when the tier above fails, and names the tier that gave it', async () => {
    const response = await routedSetUp({ fast: [unsure], top: [down] }).ask({ output });
    expect(response.output).toEqual(unsure.output);
    expect(response.custom.routing.tier).toBe('fast');
  });

  it("throws the provider's error when every tier fails, and logs the call", async () => {
    const { ask, lastCall } = routedSetUp({ fast: [down], top: [down] });
    await expect(ask()).rejects.toThrow('connection reset');
    expect(await lastCall()).toMatchObject({ success: false, attempts: [{ success: false }, { success: false }] });
  });

  it('reports a misspelt model, though the next tier answers', async () => {
    const { ask, events } = routedSetUp({ tiers: [{ ...FAST, model: 'a/fats' }, TOP] });
    expect((await ask()).text).toBe('strong');
    expect(events).toMatchObject([{ part: 'tier:fast', reason: expect.stringContaining('a/fats') }]);
  });

  it('runs a tool once, though the turn after it is taken again', async () => {
    const { ai, ask, top } = routedSetUp({ fast: [{ tools: [{ name: 'pay', input: {} }] }, down] });
    let paid = 0;
    const pay = ai.defineTool({ name: 'pay', description: 'Pays', inputSchema: z.object({}) }, async () => ++paid);
    expect((await ask({ tools: [pay] })).text).toBe('strong');
    expect(paid).toBe(1);
    expect(top.requests[0].messages.at(-1).content[0].toolResponse.output).toBe(1);
  });

  it('routes again when a middleware further out repeats the call', async () => {
    const twice = generateMiddleware({ name: 'twice' }, () => ({
      generate: (envelope, context, next) => next(envelope, context).then(() => next(envelope, context)),
    }));
    const { ask, router } = routedSetUp();
    await ask({ use: [twice(), routed({ category: 'chat' })] });
    expect((await router.report()).calls).toBe(2);
  });

  it('skips a tier whose window the system prompt or its own output limit would overflow', async () => {
    const { ask } = routedSetUp({ tiers: [{ ...FAST, contextWindow: 500, config: { max_tokens: 300 } }, TOP] });
    expect((await ask()).text).toBe('cheap');
    const { custom } = await ask({ system: 'Be kind. '.repeat(120) });
    expect(custom.routing).toMatchObject({ tier: 'top', reason: 'context_window' });
  });
});

describe('streaming', () => {
  it('shows "Decline" alone after a draft that died at "Appro"', async () => {
    const seen = [];
    await routedSetUp({ fast: diesStreaming, top: ['Decline'] }).ask({ onChunk: (c) => seen.push(c.accumulatedText) });
    expect(seen).toEqual(['Decline']);
  });

  it('streams an accepted draft once', async () => {
    const seen = [];
    await routedSetUp({ fast: ['one two'] }).ask({ onChunk: ({ text }) => seen.push(text) });
    expect(seen).toEqual(['one ', 'two']);
  });

  it('streams the top tier as it comes, and glues nothing on when it dies', async () => {
    const seen = [];
    const top = (request, call) => diesStreaming(request, call).finally(() => seen.push('(ended)'));
    const { ask, fast, lastCall } = routedSetUp({ top });
    await expect(ask({ prompt: HARD, onChunk: ({ text }) => seen.push(text) })).rejects.toThrow('connection reset');
    expect(seen).toEqual(['Appro', '(ended)']);
    expect(fast.requests).toEqual([]);
    expect((await lastCall()).attempts[0].tokens.output).toBeGreaterThan(0);
  });
});

describe('outages', () => {
  it('leaves a model alone for as long as Retry-After says', async () => {
    const { ask, clock, fast } = routedSetUp({ fast: [limited(60_000), 'cheap'] });
    expect(pathOf((await ask()).custom.routing)).toEqual(['fast rate_limit', 'top']);
    clock.ms += 59_000;
    expect((await ask()).custom.routing.reason).toBe('provider_down');
    expect(fast.requests).toHaveLength(1);
    clock.ms += 2000;
    expect((await ask()).text).toBe('cheap');
  });

  it('waits out a short Retry-After when no other tier may answer', async () => {
    const { ask } = routedSetUp({ top: [limited(20), 'strong'] });
    expect(pathOf((await ask({ category: 'credit' })).custom.routing)).toEqual(['top rate_limit', 'top']);
  });

  it('tries only once more, even if Retry-After is zero', async () => {
    const { ask, top } = routedSetUp({ top: [limited(0), limited(0), 'strong'] });
    await expect(ask({ category: 'credit' })).rejects.toThrow('slow down');
    expect(top.requests).toHaveLength(2);
  });

  it('does not call, or wait for, a model that asked for an hour', async () => {
    const { ask, top } = routedSetUp({ top: [limited(3_600_000)] });
    await expect(ask({ category: 'credit' })).rejects.toThrow('slow down');
    await expect(ask({ category: 'credit' })).rejects.toMatchObject(errorWith('model_unavailable'));
    expect(top.requests).toHaveLength(1);
  });

  it('skips a model that keeps failing, and comes back to it', async () => {
    const { ask, clock, fast } = routedSetUp({ fast: [down, down, down, 'cheap'] });
    for (let i = 0; i < 6; i++) expect((await ask()).text).toBe('strong');
    expect(fast.requests).toHaveLength(3);
    clock.ms += 31_000;
    expect([(await ask()).text, (await ask()).text]).toEqual(['cheap', 'cheap']);
  });

  it('goes down when the top tier fails, but never with a sensitive call', async () => {
    const { ask, fast } = routedSetUp({ top: [down] });
    for (let i = 0; i < 5; i++) await expect(ask({ category: 'Credit' })).rejects.toThrow('connection reset');
    expect(fast.requests).toEqual([]);
    expect((await ask({ prompt: HARD })).text).toBe('cheap');
  });

  it('stops at an abort, even if the model does not, and holds it against no tier', async () => {
    const stop = new AbortController();
    let told;
    const fast = (_request, { abortSignal }) => {
      stop.abort(new Error('the user left'));
      told = abortSignal.aborted;
      return never();
    };
    const { ask, top, lastCall } = routedSetUp({ fast });
    await expect(ask({ abortSignal: stop.signal })).rejects.toThrow('the user left');
    expect([told, top.requests]).toEqual([true, []]);
    expect(pathOf(await lastCall())).toEqual(['fast']);
  });
});
