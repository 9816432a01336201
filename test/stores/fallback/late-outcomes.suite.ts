import { createHindsight, createRouter, localStore, withFallback } from 'genkitx-hindsight';
import { expect, it, onTestFinished } from 'vitest';
import { forwarding } from '../../../src/core/ports/forwarding.js';
import { create } from '../../databases/current.js';
import { scratchFile } from '../../support/scratch.js';

const category = 'credit';

/** Another on the same `path` is a restart. */
function machine(database, path = scratchFile()) {
  const link = { down: false };
  const remote = database.open();
  const primary = forwarding(remote, (send) => (link.down ? Promise.reject(new Error('down')) : send(remote)));
  const store = withFallback(primary, localStore({ path, volatile: false }), { deadlineMs: 50_000 });
  onTestFinished(() => store.close());
  return { link, store, path };
}

const instanceOn = ({ store }) => createHindsight({ store });
const decide = (hindsight, runId, caseId?) =>
  hindsight.run({ category, request: `Loan ${runId}`, runId, caseId }, async () => ({
    decision: 'approve',
    confidence: 0.9,
  }));
const judge = (hindsight, id, correct = false) => hindsight.recordOutcome({ category, id, correct });
const verdicts = async (hindsight) => (await hindsight.calibration({ category })).verdicts;

it('counts the verdicts of an outage on delivery, once for each case', async () => {
  const database = create();
  const elsewhere = instanceOn(machine(database));
  for (const [runId, caseId] of ['aA', 'bB', 'cC', 'dC']) await decide(elsewhere, runId, caseId);
  await judge(elsewhere, 'a', true);
  const here = machine(database);
  const hindsight = instanceOn(here);
  here.link.down = true;
  for (const id of 'abcd') expect((await judge(hindsight, id)).stored).toBe('outbox');
  here.link.down = false;
  expect(await hindsight.flush()).toEqual({ pending: 0 });
  await hindsight.flush();
  expect((await elsewhere.calibration({ category })).bins.at(-1)).toMatchObject({ verdicts: 3, right: 0 });
});

it('counts them later where a router made the delivery', async () => {
  const database = create();
  await decide(instanceOn(machine(database)), 'a');
  const first = machine(database);
  first.link.down = true;
  await judge(instanceOn(first), 'a');
  const { store } = machine(database, first.path);
  createRouter({ tiers: [{ name: 'top', model: 'a/b', price: { input: 1, output: 1 } }], store });
  expect(await store.flush()).toEqual({ pending: 0, setAside: 0 });
  const restarted = instanceOn(machine(database, first.path));
  await expect.poll(() => verdicts(restarted), { timeout: 20_000 }).toBe(1);
});

it.each(['flush', 'restart'])('tries an outcome again that came before its run, at a %s', async (when) => {
  const database = create();
  const [one, two] = [machine(database), machine(database)];
  const [decider, judger] = [instanceOn(one), instanceOn(two)];
  one.link.down = two.link.down = true;
  await decide(decider, 'a');
  await judge(judger, 'a');
  one.link.down = two.link.down = false;
  expect(await judger.flush()).toEqual({ pending: 0, setAside: 1 });
  await decider.flush();
  if (when === 'flush') await judger.flush();
  else await verdicts(instanceOn(machine(database, two.path)));
  await expect.poll(() => verdicts(decider), { timeout: 20_000 }).toBe(1);
  expect(await judger.flush()).toEqual({ pending: 0 });
  expect(await decider.audit.verify()).toMatchObject({ ok: true });
});
