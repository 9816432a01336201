import { createHindsight } from 'genkitx-hindsight';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ROWS } from '../../src/evidence/links/history.js';
import { factLabel, featureHash } from '../../src/memory/search/text/features.js';
import { create } from '../databases/current.js';
import { times } from '../learning/set-up.js';
import { DAY } from './book.js';

const category = 'fraud';
const now = Date.UTC(2025, 5, 1);
const ago = (days) => new Date(now - days * DAY);
const matures = { afterDays: 30, as: 'genuine' };

function start(settings = {}) {
  const hindsight = createHindsight({
    store: create().open(),
    now: () => new Date(now),
    deadlineMs: 50_000,
    categories: { fraud: { adverseOutcomes: ['fraud'], risk: false, ...settings } },
  });
  onTestFinished(() => hindsight.close());
  return {
    ...hindsight,
    past: (...notes) => hindsight.retainMany(notes.map((note) => ({ category, text: 'Case', ...note }))),
    linkOf: async (facts, more = {}) => (await hindsight.assess({ category, facts, ...more })).links[0],
    contextOf: async (more) =>
      (await hindsight.run({ category, request: 'Payment', readOnly: true, ...more }, async () => 'allow')).context,
  };
}

describe('values that share a hash in the search index', () => {
  it('are two cards, each with its own history and its own ring', async () => {
    expect(factLabel('card', 'c2714')).toBe(factLabel('card', 'c44031'));
    const { past, linkOf } = start({ links: ['card', 'device'] });
    await past({ facts: { card: 'C2714', device: 'D1' }, outcome: { label: 'fraud' } });
    expect(await linkOf({ card: 'C44031' })).toMatchObject({ total: 0, adverse: 0 });
    await past({ facts: { card: 'C44031', device: 'D2' } });
    expect(await linkOf({ card: 'C2714' })).toMatchObject({ total: 1, adverse: 1 });
    expect((await linkOf({ device: 'D2' })).others).toEqual([{ fact: 'card', count: 1, adverseElsewhere: 0 }]);
  });

  it('are two subjects, each with their own cases', async () => {
    expect(featureHash('subject', 's39154')).toBe(featureHash('subject', 's78030'));
    const { past, contextOf } = start();
    await past(
      ...times(8, (i) => ({ subjectId: 's39154', facts: { amount: i }, outcome: { label: 'fraud' } })),
      ...times(7, (i) => ({ subjectId: 's78030', facts: { amount: i }, at: ago(9), outcome: { label: 'genuine' } })),
    );
    expect(await contextOf({ subjectId: 's78030' })).toContain('(7 in all, of which 0 ended badly)');
    expect(await contextOf({ subjectId: 's39154' })).toContain('(8 in all, of which 8 ended badly)');
  });

  it('are two cases, each of which matures by itself', async () => {
    expect(featureHash('case', 'L119164')).toBe(featureHash('case', 'L158000'));
    const { past, linkOf, recall, contextOf } = start({ links: ['card'], matures });
    const old = { at: ago(40), facts: { card: 'C1' }, subjectId: 'ann' };
    await past(
      { ...old, id: 'bad', caseId: 'L119164', outcome: { label: 'fraud' } },
      { ...old, id: 'again', caseId: 'L119164' },
      { ...old, id: 'quiet', caseId: 'L158000' },
    );
    expect(await linkOf({ card: 'C1' })).toMatchObject({ total: 2, known: 2, adverse: 1 });
    expect(await linkOf({ card: 'C1' }, { caseId: 'L158000' })).toMatchObject({ total: 1, adverse: 1 });
    const recalled = await recall({ category, request: 'Case', facts: old.facts, limit: 20 });
    const labels = Object.fromEntries(recalled.map(({ id, outcome }) => [id, outcome?.label]));
    expect(labels).toMatchObject({ bad: 'fraud', quiet: 'genuine' });
    expect(labels.again).toBeUndefined();
    expect((await contextOf({ subjectId: 'ann' })).match(/^\* /gm)).toHaveLength(2);
  });
});

it('counts a value that has too many cases to read as exactly as any other', async () => {
  const { past, linkOf, run } = start({ links: ['terminal', 'card'], amountFact: 'amount', matures });
  const facts = { terminal: 'T1', amount: 20.05 };
  const burst = ROWS.remote.newest + 20;
  await past(
    ...times(burst, (i) => ({ facts: { ...facts, card: `C${i % 50}` }, at: new Date(now - 1000 * (i + 1)) })),
    ...[0.5, 3, 20, 50].map((days) => ({ facts, at: ago(days), caseId: `d${days}` })),
    { facts, at: ago(60), decision: 'decline' },
    { facts, at: ago(71), caseId: 'twice', decision: 'allow' },
    { facts, at: ago(70), caseId: 'twice', decision: 'allow', outcome: { label: 'fraud', at: ago(2) } },
    ...times(9, (i) => ({ facts: { terminal: 'T2', card: `C${i}` }, at: ago(5), outcome: { label: 'fraud' } })),
  );
  const link = {
    fact: 'terminal',
    value: 'T1',
    cases: { hour: burst, day: burst + 1, week: burst + 2, month: burst + 3 },
    total: burst + 6,
    usualAmount: 20.05,
    known: 2,
    adverse: 1,
    lastAdverseAt: ago(70).toISOString(),
    others: [{ fact: 'card', count: 40, adverseElsewhere: 9 }],
  };
  expect(await linkOf(facts)).toEqual(link);
  expect(await linkOf(facts, { caseId: 'twice' })).toMatchObject({ total: burst + 5, known: 1, adverse: 0 });
  expect((await linkOf(facts, { caseId: 'd3' })).cases).toMatchObject({ day: burst + 1, week: burst + 1 });
  const { result: during } = await run({ category, request: 'Payment', facts }, () => linkOf(facts));
  expect(during).toMatchObject({ total: burst + 7, cases: { hour: burst + 1, month: burst + 4 } });
});

it("takes a busy value's latest 40 cases, however often each was run", async () => {
  const { past, linkOf } = start({ links: ['terminal', 'card'] });
  const run = (i) => ({ caseId: `c${i >> 2}`, facts: { terminal: 'T1', card: `C${i >> 2}` }, at: ago(i / 100) });
  await past(...times(4 * 45, run));
  expect(await linkOf({ terminal: 'T1' })).toMatchObject({ total: 45, others: [{ count: 40 }] });
});

it.each([
  ['was refused on a later run', [{ decision: 'allow' }, { decision: 'decline', at: ago(59) }]],
  ['proved wrong', [{ decision: 'allow', outcome: { correct: false } }]],
])("does not let a busy value's old case mature that %s", async (_, runs) => {
  const { past, linkOf } = start({ links: ['terminal'], matures });
  const facts = { terminal: 'T1' };
  await past(
    ...runs.map((run) => ({ facts, caseId: 'old', at: ago(60), ...run })),
    ...times(ROWS.local.newest, () => ({ facts, at: ago(1) })),
  );
  expect(await linkOf(facts)).toMatchObject({ total: ROWS.local.newest + 1, known: 0 });
});
