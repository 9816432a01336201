import type { HindsightOptions, Note, RecallQuery } from 'genkitx-hindsight';
import { expect, it } from 'vitest';
import { open } from '../databases/current.js';
import { topicEmbedder } from '../embedders/topics.js';
import { instanceOn } from '../faults/instance.js';

const category = 'credit';

function on(store = open(), options: HindsightOptions = {}) {
  const hindsight = instanceOn(store, { now: () => new Date('2025-07-01'), ...options });
  return {
    hindsight,
    keep: (notes: Partial<Note>[]) => hindsight.retainMany(notes.map((note) => ({ category, text: 'car', ...note }))),
    ids: async (request: string, query: Partial<RecallQuery> = {}) =>
      (await hindsight.recall({ category, request, ...query })).map(({ id }) => id),
  };
}

it('applies where, since and asOf before the limit, to words and to meaning', async () => {
  const { keep, ids } = on(open(), { embedder: topicEmbedder() });
  const weak = { text: 'a long and winding story of a car that was once sold', at: '2025-03-01' };
  await keep([
    { ...weak, id: 'kind', kind: 'policy' },
    { ...weak, id: 'subject', subjectId: ['s1', 's2'] },
    { ...weak, id: 'thread', threadId: 't1' },
    { ...weak, id: 'facts', facts: { country: 'DE', term: 12 } },
    { ...weak, id: 'early', at: '2025-01-01' },
    { ...weak, id: 'late', at: '2025-06-01' },
    ...Array.from({ length: 40 }, (_, i) => ({
      text: 'car loan',
      facts: { country: 'DE', term: 13 + i },
      at: '2025-04-01',
    })),
  ]);
  const filters: Record<string, Partial<RecallQuery>> = {
    kind: { where: { kind: 'policy' } },
    subject: { where: { subjectId: 's2' } },
    thread: { where: { threadId: 't1' } },
    facts: { where: { facts: { country: 'DE', term: 12 } } },
    early: { asOf: '2025-01-01' },
    late: { since: '2025-06-01' },
  };
  for (const [id, filter] of Object.entries(filters)) {
    for (const request of ['car loan', 'automobile']) expect(await ids(request, { ...filter, limit: 1 })).toEqual([id]);
  }
});

it("matches a fact's name in another spelling, for likeness and in where", async () => {
  const { keep, ids } = on();
  await keep([
    { id: 'near', facts: { annual_income: 94_000, home_country: 'DE' }, at: '2025-01-01' },
    { id: 'far', facts: { annual_income: 9500, home_country: 'US' }, at: '2025-02-01' },
  ]);
  expect(await ids('car')).toEqual(['far', 'near']);
  expect(await ids('car', { facts: { annualIncome: 95_000 } })).toEqual(['near', 'far']);
  expect(await ids('car', { facts: { 'Home Country': 'de' } })).toEqual(['near', 'far']);
  expect(await ids('car', { where: { facts: { homeCountry: 'DE' } } })).toEqual(['near']);
});

it('leaves expired memories out, reckoned from asOf where it is given', async () => {
  const { keep, ids } = on(open(), { categories: { credit: { expireAfterDays: 30 } } });
  await keep([
    { id: 'old', text: 'car loan', at: '2025-05-31' },
    { id: 'fresh', text: 'car', at: '2025-06-01' },
  ]);
  expect(await ids('car loan', { limit: 1 })).toEqual(['fresh']);
  expect(await ids('car loan', { since: '2020-01-01' })).toEqual(['fresh']);
  expect(await ids('car loan', { since: '2025-06-02' })).toEqual([]);
  expect(await ids('car loan', { asOf: '2025-06-15' })).toEqual(['old', 'fresh']);
});

it.each([
  ['size', { dimensions: 768 }],
  ['id', { id: 'other' }],
])('recalls by words after the embedder changes its %s, and by meaning after reembed', async (_what, change) => {
  const store = open();
  await on(store, { embedder: topicEmbedder() }).keep([{ id: 'car' }, { category: 'fraud' }, { tenantId: 'other' }]);
  const { hindsight, keep, ids } = on(store, { embedder: topicEmbedder(change) });
  await keep([{ id: 'dog', text: 'dog' }]);
  expect([await ids('car'), await ids('automobile'), await ids('puppy')]).toEqual([['car'], [], ['dog']]);
  expect(await hindsight.reembed({ category })).toEqual({ embedded: 1, failed: 0 });
  expect(await ids('automobile')).toEqual(['car']);
  expect(await hindsight.reembed()).toEqual({ embedded: 1, failed: 0 });
  expect(await hindsight.reembed()).toEqual({ embedded: 0, failed: 0 });
});

it('reembeds without undoing a write, an outcome or an erasure that comes meanwhile', async () => {
  const store = open();
  const other = on(store);
  await other.keep([{ id: 'edited' }, { id: 'judged' }, { id: 'erased', subjectId: 's1' }]);
  const embedder = topicEmbedder();
  embedder.fault = async (texts) => {
    if (!texts.includes('car')) return;
    await other.keep([{ id: 'edited', text: 'house' }]);
    await other.hindsight.recordOutcome({ category, id: 'judged', label: 'repaid' });
    await other.hindsight.forget({ subjectId: 's1' });
  };
  const { hindsight, ids } = on(store, { embedder });
  expect(await hindsight.reembed()).toEqual({ embedded: 1, failed: 0 });
  expect(await hindsight.recall({ category, request: 'automobile' })).toMatchObject([
    { id: 'judged', outcome: { label: 'repaid' } },
  ]);
  expect([await ids('house'), await ids('car')]).toEqual([['edited'], ['judged']]);
});

it('reembeds more than a page of memories that share one time', async () => {
  const store = open();
  await on(store).keep(Array.from({ length: 210 }, (_, i) => ({ text: `car ${i}` })));
  const { hindsight } = on(store, { embedder: topicEmbedder({ dimensions: 8 }) });
  expect(await hindsight.reembed()).toEqual({ embedded: 210, failed: 0 });
});
