import { describe, expect, it } from 'vitest';
import { HindsightError } from '../../src/core/errors.js';
import { forwarding } from '../../src/core/ports/forwarding.js';
import { category, desk, RUNS } from './ways.js';

const LENDER = { adverseOutcomes: ['defaulted'] };
const CASE = { request: 'Car loan', facts: { debt: 3, broker: 'b1' }, runId: 'new' };
const APPROVE = { decision: 'approve' };

/** A desk with so many outcomes, whose store fails the methods in `failing`. */
async function lender(settings = {}, outcomes = 0, hasFacts = true) {
  const failing = new Set();
  const wrap = (store) =>
    forwarding(store, async (send, { method }) => {
      // A refusal opens no circuit, so a remote store still takes the run's record.
      if (failing.has(method)) throw new HindsightError('limit_exceeded', 'Too much to read.');
      return send(store);
    });
  const at = await desk({ ...LENDER, ...settings }, { wrap });
  const past = Array.from({ length: outcomes }, (_, i) => ({
    category,
    text: `Car loan ${i}`,
    ...(hasFacts && { facts: { debt: i % 10, broker: `b${i % 3}` } }),
    decision: 'approve',
    outcome: { label: i % 10 > 6 || i % 13 === 0 ? 'defaulted' : 'repaid' },
  }));
  if (outcomes > 0) await at.hindsight.retainMany(past);
  const run = (given = CASE) =>
    at.hindsight.run({ category, ...given }, async (_, { evidenceMissing }) => ({ ...APPROVE, evidenceMissing }));
  const reflection = async () => (await at.hindsight.audit.explain({ runId: 'new' })).reflection;
  return { ...at, failing, run, reflection };
}

const flagged = (cause) => ({
  issues: [{ code: 'evidence_missing', message: expect.stringMatching(cause) }],
  improvements: [],
  needsReview: true,
});

describe.each(Object.entries(RUNS))('a decision by %s', (_, decide) => {
  it('goes to review where the store cannot be searched for its estimate', async () => {
    const at = await lender();
    at.failing.add('candidates');
    // The first of the three steps throws, and its caller goes on.
    await decide(at, CASE, APPROVE).catch(async (error) => {
      expect(decide).toBe(RUNS['the three steps']);
      const { finalizeHindsightInteraction } = await import('genkitx-hindsight');
      await finalizeHindsightInteraction({ category, ...CASE, response: error.name, ...APPROVE });
    });
    expect(await at.reflection()).toMatchObject(flagged(/no risk estimate/));
  });

  it('goes to review where its links cannot be read', async () => {
    const at = await lender({ links: ['broker'], risk: false });
    at.failing.add('cases');
    await decide(at, CASE, APPROVE);
    expect(await at.reflection()).toMatchObject(flagged(/links/));
  });
});

it('tells the executor and its model beforehand, and a replay the same', async () => {
  const at = await lender({}, 60);
  at.failing.add('cases');
  const { result, context, risk, reflection } = await at.run();
  expect(risk).toBeUndefined();
  expect(reflection).toMatchObject(flagged(/no risk estimate/));
  expect(result.evidenceMissing).toBe(reflection.issues[0].message);
  expect(context).toContain('Risk estimate: missing');
  const replayed = await at.hindsight.audit.replay({ runId: 'new' }, async (_, run) => run.evidenceMissing);
  expect(replayed.result).toBe(result.evidenceMissing);
});

it('flags a case with no facts where past cases had them, and none that has its estimate', async () => {
  const at = await lender({}, 60);
  await at.hindsight.assess({ category, facts: CASE.facts });
  expect(await at.run()).toMatchObject({ risk: { cases: 60 }, reflection: { needsReview: false } });
  expect((await at.run({ request: 'Car loan' })).reflection).toMatchObject(flagged(/has no facts/));
});

it('teaches the model no lesson', async () => {
  const at = await lender();
  at.failing.add('candidates');
  for (let i = 0; i < 6; i++) await at.run({ ...CASE, runId: `run-${i}` });
  at.failing.clear();
  expect(await at.hindsight.stats({ category })).toMatchObject({ reflections: 6 });
  expect(await at.hindsight.lessons.list({ category })).toEqual([]);
});

it.each([
  ['a category with too few outcomes', {}, 20, true, CASE, []],
  ['a category with no facts', {}, 60, false, { request: 'Car loan' }, []],
  ['risk: false', { risk: false }, 0, true, CASE, ['candidates']],
  ['a case that names no link', { links: ['card'] }, 0, true, CASE, []],
  ['a shadow', { shadow: true, links: ['broker'] }, 0, true, CASE, ['candidates', 'cases']],
  ['a holdout', { holdout: 0.999, links: ['broker'] }, 0, true, CASE, ['candidates', 'cases']],
])('finds no fault in %s', async (_, settings, outcomes, hasFacts, given, failing) => {
  const at = await lender(settings, outcomes, hasFacts);
  for (const method of failing) at.failing.add(method);
  const { result, reflection } = await at.run(given);
  expect([result.evidenceMissing, reflection.issues]).toEqual([undefined, []]);
});
