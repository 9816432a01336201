import { parse } from 'csv-parse/sync';
import { createHindsight } from 'genkitx-hindsight';
import { dashboard } from 'genkitx-hindsight/dashboard';
import { describe, expect, it, onTestFinished } from 'vitest';
import { open } from '../databases/current.js';
import { idsIn, listening, pageAt } from './set-up.js';

const DAY = 86_400_000;
const category = 'credit';
const credit = { adverseOutcomes: ['defaulted'], monitorFacts: { region: true } } as const;

async function served(settings = {}, notes = []) {
  const hindsight = createHindsight({
    store: open(),
    deadlineMs: 30_000,
    categories: { credit: { ...credit, ...settings } },
  });
  onTestFinished(() => hindsight.close());
  if (notes.length > 0) await hindsight.retainMany(notes);
  const url = await listening(dashboard({ authorize: () => true, tenantId: 'default', hindsight }));
  const page = (params = {}, view = 'memories') => pageAt(`${url}${view}?${new URLSearchParams(params)}`);
  const decide = (runId: string, decision: string, options = {}) =>
    hindsight.run(
      { category, runId, caseId: runId, request: 'A loan', ...options },
      async () => decision,
      () => ({ decision, response: 'Likely to be repaid. Not a used car.', confidenceScore: 0.9 }),
    );
  const csv = async (params = {}) => parse(await page(params, 'memories.csv'), { columns: true, bom: true });
  return { hindsight, url, page, decide, csv, found: async (params) => idsIn(await page(params)) };
}

const past = (i: number, more = {}) => ({
  category,
  id: `past-${i}`,
  text: 'Case',
  at: new Date(Date.now() - 400 * DAY + i * 3_600_000),
  facts: { amount: 1000 + ((i * 37) % 101) * 100 },
  outcome: { label: i % 3 ? 'repaid' : 'defaulted' },
  ...more,
});

describe('lists of cases', () => {
  it("opens exactly each count's cases from the overview, and exports them", async () => {
    const notes = [0, 1, 2, 3].map((i) => past(i));
    const { hindsight, url, page, decide, found, csv } = await served(
      { matures: { afterDays: 30, as: 'repaid' } },
      notes,
    );
    const old = new Date(Date.now() - 90 * DAY);
    await decide('first', 'decline', { caseId: 'twice', at: old });
    await decide('second', 'approve', { caseId: 'twice', at: new Date(old.getTime() + DAY) });
    await decide('quiet', 'approve', { at: old, policyVersion: 'v1', facts: { region: 'North' } });
    await decide('young', 'approve');
    await decide('private', 'decline', { userId: 'u1' });
    await decide('referred', 'refer');
    await hindsight.override({ category, caseId: 'referred', decision: 'decline', by: 'ann', reasons: ['Too high'] });
    for (const caseId of ['twice', 'young']) await hindsight.recordOutcome({ category, caseId, label: 'defaulted' });

    const links = [...(await page({}, '')).matchAll(/href="\/memories\?([^"]*kind=[^"]*)">(\d+)([^<]*)/g)];
    expect(links.map(([, , count, name]) => count + name)).toEqual(
      expect.arrayContaining(['2 decline', '2 defaulted', '1 repaid', '4 imported outcomes']),
    );
    for (const [, escaped, count] of links) {
      const query = escaped.replaceAll('&amp;', '&');
      const list = await pageAt(`${url}memories?${query}`);
      expect([idsIn(list).length, (await csv(query)).length], query).toEqual([Number(count), Number(count)]);
    }
    expect((await found({ decision: 'Decline' })).sort()).toEqual(['private', 'referred']);
    expect(await found({ decidedBy: 'person', by: 'ann' })).toEqual(['referred']);
    for (const filter of [{ policy: 'v1' }, { group: 'region:north' }, { outcome: 'repaid', kind: 'run' }])
      expect(await found(filter)).toEqual(['quiet']);
    await hindsight.recordOutcome({ category, id: 'past-1', label: 'defaulted' });
    expect(await page({}, '')).toContain('>3 defaulted');
  });

  it('tells exact matches from loose ones, and finds ids and amounts as staff type them', async () => {
    const { hindsight, page, decide, found } = await served();
    for (const [id, purpose, term_months, age, amount, label] of [
      ['g0137', 'used car', 24, 50, 12_500, 'repaid'],
      ['3fa85f64-5717-4562', 'used car', 24, 40, 900, 'defaulted'],
      ['longer', 'used car', 36, 24, 10_000, 'repaid'],
      ['other', 'new car', 24, 30, 700, 'repaid'],
    ] as const) {
      await decide(id, 'approve', { facts: { purpose, term_months, age, amount } });
      await hindsight.recordOutcome({ category, id, label });
    }
    for (const q of ['used car, 24 months, repaid', 'used car 24 months repaid']) {
      expect(await found({ q }), q).toEqual(['g0137', 'other']);
      expect(await page({ q }), q).toMatch(/1 case found.*id=other.*loose match/s);
    }
    for (const q of ['G0137', 'amount>10000', 'amount >= 10,001']) expect(await found({ q }), q).toEqual(['g0137']);
    expect(await found({ q: '3FA85F64' })).toEqual(['3fa85f64-5717-4562']);
    expect(await found({ q: 'amount>99999' })).toEqual([]);
    expect(await found({ q: 'amount<1000', outcome: 'repaid' })).toEqual(['other']);
    expect(await page()).toMatch(/>Term months<.*✓.*12,500/s);
  });

  it('sorts across pages, and exports the risk with its version, safe in a spreadsheet', async () => {
    const notes = Array.from({ length: 60 }, (_, i) => past(i));
    const { hindsight, page, decide, found, csv } = await served({}, [
      ...notes,
      past(0, { tenantId: 'rival', id: 'x' }),
    ]);
    const largest = notes.toSorted((a, b) => b.facts.amount - a.facts.amount).map(({ id }) => id);
    expect(await found({ sort: '-fact:amount', page: '2' })).toEqual(largest.slice(25, 50));
    expect(await page({ sort: '-fact:amount' })).toContain('60 cases, highest amount first');
    expect((await found({ sort: 'time' }))[0]).toBe('past-0');

    await hindsight.maintain();
    await decide('live', 'refer', { policyVersion: 'v7', facts: { amount: 5000, memo: '=1+1' } });
    const { risk } = await hindsight.assess({ category, facts: { amount: 5000 } });
    expect(await csv({ kind: 'run' })).toMatchObject([
      { risk: `${risk.probability}`, risk_version: risk.version, policy: 'v7', decided_by: 'model', memo: "'=1+1" },
    ]);
    expect(await csv({ flag: 'review' })).toMatchObject([{ flags: expect.stringContaining('awaiting_review') }]);
    expect((await found({ sort: 'risk' }))[0]).toBe('live');
    expect(await csv()).toHaveLength(61);
  });

  it('stops a search at the latest matches, unless it is sorted, exported or for an exact value', async () => {
    const notes = Array.from({ length: 1100 }, (_, i) =>
      past(i, { text: i % 10 ? 'Case' : 'A holiday', facts: { purpose: i % 2 ? 'used car' : 'home', amount: i } }),
    );
    const { hindsight, page, found, csv } = await served({}, notes);
    expect(await page({ q: 'car' })).toContain('At least 125 cases found');
    for (const query of [{ q: 'car', sort: 'fact:amount' }, { q: 'purpose=used car' }])
      expect(await page(query)).toContain('>550 cases found');
    expect(await csv({ q: 'car' })).toHaveLength(550);
    expect(await found({ q: 'home, amount<1' })).toEqual(['past-0']);
    expect(await page({ q: 'holiday' })).toContain('At least');
    const { runId } = await hindsight.run({ category, request: 'Old', at: new Date(0) }, async () => 'approve');
    expect(await found({ q: runId.slice(0, 8) })).toEqual([runId]);
    expect(await page({ q: 'sailing' })).toContain('No match in the cases that were read');
    expect(await page({ q: 'past-109' })).toContain('>1 case with this id');
    await hindsight.retain(past(2000, { id: 'import-20417' }));
    expect(await page({ q: 'import-204' })).toContain('At least 1 case with an id that starts so');
  });

  it("says that an id's cases are only some, and searches the words of failed runs", async () => {
    const notes = Array.from({ length: 501 }, (_, i) => past(i, { subjectId: 'shop-7' }));
    const { hindsight, page, found } = await served({}, notes);
    expect(await page({ q: 'shop-7' })).toContain('At least 500 cases with this id');
    const failing = hindsight.run({ category, runId: 'down', request: 'A yacht' }, () => Promise.reject(Error('Busy')));
    await expect(failing).rejects.toThrow('Busy');
    expect(await found({ q: 'yacht', flag: 'failed' })).toEqual(['down']);
  });

  it('says over which cases a cut list is sorted, leads on to the rest, and exports them all', async () => {
    // The categories share what one list may read.
    const small = Array.from({ length: 20 }, (_, i) => past(0, { category: `c${i}`, outcome: undefined }));
    const { url, page, csv } = await served({}, [...small, ...Array.from({ length: 510 }, (_, i) => past(i))]);
    const query = { outcome: '(any)', sort: '-fact:amount' };
    const first = await page(query);
    expect(first).toContain('The latest 500 of 510 cases, highest amount first');
    const rest = await pageAt(url + /href="\/([^"]*older=[^"]*)"/.exec(first)[1].replaceAll('&amp;', '&'));
    expect(idsIn(rest).sort()).toEqual(Array.from({ length: 10 }, (_, i) => `past-${i}`));
    expect(await csv(query)).toHaveLength(510);
  });
});
