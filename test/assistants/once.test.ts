import { createHindsight, localStore } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it, vi } from 'vitest';
import { setUp } from '../run/set-up.js';
import { down, machine } from '../stores/fallback/set-up.js';
import { scratchFile } from '../support/scratch.js';

it('does not act while the primary store is down', async () => {
  const { hindsight, primary } = machine();
  const action = vi.fn();
  primary.fault = down;
  await expect(hindsight.once({ key: 'a' }, action)).rejects.toMatchObject({ code: 'store_unavailable' });
  expect(action).not.toHaveBeenCalled();
});

it('does not act on a store that forgets, however often it is asked', async () => {
  const hindsight = createHindsight({ store: localStore({ path: scratchFile(), volatile: true }) });
  const action = vi.fn();
  for (const _ of [1, 2]) {
    await expect(hindsight.once({ key: 'a' }, action)).rejects.toMatchObject({ code: 'store_misconfigured' });
  }
  expect(action).not.toHaveBeenCalled();
  await hindsight.close();
});

it('returns the result when the store fails after the action', async () => {
  const [store, onEvent] = [memoryStore(), vi.fn()];
  const result = await createHindsight({ store, onEvent }).once({ key: 'a' }, async () => {
    store.fault = down;
    return 7;
  });
  expect(result).toEqual({ status: 'done', value: 7 });
  expect(onEvent).toHaveBeenCalledWith(expect.objectContaining({ type: 'degraded', part: 'once' }));
});

it.each([
  [{ key: ' ' }, /key must be/],
  [{ key: 'a', tenantID: 'b' }, /no option "tenantID"/],
  [{ key: 'a', leaseMs: 0 }, /leaseMs must be/],
])('names what is wrong with %j', async (options, message) => {
  await expect(createHindsight({ store: memoryStore() }).once(options, vi.fn())).rejects.toThrow(message);
});

it('does not repeat an action whose value is too large to keep', async () => {
  const { hindsight, events } = setUp();
  const pay = () => hindsight.once({ key: 'refund', leaseMs: 1 }, async () => 'x'.repeat(100_000));
  expect((await pay()).status).toBe('done');
  expect(await pay()).toEqual({ status: 'repeated', value: undefined });
  expect(events).toMatchObject([{ type: 'degraded', part: 'once' }]);
});
