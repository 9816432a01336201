import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { createHindsight, withFallback } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it, onTestFinished } from 'vitest';
import { UNDER_WAY_MS, underWayTag } from '../../src/core/records/under-way.js';
import { times } from '../learning/set-up.js';
import { bundled } from '../support/bundled.js';
import { scratchFile } from '../support/scratch.js';

const CHILD = await bundled(new URL('./burst-child.ts', import.meta.url));
const categories = { fraud: { links: ['card'] } };
const card = { category: 'fraud', facts: { card: 'C1' } };
const payment = { ...card, request: 'Payment' };
const announced = async (store) => (await store.count({ tag: underWayTag('default') })).records;

it('counts a burst across processes before any run is stored, and forgets the runs that died', async () => {
  const path = scratchFile();
  const children = times(3, () =>
    spawn(process.execPath, [CHILD], {
      env: { ...process.env, HINDSIGHT_STORE: path },
      stdio: ['pipe', 'pipe', 'inherit'],
    }),
  );
  onTestFinished(() => children.forEach((child) => void child.kill('SIGKILL')));
  const outputs = children.map(({ stdout }) => createInterface({ input: stdout })[Symbol.asyncIterator]());
  const seen = [];
  for (let i = 0; i < 20; i++) {
    children[i % 3].stdin.write('pay\n');
    seen.push(Number((await outputs[i % 3].next()).value));
  }
  expect(seen).toEqual(times(20, (i) => i));
  await Promise.all(children.map((child) => child.kill('SIGKILL') && once(child, 'close')));

  let lead = 0;
  const hindsight = createHindsight({ store: path, categories, now: () => new Date(Date.now() + lead) });
  onTestFinished(() => hindsight.close());
  const total = async () => (await hindsight.assess(card)).links[0].total;
  expect(await total()).toBe(20);
  lead = UNDER_WAY_MS + 1000;
  expect(await total()).toBe(0);
  // The hourly sweep removes them for good.
  lead = 2 * 3_600_000;
  await hindsight.run(payment, async () => 'allow');
  lead = 0;
  expect(await total()).toBe(1);
});

it('leaves no announcement after a run that is stored, fails, is aborted or is read-only', async () => {
  const store = memoryStore();
  const { run } = createHindsight({ store, categories });
  expect((await run(payment, () => announced(store))).result).toBe(1);
  await expect(run(payment, () => Promise.reject(new Error('no')))).rejects.toThrow('no');
  const abort = new AbortController();
  store.fault = ({ method }) => void (method === 'cases' && abort.abort());
  await expect(run({ ...payment, signal: abort.signal }, async () => 'allow')).rejects.toThrow('aborted');
  expect((await run({ ...payment, readOnly: true }, () => announced(store))).result).toBe(0);
});

it('stops counting a run under way whose subject is erased', async () => {
  const { run, forget, assess } = createHindsight({ store: memoryStore(), categories });
  const { result } = await run({ ...payment, subjectId: 'ann' }, async () => {
    await forget({ subjectId: 'ann' });
    return assess(card);
  });
  expect(result.links[0].total).toBe(0);
});

it('goes on where the announcement is refused', async () => {
  const store = memoryStore();
  const { run } = createHindsight({ store, categories });
  await run(payment, async () => 'allow');
  store.fault = ({ writes }) => {
    if (writes?.[0].record?.type === 'under way') throw new Error('no room');
  };
  expect(await run(payment, async () => 'allow')).toMatchObject({ stored: 'primary', links: [{ total: 1 }] });
});

it("sends one write to a store that hangs, queues only the run, and still shows the subject's cases", async () => {
  const primary = memoryStore();
  const store = withFallback(primary, memoryStore(), { deadlineMs: 200 });
  const hindsight = createHindsight({ store, categories });
  onTestFinished(() => hindsight.close());
  const pay = (amount) =>
    hindsight.run({ ...payment, subjectId: 'ann', facts: { card: 'C1', amount } }, async () => 'ok');
  await pay(1);
  let writes = 0;
  primary.fault = ({ method }) => {
    writes += Number(method === 'apply');
    return new Promise(() => undefined);
  };
  expect((await pay(2)).stored).toBe('outbox');
  expect(writes).toBe(1);
  const { context, links } = await pay(3);
  expect(links).toBeUndefined();
  expect(context.match(/^\* /gm)).toHaveLength(2);
  expect((await hindsight.flush()).pending).toBe(2);
  primary.fault = undefined;
});
