import { createHindsight, localStore, withFallback } from 'genkitx-hindsight';
import { expect, it, onTestFinished } from 'vitest';
import { HindsightError } from '../../src/core/errors.js';
import { forwarding } from '../../src/core/ports/forwarding.js';
import { serveApi } from '../../src/interfaces/servers/api.js';
import { create } from '../databases/current.js';
import { scratchFile } from '../support/scratch.js';

const category = 'credit';
const credit = { adverseOutcomes: ['defaulted'], links: ['broker'], excludeFacts: ['postcode'] };
const LOAN = { category, request: 'Car loan for a welder', facts: { broker: 'b1' }, subjectId: 'bob', caseId: 'L-2' };
const PAST = { category, text: 'Car loan for a nurse from Tromsø', id: 'tromso-loan', facts: { broker: 'b1' } };
const YES = { response: 'Yes', decision: 'approve' };

async function server(database, { tenantId = 'default', wrap = (store) => store, ...options } = {}) {
  const store = wrap(database.open());
  const hindsight = createHindsight({ store, deadlineMs: 30_000, categories: { credit }, ...options });
  const served = await serveApi({
    hindsight,
    tenantId,
    write: true,
    version: '',
    host: '127.0.0.1',
    port: 0,
    keys: [],
    rate: 1000,
  });
  const stop = async () => {
    await served.close();
    await hindsight.close();
  };
  let stopping;
  const stopOnce = () => (stopping ??= stop());
  onTestFinished(stopOnce);
  const call = async (name, body) => {
    const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
    const response = await fetch(`${served.url}v1/${name}`, request);
    return { status: response.status, ...(await response.json()) };
  };
  return { hindsight, call, stop: stopOnce };
}

const all = async (database) => JSON.stringify(await database.records());

it('takes a decision after a restart, records what was shown, and gives the same answer again', async () => {
  const database = create();
  const first = await server(database);
  await first.hindsight.retain({ ...PAST, subjectId: 'ann' });
  const history = [{ role: 'user', text: 'My card is 4111 1111 1111 1111' }];
  const facts = { ...LOAN.facts, postcode: 'ZX9' };
  const { briefingId, runId, context } = await first.call('briefing', { ...LOAN, facts, history });
  expect(context).toContain('Tromsø');
  expect(await all(database)).not.toMatch(new RegExp(`ZX9|4111 1111|${briefingId}`));
  await first.stop();

  const [second, third, foreign] = [
    await server(database),
    await server(database),
    await server(database, { tenantId: 'south' }),
  ];
  await second.hindsight.retain({ category, text: 'Car loan for a welder from Bergen' });
  expect((await foreign.call('decision', { briefingId, ...YES })).status).toBe(404);
  const answer = await second.call('decision', { briefingId, ...YES });
  expect(answer).toMatchObject({ status: 200, runId, stored: 'primary', degraded: [] });
  expect(await third.call('decision', { briefingId, ...YES })).toEqual(answer);
  expect((await third.call('decision', { briefingId, ...YES, decision: 'decline' })).status).toBe(409);
  expect(await third.hindsight.audit.explain({ runId })).toMatchObject({
    ...LOAN,
    context,
    memories: [{ id: PAST.id }],
    turns: [{ role: 'user' }],
    verified: true,
    attempts: [{}],
  });
  expect((await third.hindsight.assess({ category, facts: LOAN.facts })).links).toMatchObject([{ total: 2 }]);
});

it.each([
  ['the same decision', 'approve', [200, 200]],
  ['two decisions', 'refer', [200, 409]],
])('stores one record where two servers race with %s', async (_, decision, statuses) => {
  const database = create();
  let [racing, arrived, release] = [false, 0];
  const together = new Promise((resolve) => {
    release = resolve;
  });
  const wrap = (store) =>
    forwarding(store, async (send, { method }) => {
      if (racing && method === 'apply') {
        if (++arrived === 2) release();
        await together;
      }
      return send(store);
    });
  const [a, b] = [await server(database, { wrap }), await server(database, { wrap })];
  const { briefingId, runId } = await a.call('briefing', LOAN);
  await b.hindsight.retain(PAST);
  racing = true;
  const answers = await Promise.all([
    a.call('decision', { briefingId, ...YES }),
    b.call('decision', { briefingId, ...YES, decision }),
  ]);
  expect(answers.map(({ status }) => status).sort()).toEqual(statuses);
  expect((await a.hindsight.audit.explain({ runId })).attempts).toHaveLength(1);
  expect((await b.hindsight.audit.verify()).ok).toBe(true);
});

it.each([{ subjectId: 'bob' }, { caseId: 'L-2' }])('erases an open briefing of %o', async (whose) => {
  const database = create();
  const { call, hindsight } = await server(database);
  const { briefingId } = await call('briefing', LOAN);
  await hindsight.forget(whose);
  expect((await call('decision', { briefingId, ...YES })).status).toBe(404);
  expect(await all(database)).not.toContain('welder');
});

it.each([
  [{ subjectId: 'ann' }, { subjectId: 'ann' }],
  [{ caseId: 'L-1' }, { caseId: 'L-1' }],
])('blanks what an open briefing quotes of %o, and still takes its decision', async (about, whose) => {
  const database = create();
  const { call, hindsight } = await server(database);
  await hindsight.retain({ ...PAST, ...about });
  const { briefingId, runId, context } = await call('briefing', LOAN);
  expect(context).toContain('Tromsø');
  await hindsight.forget(whose);
  expect(await all(database)).not.toMatch(/Tromsø|tromso-loan/);
  expect((await call('decision', { briefingId, ...YES })).stored).toBe('primary');
  expect(await hindsight.audit.explain({ runId })).toMatchObject({ gaps: 1, verified: true });
  expect((await hindsight.audit.verify()).ok).toBe(true);
});

it.each(['decision', 'briefing', 'maintain'])(
  'records a run with no decision as failed, at a later %s',
  async (step) => {
    let lead = 0;
    const { call, hindsight } = await server(create(), { now: () => new Date(Date.now() + lead) });
    const { briefingId, runId } = await call('briefing', LOAN);
    lead = 10 * 60_000 + 1;
    if (step === 'maintain') await hindsight.maintain();
    else await call(step, step === 'decision' ? { briefingId, ...YES } : LOAN);
    expect(await hindsight.audit.explain({ runId })).toMatchObject({
      error: expect.stringMatching(/ten minutes/),
      verified: true,
    });
    expect((await call('decision', { briefingId, ...YES })).status).toBe(404);
  },
);

it('goes on through an outbox in an outage, and does not call a briefing that it cannot read unknown', async () => {
  const database = create();
  let down = false;
  const wrap = (store) => {
    const failing = forwarding(store, async (send) => {
      if (down) throw new HindsightError('store_unavailable', 'No route.');
      return send(store);
    });
    return withFallback(failing, localStore({ path: scratchFile(`${crypto.randomUUID()}.db`) }), {
      deadlineMs: 30_000,
    });
  };
  const [a, b] = [await server(database, { wrap }), await server(database, { wrap })];
  const before = await a.call('briefing', LOAN);
  await b.hindsight.retain(PAST);
  down = true;
  const during = await a.call('briefing', { ...LOAN, caseId: 'L-3' });
  expect(during.evidenceMissing).toMatch(/links.*no risk estimate/);
  expect((await b.call('decision', { briefingId: before.briefingId, ...YES })).status).toBe(503);
  for (const { briefingId } of [before, during, during])
    expect(await a.call('decision', { briefingId, ...YES })).toMatchObject({ stored: 'outbox' });
  down = false;
  await expect.poll(async () => (await a.hindsight.flush()).pending, { timeout: 20_000 }).toBe(0);
  expect(await a.hindsight.audit.explain({ runId: during.runId })).toMatchObject({
    attempts: [{}],
    reflection: { needsReview: true },
  });
  expect((await a.hindsight.audit.verify()).ok).toBe(true);
});

const minor = { id: 'minor', when: ({ facts }) => facts.age < 18, decision: 'decline', reason: 'Not yet an adult' };
const flooded = {
  id: 'flooded',
  after: true,
  when: ({ facts, answer }) => answer.decision === 'approve' && facts.postcode === 'ZX9-flood',
  decision: 'refer',
  reason: 'A survey is needed',
};
const ruled = { categories: { credit: { ...credit, rules: [minor, flooded] } } };

it('ends the run at the briefing where a rule decides', async () => {
  const { call, hindsight } = await server(create(), ruled);
  const answer = await call('briefing', { ...LOAN, facts: { age: 17 } });
  const final = { decision: 'decline', reasons: ['Not yet an adult'], decidedBy: 'rule' };
  expect(answer).toMatchObject({ status: 200, ...final, stored: 'primary' });
  expect(answer).not.toHaveProperty('briefingId');
  expect(await hindsight.finalDecision({ category, caseId: LOAN.caseId })).toMatchObject({ ...final, by: 'minor' });
});

it('applies an after-rule on another server, to an excluded fact that is stored nowhere', async () => {
  const database = create();
  const [first, second, outdated] = [
    await server(database, ruled),
    await server(database, ruled),
    await server(database),
  ];
  const { briefingId, runId } = await first.call('briefing', { ...LOAN, facts: { age: 40, postcode: 'ZX9-flood' } });
  const [id, carried] = briefingId.split('.');
  expect(await all(database)).not.toMatch(new RegExp(`ZX9-flood|${carried.slice(0, 24)}`));
  for (const cut of [id, briefingId.slice(0, -4)])
    expect((await second.call('decision', { briefingId: cut, ...YES })).status).toBe(404);
  expect((await outdated.call('decision', { briefingId, ...YES })).status).toBe(409);
  const answer = await second.call('decision', { briefingId, ...YES });
  expect(answer).toMatchObject({ decision: 'refer', reasons: ['A survey is needed'], decidedBy: 'rule' });
  expect(await first.call('decision', { briefingId, ...YES })).toEqual(answer);
  expect(await first.hindsight.audit.explain({ runId })).toMatchObject({
    overruled: [{ decision: 'approve', decidedBy: 'model' }],
    trace: [
      { id: 'minor', found: 'passed' },
      { id: 'flooded', found: 'decided' },
    ],
    verified: true,
  });
  expect(await all(database)).not.toContain('ZX9-flood');
});

it("answers with a person's decision on the case, at each sending", async () => {
  const { call, hindsight } = await server(create());
  await call('decision', { briefingId: (await call('briefing', LOAN)).briefingId, ...YES });
  const refusal = { decision: 'decline', reasons: ['Forged payslips'] };
  await hindsight.override({ category, caseId: LOAN.caseId, ...refusal, by: 'a.smith' });
  const { briefingId } = await call('briefing', LOAN);
  const answer = await call('decision', { briefingId, ...YES });
  expect(answer).toMatchObject({ ...refusal, decidedBy: 'person' });
  expect(await call('decision', { briefingId, ...YES })).toEqual(answer);
});
