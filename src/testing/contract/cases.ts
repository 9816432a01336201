import assert from 'node:assert/strict';
import type { Memory } from '../../core/domain/memory.js';
import { memoriesTag, ownersOf, partitionOf } from '../../core/domain/scope.js';
import type { CaseCountQuery, CaseFilter, CaseQuery } from '../../core/ports/cases.js';
import type { Store } from '../../core/ports/store.js';
import { caseKey } from '../../core/records/case-row.js';
import type { RecordEvent, StoredRecord } from '../../core/records/record.js';
import { nextRevision } from '../../core/records/revision.js';
import { DAY_MS } from '../../core/time.js';
import { memoryRecord } from '../../memory/records.js';
import { countCases, selectCases } from '../../stores/case-queries.js';
import { caseRow } from '../../stores/case-row.js';
import { put } from './calls.js';
import { type Clauses, erasureOf, NOW, times } from './samples.js';

const SCOPE = { tenantId: 'default', category: 'contract' };
const category = memoriesTag(SCOPE.tenantId, SCOPE.category);
const ODD_LABEL = 'a\0"\\\ud800';
const overruled: Memory['overruled'] = [
  { decision: 'Refer', decidedBy: 'model', at: '' },
  { decision: 'decline', decidedBy: 'rule', by: ODD_LABEL, at: '' },
];
const day = (n: number): number => NOW + n * DAY_MS;
const subject = (subjectId: string): string[] => ownersOf({ ...SCOPE, subjectId });
const card = (...values: string[]): CaseFilter['fact'] => ({ name: 'Card', values });

function outcome(at: number, told: object): RecordEvent {
  return { id: nextRevision(), at, body: JSON.stringify(told) };
}

/** Runs and notes, several to a case, in three scopes and two categories, some with an outcome that was replaced. */
function sample(i: number, about: Partial<Memory> = {}): StoredRecord {
  const memory: Memory = {
    ...SCOPE,
    id: `m${i}`,
    kind: 'note',
    trust: 'person',
    text: 'a payment',
    at: new Date(day(Math.floor(i / 2) - 2) + (i % 4 === 3 ? 5 : 0)).toISOString(),
    ...(i % 6 !== 5 && { facts: { card: i % 4 ? `C${i % 3}` : ['c0 ', 'c1'], shop: i % 2, amount: i / 7 } }),
    ...(i % 2 === 0 && { request: 'pay', decision: i % 4 ? 'Approve' : 'decline', confidenceScore: 1 / (i + 3) }),
    ...(i % 5 !== 0 && { caseId: `case${i % 7}`, subjectId: [`s${i % 3}`, 'all'], policyVersion: `v${i % 2}` }),
    ...(i % 8 === 7 && { userId: `u${i % 3}`, undated: true }),
    ...(i % 6 === 2 && { decidedBy: i % 4 ? 'rule' : 'person', by: ODD_LABEL, overruled, triageWould: 'Approve' }),
    ...(i % 11 === 10 && { category: 'other' }),
    ...about,
  };
  const events = [
    outcome(day(20 + i), { label: i % 5 ? 'Fraud' : ODD_LABEL, correct: i % 2 === 0 }),
    outcome(day(60 - i), { label: 'fine' }),
  ];
  return {
    ...memoryRecord(memory, nextRevision(), 'note'),
    links: ['card'],
    events: events.slice(0, i % 3).sort((a, b) => a.at - b.at),
    ...(i % 4 === 0 && { monitored: { groups: { age: `${i % 3}` }, arm: { heldOut: i > 9, unit: i }, risk: i / 37 } }),
  };
}

const FILTERS: Omit<CaseFilter, 'category'>[] = [
  {},
  { since: day(0), until: day(6), undated: false },
  { partitions: [partitionOf(SCOPE)], kinds: ['run', 'note'] },
  { partitions: [partitionOf({ ...SCOPE, userId: 'u1' }), partitionOf(SCOPE)], decisions: ['approve', null] },
  { caseKeys: [caseKey(SCOPE, 'case1'), caseKey(SCOPE, 'case2')], fact: card('c1') },
  { subjects: [...subject('s1'), ...subject('all')], labels: ['fine', null] },
  { subjects: subject('s2'), fact: card('c2') },
  { fact: card('C0'), since: day(2) },
  { fact: card('c0', 'c1'), labels: ['fraud', ODD_LABEL] },
  { fact: card('c2'), labels: ['fraud'], knownBy: day(30), until: day(30) },
  { labels: ['fraud', 'fine'], knownBy: day(45) },
  { fact: card() },
];
const GROUPS: CaseCountQuery['by'][] = [
  [],
  ['kind', 'decision', 'label', 'correct'],
  ['day', 'policy', 'heldOut', 'decidedBy', 'groups'],
  ['final', 'decision', 'decider', 'overruled', 'triageWould'],
];

/** As JSON has it, so that a field that is undefined equals one that is absent. */
const plain = (value: unknown): unknown => JSON.parse(JSON.stringify(value));

/** Asserts that the store answers as the reference does from the store's own records. */
async function agrees(store: Store, filters = FILTERS): Promise<void> {
  const rows = (await store.scan({ limit: 200 })).flatMap((record) => caseRow(record) ?? []);
  assert(rows.length > 0);
  for (const filter of filters) {
    const newest: CaseQuery = { category, ...filter, order: 'newest', limit: 3, withFacts: ['Amount'] };
    const after = selectCases(rows, newest).at(-1);
    const all: CaseQuery = { category, ...filter, order: 'oldest', limit: 100 };
    for (const query of [newest, { ...newest, after }, { ...all, after, withFacts: true as const }, all])
      assert.deepEqual(plain([query, await store.cases(query)]), plain([query, selectCases(rows, query)]));
    for (const by of GROUPS) {
      const query = { category, ...filter, by };
      const [counts, expected] = [await store.countCases(query), countCases(rows, query)];
      assert.deepEqual([query, new Set(counts.map(plain))], [query, new Set(expected.map(plain))]);
    }
  }
}

export const caseClauses: Clauses = {
  async 'finds and counts cases exactly, today and as of an earlier time'(store): Promise<void> {
    await put(store, ...times(30, sample));
    await agrees(store);
  },

  async 'keeps them true through new outcomes, replacement, removal and erasure'(store): Promise<void> {
    const records = times(30, sample);
    await put(store, ...records);
    await put(
      store,
      sample(1, { facts: { card: 'c2' }, at: new Date(day(40)).toISOString() }),
      sample(4, { facts: {} }),
    );
    await store.apply([
      { op: 'append', key: sample(2).key, event: outcome(day(70), { label: 'fraud' }) },
      { op: 'append', key: sample(13).key, event: outcome(day(70), { withdrawn: ['label'] }) },
      { op: 'drop', key: sample(8).key },
    ]);
    await store.erase(erasureOf(subject('s0').join()));
    await agrees(store);
  },

  async 'finds cases by a fact that was no link when they were stored'(store): Promise<void> {
    const filters = [{ fact: { name: 'shop', values: ['1'] } }, { fact: card('c1') }];
    await put(store, ...times(12, (i) => ({ ...sample(i), links: undefined })));
    await agrees(store, filters);
    await put(store, { ...sample(13), links: undefined }, sample(1, { facts: { shop: 2 } }));
    await agrees(store, filters);
  },
};
