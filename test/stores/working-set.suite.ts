import { createHindsight } from 'genkitx-hindsight';
import { afterEach, beforeEach, expect, it, onTestFinished, vi } from 'vitest';
import { partitionOf } from '../../src/core/domain/scope.js';
import { factLabel } from '../../src/memory/search/text/features.js';
import { WORKING_SET } from '../../src/stores/working-set.js';
import { create, storeName } from '../databases/current.js';
import { times } from '../learning/set-up.js';

const { rows } = WORKING_SET;
const SIZE = 100;
beforeEach(() => void Object.assign(WORKING_SET, { rows: SIZE }));
afterEach(() => void Object.assign(WORKING_SET, { rows }));

const category = 'loans';
const day = (days) => new Date(Date.UTC(2020, 0, 1 + days));
const filler = (i) => ({
  id: `f${i}`,
  text: 'Car loan',
  facts: { purpose: 'car', income: 30_000 + i },
  at: day(100 + i),
});
const SOLD = ['paid', 'repaid', 'good'];
const A_CASE = { facts: [{}], words: [] };
const ids = (memories) => memories.map(({ id }) => id);

/** Stores the old notes, and then five times what a working set holds. */
async function buried(old, settings = {}, later = filler) {
  const database = create();
  const events = [];
  const start = (options = {}) => {
    const store = database.open();
    const hindsight = createHindsight({
      store,
      deadlineMs: 50_000,
      now: () => day(610),
      categories: { loans: { adverseOutcomes: ['defaulted'], ...settings } },
      onEvent: (event) => event.type === 'degraded' && events.push(event),
      ...options,
    });
    onTestFinished(() => hindsight.close());
    return { ...hindsight, backend: store.backend };
  };
  const writer = start();
  const notes = [...old.map((note) => ({ text: 'Case', at: day(0), ...note })), ...times(5 * SIZE, later)];
  for (let from = 0; from < notes.length; from += 50) {
    await writer.retainMany(notes.slice(from, from + 50).map((note) => ({ category, ...note })));
    await writer.backend?.compactor?.idle();
  }
  return { writer, reader: start(), start, events };
}

it('finds old memories by exact matches, in a process that holds a bounded set', async () => {
  const each = (name, note) => times(3, (i) => ({ id: `${name}${i}`, ...note(i), at: day(i) }));
  const { reader, events } = await buried([
    ...each('same', (i) => ({ facts: { purpose: 'car', income: 7 + i } })),
    ...each('card', (i) => ({ facts: { purpose: 'car', card: `c${i}`, income: 30_300 } })),
    ...each('thread', (i) => ({ text: 'Car loan', threadId: `t${i}` })),
    ...each('word', (i) => ({ text: `Loan for a ${['zeppelin', 'gondola', 'tandem'][i]}` })),
    ...each('sold', (i) => ({ text: 'Car loan', outcome: { label: SOLD[i], at: day(5) } })),
    { id: 'pinned', text: 'Always ask for payslips', pinned: true },
  ]);
  const first = async (query) => ids(await reader.recall({ category, request: 'Car loan', ...query }))[0];
  const facts = { purpose: 'car', income: 30_400 };
  for (const [i, word] of ['zeppelin', 'gondola', 'tandem'].entries()) {
    expect(await first({ request: 'Case', facts: { purpose: 'car', income: 7 + i } })).toBe(`same${i}`);
    expect(await first({ request: 'Case', facts: { ...facts, card: `c${i}` } })).toBe(`card${i}`);
    expect(await first({ facts, where: { facts: { card: `c${i}` } } })).toBe(`card${i}`);
    expect(await first({ facts, where: { threadId: `t${i}` } })).toBe(`thread${i}`);
    expect(await first({ facts, where: { outcome: SOLD[i] } })).toBe(`sold${i}`);
    expect(await first({ request: word })).toBe(`word${i}`);
  }
  const early = await reader.recall({
    category,
    request: 'Car loan',
    facts,
    since: day(110),
    asOf: day(113),
    limit: 9,
  });
  expect(ids(early).sort()).toEqual(['f10', 'f11', 'f12', 'f13']);
  const { result } = await reader.run({ category, request: 'Car loan', facts }, async (context) => context);
  expect(result).toContain('payslips');
  expect(events).toEqual([]);
  if (!reader.backend) return;
  const { index } = await reader.backend.indexOf(partitionOf({ tenantId: 'default', category }), A_CASE);
  expect(index.size).toBeLessThan(2 * SIZE);
});

it('finds an old card behind nine newer cases whose card has the same hash', async () => {
  const seen = new Map();
  let i = 0;
  while (!seen.has(factLabel('card', `c${i}x`))) seen.set(factLabel('card', `c${i}x`), `c${i++}x`);
  const [card, other] = [seen.get(factLabel('card', `c${i}x`)), `c${i}x`];
  const { reader } = await buried([
    { id: 'own', facts: { card, income: 1 } },
    ...times(9, (n) => ({ facts: { card: other, income: 50 + n }, at: day(1 + n) })),
  ]);
  const query = { category, request: 'Case', facts: { income: 55 }, where: { facts: { card } }, limit: 4 };
  expect(ids(await reader.recall(query))).toEqual(['own']);
});

it('keeps ended cases when many undecided ones follow', async () => {
  const ended = times(20, (i) => ({
    facts: { purpose: 'car', income: 30_000 + i },
    outcome: { label: i % 4 ? 'repaid' : 'defaulted', at: day(50) },
  }));
  const { reader } = await buried(ended);
  const rate = await reader.baseRate({ category, request: 'Case', facts: { purpose: 'car', income: 30_010 } });
  expect(rate).toMatchObject({ cases: 20, adverse: 5 });
});

it('does not let written defaults outweigh the loans that matured in silence', async () => {
  const loan = (i) => ({
    ...filler(i),
    facts: { purpose: 'car', income: 30_000 + ((i * 37) % 500) },
    ...(i % 20 === 0 && { outcome: { label: 'defaulted', at: day(101 + i) } }),
  });
  const { reader } = await buried([], { matures: { afterDays: 60, as: 'repaid' } }, loan);
  const rate = await reader.baseRate({ category, request: 'Car loan', facts: { purpose: 'car', income: 30_250 } });
  // One in twenty defaults. Nearly half of the ended loans that a working set holds are defaults.
  expect(rate.cases).toBeGreaterThan(10);
  expect(rate.adverse / rate.cases).toBeLessThan(0.25);
});

it('counts the whole scope again after an import of outcomes, and after an erasure', async () => {
  const ended = (label, subjectId) => ({
    subjectId,
    facts: { purpose: 'car', income: 30_000 },
    outcome: { label, at: day(50) },
  });
  const { reader } = await buried([...times(10, () => ended('repaid')), ended('defaulted', 'ann')], { risk: false });
  const asked = { category, request: 'Car loan', facts: { purpose: 'car', income: 30_010 }, readOnly: true };
  const overall = async () => (await reader.run(asked, async () => '')).context.match(/overall, (.*)/)[1];
  expect(await overall()).toMatch(/^9.1% of 11/);
  await reader.forget({ subjectId: 'ann' });
  expect(await overall()).toMatch(/^0% of 10/);
  await reader.recordOutcomes(times(10, (i) => ({ category, id: `f${i}`, label: 'defaulted' })));
  expect(await overall()).toMatch(/^50% of 20/);
});

it('follows changes to old memories, and forgets erased ones', async () => {
  const facts = { card: 'c1', income: 5 };
  const { writer, reader, start } = await buried([
    { id: 'changed', facts },
    { id: 'erased', facts: { ...facts, income: 6 }, subjectId: 'ann' },
  ]);
  const withCard = async (hindsight) =>
    ids(await hindsight.recall({ category, request: 'Case', facts, where: { facts: { card: 'c1' } } })).sort();
  expect(await withCard(reader)).toEqual(['changed', 'erased']);
  await writer.retain({ category, id: 'changed', text: 'Case', facts: { card: 'c2' }, at: day(0) });
  await writer.forget({ subjectId: 'ann' });
  expect([await withCard(reader), await withCard(start())]).toEqual([[], []]);
});

// Postgres needs pgvector for this, and has its own test.
if (storeName !== 'postgres')
  it('finds an old memory by its meaning alone', async () => {
    const embedder = {
      id: 'vessels',
      embed: async (texts) => texts.map((text) => Float32Array.of(...(/yacht|dinghy/.test(text) ? [1, 0] : [0, 1]))),
    };
    const { start } = await buried(times(3, (i) => ({ id: `boat${i}`, text: `dinghy ${'abc'[i]}` })));
    const writer = start({ embedder });
    await writer.reembed();
    await writer.backend?.compactor?.start(partitionOf({ tenantId: 'default', category }));
    const found = await start({ embedder }).recall({ category, request: 'yacht', limit: 12 });
    expect(ids(found).sort()).toEqual(['boat0', 'boat1', 'boat2']);
  });

it("keeps another tenant's index and embeddings through an erasure", async () => {
  const embed = vi.fn(async (texts) => texts.map(() => Float32Array.of(1, 0)));
  const store = create().open();
  const hindsight = createHindsight({ store, deadlineMs: 50_000, embedder: { id: 'flat', embed } });
  onTestFinished(() => hindsight.close());
  const ask = (tenantId) => hindsight.recall({ tenantId, category, request: 'boat' });
  const indexOf = async (tenantId) =>
    (await store.backend?.indexOf(partitionOf({ tenantId, category }), A_CASE))?.index;
  for (const tenantId of ['a', 'b']) {
    await hindsight.retain({ tenantId, category, text: 'A boat loan', subjectId: 'ann' });
    await ask(tenantId);
  }
  const kept = await indexOf('b');
  await hindsight.forget({ tenantId: 'a', subjectId: 'ann' });
  embed.mockClear();
  await ask('b');
  expect(embed).not.toHaveBeenCalled();
  expect(await indexOf('b')).toBe(kept);
  await ask('a');
  expect(embed).toHaveBeenCalledOnce();
});

it("fetches a subject's old cases once, and no decided ones where it holds some", async () => {
  const old = times(15, (i) => ({ id: `ann${i}`, subjectId: 'ann', decision: 'approve', at: day(i) }));
  const { reader } = await buried(old, {}, (i) => ({ ...filler(i), decision: i === 499 ? 'approve' : undefined }));
  if (!reader.backend) return;
  const lookUp = vi.spyOn(reader.backend, 'lookUp');
  const run = { category, request: 'Car loan', subjectId: 'ann', facts: { purpose: 'car' } };
  await reader.run(
    run,
    async () => 'Yes',
    (response) => ({ response, decision: 'approve' }),
  );
  const fetched = (await Promise.all(lookUp.mock.results.map(({ value }) => value))).flat();
  expect(fetched).toHaveLength(12);
});
