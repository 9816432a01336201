import { localStore, withFallback } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { describe, expect, it, vi } from 'vitest';
import { scratchFile } from '../support/scratch.js';
import { codesOf, credit, errorWith, failing, setUp } from './set-up.js';

function breaks(...methods: string[]) {
  return ({ method }: { method: string }) => {
    if (methods.length === 0 || methods.includes(method)) throw new Error('disk on fire');
  };
}

const audited = { categories: { credit: { requireAudit: true } } };

describe('when recall fails', () => {
  it('the run goes on with the notes that are left, is stored, and says so', async () => {
    const { store, decide, events } = setUp();
    await decide({}, { confidenceScore: 0.1 });
    store.fault = breaks('candidates');
    const run = await decide();
    expect(run).toMatchObject({
      memories: [],
      stored: 'primary',
      degraded: [{ part: 'recall', reason: 'disk on fire' }],
    });
    expect(run.context).toContain('low confidence');
    expect(events).toMatchObject([{ type: 'degraded', part: 'recall', runId: run.runId }]);
  });
});

describe('when the executor fails', () => {
  it.each([new TypeError('bad prompt'), 'a string', undefined])('what it threw is rethrown: %s', async (thrown) => {
    await expect(setUp().hindsight.run(credit, () => Promise.reject(thrown))).rejects.toBe(thrown);
  });

  it('the failure is recorded, and is no precedent', async () => {
    const { hindsight, decide, watchWrites } = setUp();
    const written = watchWrites();
    await expect(hindsight.run({ ...credit, runId: 'failed' }, failing)).rejects.toThrow();
    expect(written.join()).toContain('the model is down');
    expect(await decide()).toMatchObject({ memories: [], context: '' });
  });

  it('its error is not hidden by a store that fails too', async () => {
    const { hindsight, store } = setUp(audited);
    store.fault = breaks();
    await expect(hindsight.run(credit, failing)).rejects.toThrow('the model is down');
  });
});

describe('when finalize fails', () => {
  it.each<[string, () => unknown]>([
    ['it rejects', failing],
    ['it throws', () => JSON.parse('not JSON')],
    [
      'its error has an object for a message',
      () => Promise.reject(Object.assign(new Error(), { message: { status: 500 } })),
    ],
    ['it returns nothing', () => undefined],
    ['its response is no string', () => ({ response: 7 })],
  ])('the result comes back with an issue, and is stored as JSON: %s', async (_name, finalize) => {
    const { hindsight } = setUp();
    const run = await hindsight.run(credit, async () => ({ approved: true }), finalize as never);
    expect(run).toMatchObject({ result: { approved: true }, stored: 'primary', reflection: { needsReview: true } });
    expect(await hindsight.recall(credit)).toMatchObject([{ response: '{"approved":true}' }]);
  });

  it.each([85, -0.1, Number.NaN, '0.9'])('a confidence of %s is an issue, and is not stored', async (score) => {
    const { hindsight, decide } = setUp();
    const run = await decide({}, { confidenceScore: score as number, decision: 'approve' });
    expect([run.result.confidenceScore, codesOf(run)]).toEqual([score, ['invalid_confidence']]);
    const [memory] = await hindsight.recall(credit);
    expect([memory?.decision, memory?.confidenceScore]).toEqual(['approve', undefined]);
  });
});

describe('when the primary store fails', () => {
  it('the write goes to the outbox, counts for audit, and is readable at once', async () => {
    const primary = memoryStore();
    primary.fault = breaks();
    const store = withFallback(primary, localStore({ path: scratchFile(), volatile: false }));
    const { decide, recalledIds } = setUp({ store, ...audited });
    const run = await decide();
    expect(run.stored).toBe('outbox');
    expect(await recalledIds()).toEqual([run.runId]);
  });
});

describe('when every store fails', () => {
  it('the caller gets the result, the reasons and an event', async () => {
    const { store, decide, events } = setUp();
    store.fault = breaks();
    const run = await decide();
    expect(run).toMatchObject({ result: { response: 'Approved.' }, stored: 'none' });
    expect(run.degraded.map(({ part }) => part)).toEqual(['recall', 'write']);
    expect(events).toContainEqual({ type: 'write_failed', runId: run.runId, reason: 'disk on fire' });
  });

  it('a category that requires audit gets an error that carries the result', async () => {
    const { store, decide } = setUp(audited);
    store.fault = breaks('apply');
    await expect(decide()).rejects.toMatchObject({ ...errorWith('audit_failed'), result: { response: 'Approved.' } });
  });
});

describe('when the disk is one that vanishes', () => {
  it('the write is volatile, an event says so, and audit refuses it', async () => {
    const { decide, events } = setUp({ store: localStore({ path: scratchFile(), volatile: true }), ...audited });
    const { stored, runId } = await decide({ category: 'chat' });
    expect(stored).toBe('volatile');
    expect(events).toContainEqual({ type: 'volatile_write', runId });
    await expect(decide()).rejects.toMatchObject({ ...errorWith('audit_failed'), result: { response: 'Approved.' } });
  });
});

describe('when the listener of events fails', () => {
  it('the caller keeps the result, and Node warns', async () => {
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => undefined);
    const { store, decide } = setUp({ onEvent: () => JSON.parse('not JSON') });
    store.fault = breaks('candidates');
    expect((await decide()).stored).toBe('primary');
    expect(warn).toHaveBeenCalledWith(expect.stringContaining('onEvent'), 'HindsightWarning');
    warn.mockRestore();
  });
});
