import { Timestamp } from '@google-cloud/firestore';
import { genkit } from 'genkit';
import { createHindsight } from 'genkitx-hindsight';
import { memory } from 'genkitx-hindsight/genkit';
import { memoryStore } from 'genkitx-hindsight/testing';
import * as v from 'valibot';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { z as z4 } from 'zod/v4';
import { factsFromCells } from '../../src/core/input/fact-cells.js';

const category = 'credit';
const on = (settings = {}, options = {}) =>
  createHindsight({ store: memoryStore(), categories: { credit: settings }, ...options });
const stored = async (facts, hindsight = on()) => (await hindsight.retain({ category, text: 'Loan', facts })).facts;
const shown = async (facts, hindsight) =>
  (await hindsight.run({ category, request: 'Loan', facts }, async (_, run) => run.facts)).result;

describe('a value', () => {
  it.each([
    ['100', 100],
    [' -2.5 ', -2.5],
    ['$40,000', 40_000],
    ['13.5%', 13.5],
    ['False', false],
    ['02134', '02134'],
    ['123456789012345678', '123456789012345678'],
    ['10.0.0.1', '10.0.0.1'],
    [12n, 12],
    [new Date(0), '1970-01-01T00:00:00.000Z'],
    [Timestamp.fromMillis(1000), '1970-01-01T00:00:01.000Z'],
    [{ _seconds: 1, _nanoseconds: 0 }, '1970-01-01T00:00:01.000Z'],
  ])('%s is stored as %j', async (given, read) => {
    expect(await stored({ x: given })).toEqual({ x: read });
  });

  it.each(['1.234', '40,000', new Date(Number.NaN), new Map()])('%s is refused by its name', async (x) => {
    await expect(stored({ x })).rejects.toMatchObject({
      code: 'invalid_argument',
      message: expect.stringContaining('facts.x'),
    });
  });

  it('stays text in an id or a link', async () => {
    const facts = { merchantId: 7, terminal: '1.10' };
    expect(await stored(facts, on({ links: ['terminal'] }))).toEqual({ merchantId: '7', terminal: '1.10' });
  });

  it('is redacted before it is read', async () => {
    const redact = (text, token) => text.replace(/^\d{8}$/, (digits) => token('account', digits));
    const facts = await stored({ pay: { card: '4222222222222', account: '12345678' } }, on({}, { redact }));
    expect(facts).toEqual({ pay_card: expect.stringMatching(/^\[CARD/), pay_account: expect.stringMatching(/^\[ACC/) });
  });

  it('gives one estimate as text and as a number', async () => {
    const hindsight = on({ adverseOutcomes: ['defaulted'] });
    const label = (i) => ((i % 2 === 0 ? i % 10 < 6 : i % 10 === 1) ? 'defaulted' : 'repaid');
    const loan = (i) => ({ facts: { loan: { sum: `${i % 2 === 0 ? 900 : 100}` } }, outcome: { label: label(i) } });
    await hindsight.retainMany(Array.from({ length: 600 }, (_, i) => ({ category, text: 'Loan', ...loan(i) })));
    const riskOf = async (sum) => (await hindsight.assess({ category, facts: { loan: { sum } } })).risk.probability;
    expect(await riskOf('$900')).toBe(await riskOf(900));
    expect(await riskOf(900)).toBeGreaterThan((await riskOf('100')) + 0.2);
  });
});

describe('nested facts', () => {
  const facts = { applicant: { sex: 'f', income: '100' }, others: [{ sex: 'm', sum: 1 }], unisex: true };

  it('lose an excluded fact at any depth, and reach the executor in their own shape', async () => {
    const hindsight = on({ excludeFacts: ['sex'] });
    expect(await stored(facts, hindsight)).toEqual({ applicant_income: 100, others_0_sum: 1, unisex: true });
    expect(await shown(facts, hindsight)).toEqual({ applicant: { income: '100' }, others: [{ sum: 1 }], unisex: true });
  });

  it('lose all that an excluded parent holds', async () => {
    const hindsight = on({ excludeFacts: ['applicant', 'others'] });
    expect([await stored(facts, hindsight), await shown(facts, hindsight)]).toEqual([
      { unisex: true },
      { unisex: true },
    ]);
  });

  it('are refused where two would get one name', async () => {
    await expect(stored({ a: { b: 1 }, a_b: 2 })).rejects.toThrow('facts.a.b and facts.a_b');
  });

  it('are refused past a limit, however much they stand for', async () => {
    const cycle = {};
    cycle.self = cycle;
    const wide = (part) => Object.fromEntries(Array.from({ length: 200 }, (_, i) => [`k${i}`, part]));
    for (const given of [cycle, wide(wide(wide(wide({})))), wide(wide(1))])
      await expect(stored(given)).rejects.toMatchObject({ code: 'limit_exceeded' });
  });

  it('reach the instance that the middleware is given', async () => {
    const [ai, hindsight] = [genkit({}), on()];
    const model = ai.defineModel({ name: 'm' }, async () => ({
      message: { role: 'model', content: [{ text: 'Yes' }] },
    }));
    await ai.generate({
      model,
      prompt: 'Loan',
      use: [memory({ hindsight, category, shared: true, facts: { a: { b: '1' } } })],
    });
    expect(await hindsight.recall({ category, where: { facts: { a_b: 1 } } })).toHaveLength(1);
  });
});

const ofZod = (z) =>
  z.object({
    applicant: z.object({ income: z.number(), zip: z.string().optional() }),
    purpose: z.enum(['car', 'home']).default('car'),
  });
const ofValibot = v.object({
  applicant: v.object({ income: v.number(), zip: v.optional(v.string()) }),
  purpose: v.optional(v.picklist(['car', 'home']), 'car'),
});

describe.each([
  ['Zod 3', ofZod(z)],
  ['Zod 4', ofZod(z4)],
  ['Valibot', ofValibot],
  ['an async schema', ofZod(z).refine(async () => true)],
])('a schema of %s', (_, schema) => {
  const applicant = { income: 1, zip: '94107' };

  it('fills in defaults, and keeps a string a string', async () => {
    const hindsight = on({ facts: schema });
    expect(await shown({ applicant }, hindsight)).toEqual({ applicant, purpose: 'car' });
    expect(await stored({ applicant }, hindsight)).toMatchObject({ applicant_zip: '94107' });
  });

  it.each([
    [{ applicant: { income: 1, zipp: 'secret' } }, 'facts.applicant.zipp is not in it'],
    [{ applicant, purpose: 'secret' }, 'the string in facts.purpose'],
    [{ applicant: { incom: 1 } }, 'facts.applicant.income is missing'],
  ])('refuses %j by its path alone', async (facts, problem) => {
    const hindsight = on({ facts: schema });
    const calls = [
      () => shown(facts, hindsight),
      () => hindsight.assess({ category, facts }),
      () => hindsight.retainMany([{ category, text: 'Loan', facts }]),
    ];
    for (const call of calls) {
      const error = await call().catch((thrown) => thrown);
      expect(error).toMatchObject({ code: 'invalid_argument', message: expect.stringContaining(problem) });
      expect(error.message).not.toContain('secret');
    }
  });

  it('lets a search give only some facts, of the right types', async () => {
    const recall = (facts) => on({ facts: schema }).recall({ category, request: 'Loan', facts });
    expect(await recall({ purpose: 'home' })).toEqual([]);
    await expect(recall({ purpose: 7 })).rejects.toThrow('facts.purpose');
  });

  it("reads a file's cells", async () => {
    const row = { applicant_income: '0120', applicant_zip: 94107 };
    expect(await factsFromCells(schema, row)).toEqual({ applicant: { income: 120, zip: '94107' }, purpose: 'car' });
    await expect(factsFromCells(schema, { ...row, other: 1 })).rejects.toThrow('facts.other is not in it');
    await expect(factsFromCells(schema, { applicant_zip: 1 })).rejects.toThrow('facts.applicant.income is missing');
  });
});
