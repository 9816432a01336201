import { configureHindsight, createHindsight, finalizeHindsightInteraction } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { errorWith, setUp } from '../run/set-up.js';
import { topicEmbedder, topicVector } from './topics.js';

const notes = (...texts: string[]) => texts.map((text) => ({ category: 'credit', id: text, text }));
const cars = (count: number) => notes(...Array.from({ length: count }, (_, i) => `car ${i}`));
const never = () => new Promise<never>(() => {});
const pause = (ms: number) => new Promise<void>((resolve) => setTimeout(resolve, ms));

describe('an embedder', () => {
  it("embeds a run's request alone and once, and its memory is then found by meaning", async () => {
    const embedder = topicEmbedder();
    const { decide, recalledIds } = setUp({ embedder });
    const { runId, degraded } = await decide({ request: 'car loan' }, { response: 'Approved, with the dog.' });
    expect([embedder.calls, degraded]).toEqual([[['car loan']], []]);
    expect(await recalledIds({ request: 'automobile' })).toEqual([runId]);
    expect(await recalledIds({ request: 'puppy' })).toEqual([]);
  });

  it('embeds an interaction that is finalized by hand', async () => {
    const hindsight = configureHindsight({ store: memoryStore(), embedder: topicEmbedder() });
    const { runId } = await finalizeHindsightInteraction({ category: 'credit', request: 'car', response: 'Yes' });
    expect(await hindsight.recall({ category: 'credit', request: 'automobile' })).toMatchObject([{ id: runId }]);
  });

  it('is sent batches, each text once, and no blank text', async () => {
    const embedder = topicEmbedder();
    const { hindsight } = setUp({ embedder });
    await hindsight.retainMany([...cars(70), ...cars(70), { category: 'credit', text: ' ' }]);
    expect(embedder.calls.map((texts) => texts.length)).toEqual([1, 32, 32, 5]);
  });

  it('is called once for equal requests, and again after someone is forgotten', async () => {
    const embedder = topicEmbedder();
    const { hindsight, recalledIds } = setUp({ embedder });
    await Promise.all([recalledIds(), recalledIds()]);
    await recalledIds();
    expect(embedder.calls).toHaveLength(1);
    await hindsight.forget({ userId: 'u1' });
    await recalledIds();
    expect(embedder.calls).toHaveLength(2);
  });

  it('makes nothing relevant by a cosine at its baseline', async () => {
    const embed = async (texts: string[]) => texts.map((text) => topicVector(text, 5).fill(2, 4));
    for (const [baseline, found] of [
      [0, ['car', 'dog']],
      [0.8, ['car']],
    ] as const) {
      const { hindsight, recalledIds } = setUp({ embedder: { id: 'narrow', embed, baseline } });
      await hindsight.retainMany(notes('car', 'dog'));
      expect(await recalledIds({ request: 'automobile' })).toEqual(found);
    }
  });

  it.each<[string, () => unknown[]]>([
    [
      'throws',
      () => {
        throw new Error('refused');
      },
    ],
    ['gives no vector', () => []],
    ['gives NaN', () => [topicVector('car').fill(Number.NaN, 9)]],
    ['gives zeros', () => [new Float32Array(384)]],
    ['gives null', () => [null]],
    ['changes size', () => [topicVector('car', 100)]],
    ['gives too many dimensions', () => [topicVector('car', 4097)]],
  ])('that %s for the third of five notes loses none, and the other four keep their vectors', async (_how, third) => {
    const embed = async (texts: string[]) =>
      texts.flatMap((text) => (text === 'car gamma' ? third() : [topicVector(text)])) as Float32Array[];
    const { hindsight, recalledIds, events } = setUp({ embedder: { id: 'faulty', embed } });
    const words = ['alpha', 'beta', 'gamma', 'delta', 'omega'];
    await hindsight.retainMany(notes(...words.map((word) => `car ${word}`)));
    expect(events).toMatchObject([{ type: 'degraded', part: 'embedder', reason: expect.stringContaining('1 of 5') }]);
    for (const request of words) expect(await recalledIds({ request })).toEqual([`car ${request}`]);
    const byMeaning = await recalledIds({ request: 'automobile', limit: 5 });
    expect(byMeaning.sort()).toEqual(['car alpha', 'car beta', 'car delta', 'car omega']);
    expect(await hindsight.reembed()).toEqual({ embedded: 0, failed: 1 });
  });

  it.each([null, { id: '' }, { id: 'x' }, { ...topicEmbedder(), baseline: 1 }])('is refused as %j', (embedder) => {
    expect(() => createHindsight({ store: memoryStore(), embedder: embedder as never })).toThrow(/^embedder/);
  });

  it('must be there and working for reembed', async () => {
    await expect(setUp().hindsight.reembed()).rejects.toMatchObject(errorWith('invalid_argument'));
    const embedder = { id: 'down', embed: () => Promise.reject(new Error('no key')) };
    await expect(setUp({ embedder }).hindsight.reembed()).rejects.toMatchObject(errorWith('embedder_failed'));
  });
});

describe('on a simulated clock, with a deadline of 1,000 ms', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  async function timed<T>(work: Promise<T>) {
    const start = Date.now();
    const ended = work.then((value) => ({ value, ms: Date.now() - start }));
    let isOver = false;
    void Promise.allSettled([ended]).then(() => {
      isOver = true;
    });
    // A long batch lets the real event loop turn between its parts, and sets its next timer only then.
    while (!isOver) await vi.advanceTimersToNextTimerAsync();
    await vi.runAllTimersAsync();
    return ended;
  }

  it('a silent embedder costs one run one deadline, later runs none, and is used again once it is back', async () => {
    const embedder = topicEmbedder();
    embedder.fault = never;
    const { hindsight, decide } = setUp({ embedder, deadlineMs: 1000 });
    const first = await timed(decide());
    expect(first).toMatchObject({ ms: 1000, value: { stored: 'primary', degraded: [{ part: 'embedder' }] } });
    expect(await timed(decide())).toMatchObject({ ms: 0, value: { memories: [{ id: first.value.runId }] } });
    embedder.fault = undefined;
    await vi.advanceTimersByTimeAsync(10_000);
    await timed(decide());
    expect((await timed(decide())).value.degraded).toEqual([]);
    expect((await timed(hindsight.reembed())).value).toEqual({ embedded: 3, failed: 0 });
  });

  it('a silent embedder costs a whole import one deadline', async () => {
    const { hindsight } = setUp({ embedder: { id: 'silent', embed: never }, deadlineMs: 1000 });
    expect((await timed(hindsight.retainMany(cars(450)))).ms).toBe(1000);
    expect(await hindsight.stats()).toMatchObject({ memories: 450 });
  });

  it('a slow load and slow batches are no outage', async () => {
    const embedder = Object.assign(topicEmbedder(), { load: () => pause(20_000) });
    embedder.fault = (texts) => pause(texts.length * 200);
    const { hindsight, events } = setUp({ embedder, deadlineMs: 1000 });
    await timed(hindsight.retainMany(cars(100)));
    expect(events).toEqual([]);
    expect((await timed(hindsight.reembed())).value).toEqual({ embedded: 0, failed: 0 });
  });

  it('a run waits one deadline for a model to load, and keeps a vector that comes while it executes', async () => {
    const embedder = Object.assign(topicEmbedder(), { load: () => pause(3000) });
    const { hindsight, recalledIds } = setUp({ embedder, deadlineMs: 1000 });
    const { ms, value } = await timed(hindsight.run({ category: 'credit', request: 'car' }, () => pause(5000)));
    expect(ms).toBe(6000);
    expect(await recalledIds({ request: 'automobile' })).toEqual([value.runId]);
  });

  it.each(['run', 'recall'])('a silent store and a silent embedder overlap in a %s', async (call) => {
    const store = Object.assign(memoryStore(), { remote: true });
    const { hindsight, decide, recalledIds } = setUp({
      store,
      embedder: { id: 'silent', embed: never },
      deadlineMs: 1000,
    });
    // An instance's first call reads the store's keyring before anything else.
    await timed(hindsight.stats());
    store.fault = never;
    expect((await timed(Promise.allSettled([call === 'run' ? decide() : recalledIds()]))).ms).toBe(1250);
  });
});
