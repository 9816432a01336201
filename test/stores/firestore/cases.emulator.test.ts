import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { memoriesTag, ownersOf, partitionOf } from '../../../src/core/domain/scope.js';
import { valueKey } from '../../../src/core/records/case-row.js';
import { nextRevision } from '../../../src/core/records/revision.js';
import { DAY_MS } from '../../../src/core/time.js';
import { memoryRecord } from '../../../src/memory/records.js';
import { countCases, selectCases } from '../../../src/stores/case-queries.js';
import { caseRow } from '../../../src/stores/case-row.js';
import { subjectKeys } from '../../../src/stores/firestore/case-fields.js';
import { firestoreStore } from '../../../src/stores/firestore/index.js';
import { erasureOf, NOW, times } from '../../../src/testing/contract/samples.js';
import { emulatorFirestore, hasEmulator } from '../../support/emulator.js';
import { busiestDocument, meter } from './meter.js';

const scope = { tenantId: 'default', category: 'fraud' };
const category = memoriesTag(scope.tenantId, scope.category);
const partitions = [partitionOf(scope)];
const outcome = (label) => ({ id: nextRevision(), at: NOW, body: JSON.stringify({ label }) });
const history = (name, value) => ({
  category,
  partitions,
  fact: { name, values: [value] },
  order: 'newest' as const,
  limit: 500,
  withFacts: [name],
});

/** With no search entry, which these tests have no use for. */
function payment(i, about = {}, links = ['card', 'terminal']) {
  const at = new Date(NOW + i * 1_800_000).toISOString();
  const facts = { card: `C${i % 7}`, terminal: 'busy', amount: i };
  const memory = { ...scope, id: `p${i}`, kind: 'note', trust: 'person', text: 'paid', at, facts, ...about };
  const events = i % 3 ? [outcome(i % 10 ? 'genuine' : 'fraud')] : undefined;
  return { ...memoryRecord(memory as never, nextRevision(), 'note'), entry: undefined, links, events };
}

function database() {
  const firestore = emulatorFirestore({ projectId: `demo-${randomUUID().slice(0, 18)}` });
  const [seen, store] = [meter(firestore), firestoreStore({ firestore })];
  const rows = new Map();
  async function put(records) {
    for (const record of records) rows.set(record.key, caseRow(record));
    for (let from = 0; from < records.length; from += 200)
      await store.apply(records.slice(from, from + 200).map((record) => ({ op: 'put', record })));
  }
  /** Checks the answer against the reference, and gives the reads that it took. */
  async function reads(query) {
    await store.backend.compactor.idle();
    seen.reads = 0;
    if (query.order) expect(await store.cases(query)).toEqual(selectCases([...rows.values()], query));
    else expect(new Set(await store.countCases(query))).toEqual(new Set(countCases([...rows.values()], query)));
    return seen.reads;
  }
  return { firestore, seen, store, put, reads };
}

describe.skipIf(!hasEmulator)('exact questions on Firestore', () => {
  it('reads a busy value, a period and the counts in few reads', async () => {
    const { put, reads } = database();
    // A few cases have two rows, and the oldest hundred rows arrive last.
    const all = times(1500, (i) => payment(i, { decision: 'allow', caseId: `case${i % 150 === 3 ? i - 3 : i}` }));
    await put([...all.slice(100), ...all.slice(0, 100)]);
    expect(await reads(history('card', 'c3'))).toBeLessThan(6);
    expect(await reads(history('terminal', 'busy'))).toBeLessThan(12);
    expect(await reads({ ...history('terminal', 'busy'), undated: true })).toBeLessThan(3);
    expect(await reads({ ...history('terminal', 'busy'), order: 'oldest', after: all[50], limit: 90 })).toBeLessThan(8);
    expect(await reads({ category, order: 'oldest', limit: 1000, after: all[20], withFacts: true })).toBeLessThan(16);
    expect(await reads({ category, by: ['day', 'label'] })).toBeLessThan(16);
    expect(await reads({ category, partitions, by: ['decision', 'label'] })).toBeLessThan(16);
    expect(await reads({ category, partitions, since: NOW + 2.5 * DAY_MS, until: NOW + 29.5 * DAY_MS })).toBeLessThan(
      16,
    );
    const { fact } = history('terminal', 'busy');
    expect(await reads({ category, partitions, fact })).toBeLessThan(12);
    expect(await reads({ category, partitions, fact, labels: ['fraud'], since: NOW + DAY_MS })).toBeLessThan(12);
    // The row that represents case300 is outside this window, and its other row inside.
    expect(await reads({ category, partitions, fact, since: all[290].at, until: all[301].at })).toBeLessThan(16);
  });

  it('packs the rows that were stored before their fact was a link, as their history is first read', async () => {
    const { put, reads } = database();
    await put(times(150, (i) => payment(i, {}, [])));
    await put([payment(150)]);
    expect(await reads(history('terminal', 'busy'))).toBeGreaterThan(150);
    expect(await reads(history('terminal', 'busy'))).toBeLessThan(4);
    await put([payment(4, { facts: { terminal: 'other' } })]);
    expect(await reads(history('terminal', 'busy'))).toBeLessThan(4);
  });

  it('moves on from the page that it last added to, once that is full', async () => {
    const { put, reads, firestore } = database();
    const wide = (i) => payment(i, { facts: { terminal: 'busy', note: 'x'.repeat(1200) } });
    await put(times(60, wide));
    for (let i = 60; i < 110; i++) await put([wide(i)]);
    const pages = await firestore.collectionGroup('hindsightPages').get();
    const own = pages.docs.filter(({ id }) => id.startsWith(valueKey(category, 'terminal', 'busy')));
    expect(own).toHaveLength(3);
    await reads(history('terminal', 'busy'));
  });

  it('answers a ring in one read, until a case gains or loses its label', async () => {
    const { put, reads, store } = database();
    await put(times(60, (i) => payment(i)));
    const ring = {
      ...history('card', ''),
      fact: { name: 'card', values: times(40, (i) => `c${i}`) },
      labels: ['fraud'],
    };
    expect([await reads(ring), await reads(ring)]).toEqual([2, 1]);
    const amounts = async () => (await store.cases({ ...ring, withFacts: true })).map(({ facts }) => facts.amount);
    expect(await amounts()).toEqual([50, 40, 20, 10]);
    await store.apply([
      { op: 'append', key: payment(1).key, event: outcome('fraud') },
      { op: 'append', key: payment(3).key, event: outcome('fraud') },
      { op: 'append', key: payment(20).key, event: outcome('genuine') },
      { op: 'drop', key: payment(40).key },
    ]);
    expect(await amounts()).toEqual([50, 10, 3, 1]);
  });

  it('reads a link from its pages, however wide the rows are', async () => {
    const { put, reads } = database();
    const facts = (i) => ({ card: `C${i % 7}`, terminal: 'busy', amount: i, note: 'x'.repeat(3000) });
    await put(times(90, (i) => ({ ...payment(i, { facts: facts(i) }), amountFact: 'amount' })));
    const link = { ...history('terminal', 'busy'), withFacts: ['card', 'terminal', 'amount'] };
    expect(await reads(link)).toBeLessThan(4);
    expect(await reads({ ...link, fact: { name: 'card', values: ['c1', 'c2'] }, labels: ['fraud'] })).toBeLessThan(4);
    expect(await reads({ ...link, withFacts: ['note'], limit: 3 })).toBeGreaterThan(3);
  });

  it('answers for rows that are too wide for a page', async () => {
    const { put, reads } = database();
    const wide = payment(1, { facts: { terminal: 'busy', note: 'x'.repeat(3000) } });
    await put([payment(0), wide, payment(2, { decision: 'é'.repeat(1500) })]);
    await reads({ ...history('terminal', 'busy'), withFacts: true });
    await reads({ category, by: ['day', 'decision'] });
  });

  it('loses nothing in a burst on one card and one case, and spreads single writes', async () => {
    const { put, reads, seen } = database();
    const at = new Date(NOW).toISOString();
    await Promise.all(times(16, (i) => put([payment(i, { at, caseId: `case${i % 4}` })])));
    await reads(history('terminal', 'busy'));
    await reads({ category, partitions });
    seen.commits.length = 0;
    for (let i = 0; i < 48; i++) await put([payment(100 + i, { at, facts: { card: `C${i}` } })]);
    expect(busiestDocument(seen.commits).writes).toBeLessThan(16);
  });

  it('keeps nothing of an erased person in its pages, sums and cases', async () => {
    const { put, store, firestore } = database();
    const subjects = ownersOf({ ...scope, subjectId: 'ann' });
    const ann = payment(1, { subjectId: 'ann', caseId: 'hers', decision: 'zebra', facts: { card: 'okapi' } });
    await put([payment(0), ann]);
    await store.apply([{ op: 'append', key: ann.key, event: outcome('llama') }]);
    const traces = [
      'zebra',
      'okapi',
      'llama',
      valueKey(category, 'card', 'okapi'),
      ...subjectKeys({ category, subjects }),
    ];
    const left = async () => {
      const names = ['Records', 'Pages', 'Sums', 'Cases'];
      const groups = await Promise.all(names.map((name) => firestore.collectionGroup(`hindsight${name}`).get()));
      const text = JSON.stringify(groups.map(({ docs }) => docs.map((doc) => [doc.id, doc.data()])));
      return [traces.filter((trace) => text.includes(trace)), groups[3].size];
    };
    expect(await left()).toEqual([traces, 1]);
    await store.erase(erasureOf(subjects[0]));
    expect(await left()).toEqual([[], 0]);
  });
});
