import { expect, it, onTestFinished } from 'vitest';
import { digest } from '../../src/core/records/digest.js';
import { caseLabel, likenessLabel, searchEntry } from '../../src/memory/search/text/entry.js';
import { decisionLabel, featureHash, outcomeLabel } from '../../src/memory/search/text/features.js';
import { WORKING_SET } from '../../src/stores/working-set.js';
import { open } from '../databases/current.js';
import { instanceOn } from '../faults/instance.js';

const category = 'credit';
const matures = { afterDays: 30, as: 'repaid' };

/** Two texts with one hash. */
function colliding(hash: (text: string) => number): [string, string] {
  const seen = new Map<number, string>();
  for (let i = 0; ; i++) {
    const text = `x${digest(i).slice(0, 10)}`;
    const other = seen.get(hash(text));
    if (other) return [other, text];
    seen.set(hash(text), text);
  }
}

function setUp(settings = {}, store = open()) {
  const hindsight = instanceOn(store, { now: () => new Date('2025-07-01'), categories: { [category]: settings } });
  return {
    hindsight,
    keep: (notes) => hindsight.retainMany(notes.map((note) => ({ category, text: 'Loan', at: '2025-01-01', ...note }))),
    recall: (query) => hindsight.recall({ category, request: '', ...query }),
    async run(options) {
      let given;
      await hindsight.run({ category, request: 'Loan', ...options }, async (context, run) => {
        given = { ...run, context };
        return 'Done';
      });
      return given;
    },
  };
}

const ids = (memories) => memories.map(({ id }) => id);
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

it.each([
  ['a fact', (card) => likenessLabel('card', card), (card) => ({ facts: { card } })],
  ['a subject', (id) => featureHash('subject', id), (subjectId) => ({ subjectId })],
  ['a thread', (id) => featureHash('thread', id), (threadId) => ({ threadId })],
  ['a kind', (id) => featureHash('kind', id), (kind) => ({ kind })],
])('filters by %s whose hash hundreds of newer memories share', async (_, hash, about) => {
  const [own, other] = colliding(hash);
  const { keep, recall } = setUp();
  await keep([
    { id: 'own', ...about(own) },
    ...times(250, (i) => ({ text: `Loan ${i}`, at: '2025-02-01', ...about(other) })),
  ]);
  expect(ids(await recall({ where: about(own), limit: 4 }))).toEqual(['own']);
});

it('does not take a fact with the same hash for the same fact', async () => {
  const [own, other] = colliding((shop) => likenessLabel('shop', shop));
  const { keep, recall } = setUp();
  await keep([
    { id: 'own', facts: { shop: own } },
    ...times(9, (i) => ({ facts: { shop: other, i }, at: '2025-02-01' })),
  ]);
  expect(ids(await recall({ facts: { shop: own } }))).toEqual(['own']);
});

it('finds the same case decided before, behind a later one with its hash', async () => {
  const [own, other] = colliding((request) => caseLabel({ request }));
  const { run } = setUp();
  await run({ request: other });
  expect(await run({ request: own })).toMatchObject({ previous: undefined, memories: [] });
  await run({ request: other });
  expect((await run({ request: own })).previous.request).toBe(own);
});

it("shows no stranger's default as the subject's own precedent", async () => {
  const [own, other] = colliding((id) => featureHash('subject', id));
  const { keep, run } = setUp({ adverseOutcomes: ['defaulted'] });
  await keep([{ text: 'Boat', subjectId: other, facts: { purpose: 'boat' }, outcome: { label: 'defaulted' } }]);
  expect((await run({ subjectId: own, facts: { income: 5 } })).memories).toEqual([]);
  expect((await run({ subjectId: other, facts: { age: 5 }, request: 'Other' })).memories).toHaveLength(1);
});

it('counts and filters two labels with one hash apart', async () => {
  const [bad, good] = colliding(outcomeLabel);
  const { hindsight, keep, recall } = setUp({ adverseOutcomes: [bad], goodOutcomes: [good] });
  await keep(times(10, (i) => ({ id: `${i}`, facts: { income: i }, outcome: { label: i < 2 ? bad : good } })));
  const { baseRate } = await hindsight.assess({ category, request: 'Loan', facts: { income: 5 } });
  expect(baseRate).toMatchObject({ cases: 10, adverse: 2, outcomes: { [bad]: 2, [good]: 8 } });
  expect(ids(await recall({ where: { outcome: bad }, limit: 2 }))).toEqual(['1', '0']);
});

it('lets each case mature by its own decision and its own news', async () => {
  const [first, second] = colliding((id) => featureHash('case', id));
  const [accept, refuse] = colliding(decisionLabel);
  const settings = { adverseOutcomes: ['defaulted'], matures, acceptDecisions: [accept], adverseDecisions: [refuse] };
  const { keep, recall } = setUp(settings);
  await keep([
    { id: 'defaulted', caseId: first, decision: accept, outcome: { label: 'defaulted' } },
    { id: 'same case', caseId: first, decision: accept },
    { id: 'other case', caseId: second, decision: accept },
    { id: 'refused', decision: refuse },
  ]);
  expect(ids(await recall({ where: { outcome: 'repaid' } }))).toEqual(['other case']);
});

it('asks the database about maturity and the overall rate where only a working set is ranked', async () => {
  const rows = WORKING_SET.rows;
  onTestFinished(() => void Object.assign(WORKING_SET, { rows }));
  WORKING_SET.rows = 100;
  const { keep, recall, run } = setUp({ adverseOutcomes: ['defaulted'], matures, risk: false });
  const old = { at: '2024-01-01', facts: { boat: 'yacht' } };
  await keep([
    { ...old, id: 'news', caseId: 'a', facts: { income: 1 }, outcome: { label: 'defaulted' } },
    { ...old, id: 'overtaken', caseId: 'a' },
    { ...old, id: 'matured', caseId: 'b', text: 'Another loan' },
    ...times(398, (i) => ({ facts: { income: i }, ...(i < 99 && { outcome: { label: 'defaulted' } }) })),
  ]);
  const found = await recall({ facts: old.facts });
  expect(Object.fromEntries(found.map(({ id, outcome }) => [id, outcome?.label]))).toEqual({
    overtaken: undefined,
    matured: 'repaid',
  });
  expect((await run({ facts: { income: 50 } })).context).toContain('overall, 25% of 400');
});

it('indexes afresh a memory that arrives with the entry of an earlier release', async () => {
  const [source, target] = [open(), open()];
  await setUp({}, source).keep([{ id: 'loan', text: 'قَرْض' }]);
  const [record] = (await source.scan({ limit: 100 })).filter(({ type }) => type === 'memory');
  const { version, ...entry } = searchEntry({ ...JSON.parse(record.body), text: 'other words' });
  await target.apply([{ op: 'put', record: { ...record, entry } }]);
  expect(ids(await setUp({}, target).recall({ request: 'قرض' }))).toEqual(['loan']);
});
