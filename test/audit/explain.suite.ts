import { createHindsight } from 'genkitx-hindsight';
import { expect, it, onTestFinished } from 'vitest';
import { open } from '../databases/current.js';
import { errorWith, failing } from '../run/set-up.js';

const declined = {
  response: 'Too much debt.',
  decision: 'decline',
  reasons: ['Debt is 70% of income'],
  confidenceScore: 0.9,
};

function setUp(options = {}) {
  let day = 0;
  const hindsight = createHindsight({
    store: open(),
    deadlineMs: 30_000,
    now: () => new Date(Date.UTC(2025, 0, 1 + day)),
    ...options,
  });
  onTestFinished(() => hindsight.close());
  const decide = (run, answer = declined) => {
    day++;
    return hindsight.run(
      { category: 'credit', request: 'boat loan', ...run },
      async () => answer,
      (result) => result,
    );
  };
  return { hindsight, audit: hindsight.audit, decide };
}

it('explains a run: what it saw, called and answered, and each outcome', async () => {
  const { hindsight, audit, decide } = setUp();
  await decide({ runId: 'first', facts: { debt: 60 } });
  const call = {
    model: 'strong',
    success: true,
    cost: 0.002,
    tokens: { input: 9, cached: 0, output: 3, reasoning: 1 },
  };
  const options = {
    category: 'credit',
    request: 'boat loan',
    runId: 'second',
    facts: { debt: 70 },
    traceId: 'abc',
  };
  const run = await hindsight.run(
    options,
    async (_, { recordCall }) => recordCall(call),
    () => declined,
  );
  await hindsight.recordOutcome({ category: 'credit', id: 'second', correct: true, by: 'desk' });
  await hindsight.recordOutcome({ category: 'credit', id: 'second', correct: false, by: 'appeal' });
  expect(await audit.explain({ runId: 'second' })).toMatchObject({
    ...declined,
    request: 'boat loan',
    facts: { debt: 70 },
    context: run.context,
    memories: [{ id: 'first', score: run.memories[0].score, text: expect.stringContaining('Too much debt') }],
    calls: [call],
    traceId: 'abc',
    outcome: { by: 'appeal' },
    outcomes: [{ by: 'desk' }, { by: 'appeal' }],
    verified: true,
  });
  await expect(audit.explain({ tenantId: 'other', runId: 'second' })).rejects.toMatchObject(errorWith('not_found'));
});

it('explains the latest success of a retried run, and any attempt on request', async () => {
  const { hindsight, audit, decide } = setUp();
  const fail = () =>
    expect(hindsight.run({ category: 'credit', request: 'boat loan', runId: 'r' }, failing)).rejects.toThrow();
  await fail();
  expect((await audit.explain({ runId: 'r' })).error).toBe('the model is down');
  await decide({ runId: 'r' });
  await fail();
  expect(await audit.explain({ runId: 'r' })).toMatchObject({
    decision: 'decline',
    attempt: 2,
    attempts: { length: 3 },
  });
  expect((await audit.explain({ runId: 'r', attempt: 3 })).error).toBe('the model is down');
});

it('lists by person, case, date, category and decision, in pages, held records too', async () => {
  const { hindsight, audit, decide } = setUp({ categories: { credit: { retainForDays: 761 } } });
  await decide({ runId: 'a', subjectId: 's1', caseId: 'c1' });
  await decide({ runId: 'b', subjectId: 's1', caseId: 'c2' }, { response: 'Fine.', decision: 'Approve' });
  await decide({ runId: 'c', subjectId: 's2', category: 'fraud' });
  await decide({ runId: 'd', subjectId: 's1', tenantId: 'other' });
  await hindsight.forget({ subjectId: 's1' });
  const ids = async (query) =>
    (await audit.list(query)).records.map(({ runId, held }) => runId + (held ? ' held' : ''));
  expect(await ids({ subjectId: 's1' })).toEqual(['b held', 'a held']);
  expect(await ids({ caseId: 'c1' })).toEqual(['a held']);
  expect(await ids({ subjectId: 's1', decision: 'approve' })).toEqual(['b held']);
  expect(await ids({ since: '2025-01-03', until: '2025-01-03' })).toEqual(['b held']);
  expect(await ids({ category: 'fraud' })).toEqual(['c']);
  const { next } = await audit.list({ limit: 2 });
  expect(await ids({ limit: 2, after: next })).toEqual(['a held']);
  await expect(audit.list({ subjectId: '' })).rejects.toMatchObject(errorWith('invalid_argument'));
});

it('replays on the recorded context, shows differences and gaps, and writes nothing', async () => {
  const { hindsight, audit, decide } = setUp();
  await decide({ runId: 'a', subjectId: 's1' }, { response: 'Owns a marina.' });
  const { context } = await decide({ runId: 'b', facts: { debt: 70 } });
  await decide({ runId: 'later' });
  const seen = [];
  const replay = (answer) =>
    audit.replay(
      { runId: 'b' },
      async (given, run) => seen.push([given, run.request, run.facts, run.memories.map(({ id }) => id)]),
      () => answer,
    );
  expect((await replay(declined)).differences).toEqual([]);
  expect(seen).toEqual([[context, 'boat loan', { debt: 70 }, ['a']]]);
  await hindsight.forget({ subjectId: 's1' });
  const after = await replay({ ...declined, decision: 'approve' });
  expect(after).toMatchObject({
    gaps: 1,
    differences: [{ field: 'decision', recorded: 'decline', replayed: 'approve' }],
  });
  expect(after.context).toContain('[erased]');
  expect(JSON.stringify([seen[1], await audit.explain({ runId: 'b' })])).not.toContain('marina');
  expect((await audit.list()).records).toHaveLength(2);
});

it("exports a person's data, and no one else's", async () => {
  const { hindsight, audit, decide } = setUp();
  await decide({ runId: 'theirs', subjectId: 's2' }, { response: 'Owns a marina.' });
  await decide({ runId: 'mine', userId: 'u1' });
  await hindsight.recordOutcome({ category: 'credit', userId: 'u1', id: 'mine', label: 'repaid' });
  await hindsight.corrections.learn({ category: 'credit', userId: 'u1', key: 'Cafe', value: 'Food' });
  const records = [];
  for await (const record of audit.export({ userId: 'u1' })) records.push(record);
  expect(records.map(({ type }) => type)).toEqual(
    expect.arrayContaining(['memory', 'decision', 'outcome', 'correction']),
  );
  expect(records.find(({ type }) => type === 'correction').data).toMatchObject({ key: 'Cafe', value: 'Food' });
  expect(JSON.stringify(records)).not.toMatch(/marina|theirs/);
});
