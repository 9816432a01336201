import { backtest, createHindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { describe, expect, it } from 'vitest';
import { ASSESSMENTS, category, desk, FAILURES, LOOK_UPS, NOTES, RUNS } from './ways.js';

const each = Object.entries;
const isServed = ([name]) => /^(HTTP|MCP)/.test(name);
const APPROVE = { decision: 'approve' };
const CASE = { request: 'Car loan for a nurse' };
const PAST = { category, text: 'Car loan for a nurse from Tromsø', facts: { broker: 'brightside' } };

const HIDING = { adverseOutcomes: ['defaulted'], excludeFacts: ['postcode'], monitorFacts: { shoe: [40] } };
const HIDDEN = { postcode: 'ZX9', sex: 'female', shoe: 41.875 };
const HIDDEN_VALUES = /ZX9|female|41\.875/;
const saying = (kept) => JSON.stringify({ applicant: { ...HIDDEN, job: kept } });

describe('excluded, protected and monitored facts', () => {
  it.each(each(RUNS))('are not stored or exported by %s', async (_, run) => {
    const at = await desk(HIDING);
    const given = {
      request: `Car loan ${saying('nurse')}`,
      subjectId: 'ann',
      facts: { ...HIDDEN, job: 'welder' },
      history: [{ role: 'user', text: saying('baker') }],
      metadata: { form: { ...HIDDEN, job: 'diver' } },
    };
    await run(at, given, { ...APPROVE, ...HIDDEN, job: 'pilot' });
    const exported = [];
    for await (const record of at.hindsight.audit.export({ subjectId: 'ann' })) exported.push(record);
    for (const text of [await at.stored(), JSON.stringify(exported)]) {
      for (const kept of ['nurse', 'welder', 'baker', 'diver', 'pilot']) expect(text).toContain(kept);
      expect(text).not.toMatch(HIDDEN_VALUES);
    }
  });

  it("are not in the prompt that the middleware's model gets", async () => {
    const shown = await RUNS['the middleware'](await desk(HIDING), { request: saying('nurse') }, APPROVE);
    expect(shown).toContain('nurse');
    expect(shown).not.toMatch(HIDDEN_VALUES);
  });

  it.each(each(NOTES))('are not stored by %s', async (_, note) => {
    const at = await desk(HIDING);
    await note(at, saying('nurse'));
    expect(await at.stored()).toContain('nurse');
    expect(await at.stored()).not.toMatch(HIDDEN_VALUES);
  });

  it("are out of a turn, an error and a reason, and the check of the answer still sees the reason's", async () => {
    const { hindsight, stored } = await desk(HIDING);
    const answer = { decision: 'decline', reasons: ['postcode: ZX9 is poor'] };
    const { result, reflection, runId } = await hindsight.run({ category, ...CASE }, async (_, { recordTurn }) => {
      recordTurn({ role: 'tool', text: saying('baker') });
      return answer;
    });
    expect([result, reflection.issues]).toMatchObject([answer, [{ code: 'excluded_attribute' }]]);
    expect((await hindsight.audit.replay({ runId }, async () => answer)).differences).toEqual([]);
    await expect(
      hindsight.run({ category, ...CASE }, () => Promise.reject(new Error(saying('diver')))),
    ).rejects.toThrow();
    expect(await stored()).toMatch(/baker/);
    expect(await stored()).toMatch(/diver/);
    expect(await stored()).not.toMatch(HIDDEN_VALUES);
  });

  it('are kept from an agent where they were stored before the setting', async () => {
    const at = await desk(HIDING);
    const earlier = createHindsight({ store: at.store, deadlineMs: 30_000 });
    for (const runId of ['first', 'second']) {
      const given = { request: `${CASE.request} ${saying('nurse')}`, facts: HIDDEN, metadata: HIDDEN, runId };
      await earlier.run({ category, ...given }, async () => ({ ...APPROVE, ...HIDDEN }));
    }
    const seen = [await at.mcp('explain', { runId: 'second' })];
    for (const [, lookUp] of each(LOOK_UPS)) seen.push(await lookUp(at, CASE));
    for (const one of seen) expect(JSON.stringify(one)).toMatch(/approve/);
    expect(JSON.stringify(seen)).not.toMatch(HIDDEN_VALUES);
  });
});

describe.each([
  ['no setting', {}, true, true],
  ['freeText: false', { freeText: false }, false, true],
  ['shadow', { shadow: true }, false, false],
  ['the holdout', { holdout: 1 }, false, false],
])('under %s', (_, settings, showsText, showsFacts) => {
  const asking = [...each(RUNS), ...each(LOOK_UPS)].filter(
    ([name]) => !(settings.holdout && name === 'the three steps'),
  );

  it.each(asking)('a model gets the same through %s', async (_, ask) => {
    const at = await desk(settings);
    await at.hindsight.retain({ ...PAST, outcome: { label: 'late', reason: 'Moved from Tromsø' } });
    const seen = JSON.stringify(await ask(at, CASE, APPROVE));
    expect([seen.includes('Tromsø'), seen.includes('brightside')]).toEqual([showsText, showsFacts]);
  });

  it.each(each(ASSESSMENTS))('and through %s', async (_, assess) => {
    const at = await desk({ ...settings, links: ['broker'] });
    await at.hindsight.retain(PAST);
    expect('links' in (await assess(at, PAST.facts))).toBe(showsFacts);
  });

  it('and through MCP explain, while an auditor gets it all', async () => {
    const at = await desk(settings);
    await at.hindsight.retain(PAST);
    await RUNS.HTTP(at, { ...CASE, runId: 'r' }, APPROVE);
    const seen = await at.mcp('explain', { runId: 'r' });
    expect([seen.decision, /Tromsø|brightside/.test(JSON.stringify(seen))]).toEqual(['approve', showsText]);
    expect(await at.http('explain', { runId: 'r' })).toMatchObject({ context: expect.stringMatching(/brightside/) });
  });
});

it('holds out the same subjects for an agent as for a run', async () => {
  const at = await desk({ holdout: 0.5, links: ['broker'] });
  await at.hindsight.retain(PAST);
  const arms = new Set();
  for (const subjectId of 'abcdefgh') {
    const { heldOut = false } = await at.hindsight.run({ category, ...CASE, subjectId }, async () => APPROVE);
    expect('links' in (await at.mcp('assess', { category, facts: PAST.facts, subjectId }))).toBe(!heldOut);
    arms.add(heldOut);
  }
  expect(arms.size).toBe(2);
});

it.each(each(FAILURES))('an error that leaves %s quotes no past case', async (_, fail) => {
  const at = await desk();
  await at.hindsight.retain(PAST);
  const { message, stack } = await fail(at, CASE).catch((error) => error);
  expect(message).toMatch(/The model refused.*past cases left out/);
  expect(message + stack).not.toContain('Tromsø');
});

const WRITERS = [
  ...each(RUNS).map(([name, run]) => [name, (at) => run(at, CASE, APPROVE)]),
  ...each(NOTES).map(([name, note]) => [name, (at) => note(at, 'Prefers email')]),
  ...each({
    recordOutcome: ({ hindsight }) => hindsight.recordOutcome({ category, id: 'past', label: 'repaid' }),
    remove: ({ hindsight }) => hindsight.remove({ category, id: 'past' }),
    once: ({ hindsight }) => hindsight.once({ key: 'refund' }, async () => 1),
    'lessons.add': ({ hindsight }) => hindsight.lessons.add({ category, text: 'Ask for payslips' }),
    'incidents.report': ({ hindsight }) => hindsight.incidents.report({ category, kind: 'late', userId: 'u' }),
  }),
];

describe.each(
  each({
    "Genkit's read-only context": ({ ai }, work) =>
      ai.defineFlow('own', async () => void (await work()))(undefined, { context: { hindsight: { readOnly: true } } }),
    'a read-only run on another instance': (_, work) =>
      createHindsight({ store: memoryStore() }).run({ category, ...CASE, readOnly: true }, work),
    'a backtest': async (_, work) => {
      const rows = [{ line: 1, case: { id: 'a', facts: { income: 1 }, outcome: 'defaulted' } }];
      const decide = () => work().then(() => APPROVE);
      expect(await backtest({ rows, lag: 1, settings: { adverseOutcomes: ['defaulted'] }, decide })).toMatchObject({
        replayed: 1,
        skipped: [],
      });
    },
  }),
)('inside %s', (_, inside) => {
  it.each(WRITERS.filter((way) => !isServed(way)))('%s writes nothing, and does write outside', async (_, write) => {
    const at = await desk();
    await at.hindsight.retain({ ...PAST, id: 'past' });
    const before = await at.stored();
    await inside(at, () => write(at));
    expect(await at.stored()).toBe(before);
    await write(at);
    expect(await at.stored()).not.toBe(before);
  });

  it('an erasure is refused, and a caller outside still writes meanwhile', async () => {
    const at = await desk();
    let resolve;
    const written = new Promise((given) => {
      resolve = given;
    });
    const evaluation = inside(at, async () => {
      await written;
      await expect(at.hindsight.forget({ subjectId: 'ann' })).rejects.toThrow(/Call it outside/);
    });
    resolve(await at.hindsight.retain({ ...PAST, subjectId: 'ann' }));
    await evaluation;
    expect(await at.stored()).toContain('Tromsø');
  });
});

it.each(WRITERS.filter(isServed))('a server without --write refuses %s', async (_, write) => {
  const at = await desk({}, { write: false });
  await expect(write(at)).rejects.toThrow(/--write|not found/);
  expect(await at.stored()).toBe('[]');
});

it.each(each(RUNS))('a runId that is used again through %s is flagged if its decision changes', async (_, run) => {
  const at = await desk();
  const flagged = async (decision) => {
    await run(at, { ...CASE, runId: 'r' }, { decision });
    const { reflection } = await at.hindsight.audit.explain({ runId: 'r' });
    return reflection.issues.some(({ code }) => code === 'decision_replaced');
  };
  expect([await flagged('approve'), await flagged('approve'), await flagged('decline')]).toEqual([false, false, true]);
  expect(JSON.stringify(await at.hindsight.reviewQueue())).toContain('decision_replaced');
});
