import { createHindsight } from 'genkitx-hindsight';
import { expect, it, onTestFinished, vi } from 'vitest';
import { open } from '../databases/current.js';

function setUp() {
  const clock = { now: Date.UTC(2026, 0, 1) };
  const options = { store: open(), now: () => new Date(clock.now), deadlineMs: 50_000 };
  const [one, other] = [createHindsight(options), createHindsight(options)];
  onTestFinished(() => one.close());
  return { clock, one, other };
}

it('runs the action once among calls that race, and once in each tenant', async () => {
  const { one, other } = setUp();
  const action = vi.fn(async () => ({ receipt: 7 }));
  const results = await Promise.all([one, other, one, other].map((each) => each.once({ key: 'a' }, action)));
  expect(results.filter(({ status }) => status === 'done')).toHaveLength(1);
  expect(await other.once({ key: 'a' }, action)).toEqual({ status: 'repeated', value: { receipt: 7 } });
  expect(action).toHaveBeenCalledTimes(1);
  expect(await one.once({ tenantId: 'b', key: 'a' }, action)).toMatchObject({ status: 'done' });
});

it('retries a failure only after its lease, with the first input and the same idempotency key', async () => {
  const { clock, one, other } = setUp();
  const action = vi.fn().mockRejectedValueOnce(new Error('timed out')).mockResolvedValue(undefined);
  await expect(one.once({ key: 'a', input: 20, leaseMs: 500 }, action)).rejects.toThrow('timed out');
  clock.now += 499;
  expect(await other.once({ key: 'a', input: 30 }, action)).toEqual({ status: 'pending' });
  clock.now += 1;
  await Promise.all([one, other].map((each) => each.once({ key: 'a', input: 30 }, action)));
  const { idempotencyKey } = action.mock.calls[0][0];
  expect(action.mock.calls.flat()).toEqual([1, 2].map((attempt) => ({ input: 20, idempotencyKey, attempt })));
  clock.now += 1e9;
  expect(await one.once({ key: 'a' }, action)).toEqual({ status: 'repeated' });
});
