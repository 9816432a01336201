import { createHindsight, HindsightError } from 'genkitx-hindsight';
import { describe, expect, it, vi } from 'vitest';
import { credit, errorWith, setUp } from './set-up.js';

const nested = (depth: number) => Array.from({ length: depth }).reduce<object>((inner) => ({ inner }), {});

describe('a wrong argument', () => {
  const ids = ['category', 'tenantId', 'userId', 'subjectId', 'caseId', 'runId'];
  it.each<[string, unknown]>([
    ['category', undefined],
    ...ids.flatMap((name) => ['', '  ', null, 7].map((value): [string, unknown] => [name, value])),
    ...[undefined, null, 42, { text: 'loan' }].map((value): [string, unknown] => ['request', value]),
    ['subjectId', ['ann', '']],
    ['facts', { income: Number.NaN }],
    ['facts', { address: new Map() }],
    ['limit', -1],
    ['limit', '4'],
    ['asOf', '03/04/2025'],
    ['asOf', '2025-02-30'],
    ['readOnly', 'false'],
    ['signal', new EventTarget()],
  ])('is named before the executor runs: %s as %j', async (name, value) => {
    const { hindsight, watchWrites } = setUp();
    const [executor, written] = [vi.fn(), watchWrites()];
    const error = await hindsight.run({ ...credit, [name]: value }, executor).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(HindsightError);
    expect(error).toMatchObject({ code: 'invalid_argument', message: expect.stringContaining(name) });
    expect([executor.mock.calls, written]).toEqual([[], []]);
  });

  it.each([
    ['a request of a megabyte', { request: 'x'.repeat(2 ** 20) }],
    ['metadata nested 100,000 deep', { metadata: { deep: nested(100_000) } }],
    [
      'metadata that unfolds to gigabytes',
      { metadata: { tree: Array.from({ length: 14 }).reduce((part) => Array(9).fill(part), 'leaf') } },
    ],
  ])('is refused at a limit before the executor runs: %s', async (_name, options) => {
    const executor = vi.fn();
    await expect(setUp().hindsight.run({ ...credit, ...options }, executor)).rejects.toMatchObject(
      errorWith('limit_exceeded'),
    );
    expect(executor).not.toHaveBeenCalled();
  });

  it('is a rejection too when the options, the executor or finalize are not what they should be', async () => {
    const { run } = setUp().hindsight;
    const executor = vi.fn();
    for (const call of [
      run(undefined as never, executor),
      run(credit, 'flow' as never),
      run(credit, executor, {} as never),
    ]) {
      await expect(call).rejects.toMatchObject(errorWith('invalid_argument'));
    }
    expect(executor).not.toHaveBeenCalled();
  });

  it.each([
    [{ catgories: {} }, 'catgories'],
    [{ categories: { credit: { excludeFact: ['age'] } } }, 'excludeFact'],
    [{ categories: { credit: { excludeFacts: 'age' } } }, 'excludeFacts'],
    [{ categories: { credit: { confidenceThreshold: 55 } } }, 'confidenceThreshold'],
    [{ store: {} }, 'store'],
  ])('in the settings never switches a safeguard off: %j', (options, name) => {
    expect(() => createHindsight(options as never)).toThrow(name);
  });
});

describe('an awkward value', () => {
  const cycle: Record<string, unknown> = { name: 'loop' };
  cycle.self = cycle;
  const awkward = { none: undefined, on: new Date(0), grid: [[1, [2]], []], cycle, big: 10n, call: () => 1 };
  const kept = {
    on: '1970-01-01T00:00:00.000Z',
    grid: [[1, [2]], []],
    cycle: { name: 'loop', self: '[Circular]' },
    big: '10',
  };
  const unreadable = {
    get secret(): string {
      throw new Error('no access');
    },
  };

  it('is stored from the metadata of the options and of finalize', async () => {
    const { hindsight, decide } = setUp();
    const run = await decide({ metadata: { first: awkward } }, { metadata: { second: awkward } });
    expect(run).toMatchObject({ stored: 'primary', degraded: [], reflection: { issues: [] } });
    expect((await hindsight.recall(credit))[0]?.metadata).toEqual({ first: kept, second: kept });
    expect(cycle.self).toBe(cycle);
  });

  it.each([
    ['unreadable', unreadable],
    ['too large', { text: 'x'.repeat(2 ** 20) }],
    ['too deep', { deep: nested(100_000) }],
  ])('in finalize’s metadata costs neither the result nor the memory: %s', async (_name, metadata) => {
    const { decide, recalledIds } = setUp();
    const run = await decide({}, { metadata });
    expect(run.result.metadata).toBe(metadata);
    expect(await recalledIds()).toEqual([run.runId]);
  });

  it.each([
    ['undefined', undefined],
    ['a cycle', awkward],
    ['a getter that throws', unreadable],
    ['a symbol', Symbol('result')],
    ['ten megabytes', 'x'.repeat(10 * 2 ** 20)],
  ])('comes back as the result: %s', async (_name, value) => {
    const run = await setUp().hindsight.run(credit, async () => value);
    expect([run.result === value, run.stored]).toEqual([true, 'primary']);
  });

  it.each(['__proto__', 'constructor', 'a/b', "'; DROP TABLE records; --", 'nul\0', '\ud800'])(
    'serves as any id: %j',
    async (id) => {
      const { decide, recalledIds } = setUp();
      const scope = { tenantId: id, userId: id, category: id };
      await decide({ ...scope, runId: id, caseId: id, facts: { [id]: id } });
      expect(await recalledIds({ ...scope, where: { facts: { [id]: id } } })).toEqual([id]);
    },
  );
});
