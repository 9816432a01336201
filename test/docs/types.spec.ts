import { beforeAll, expect, it } from 'vitest';
import { compile } from './compile.js';

const SET_UP = `
import { z } from 'zod';
import { z as z4 } from 'zod/v4';
import * as v from 'valibot';
import { configureHindsight, createHindsight, type Facts, type Hindsight, type HindsightOptions } from 'genkitx-hindsight';
import { defineHindsightFlow, hindsightPlugin, memory } from 'genkitx-hindsight/genkit';
const Loan = z.object({
  applicant: z.object({ income: z.number(), sex: z.string().optional() }),
  months: z.number().default(12),
  purpose: z.string().optional(),
});
const h = createHindsight({
  categories: {
    credit: { facts: Loan, adverseOutcomes: ['charged off'], openOutcomes: ['Current'], excludeFacts: ['sex'] },
    fraud: { facts: z4.object({ amount: z4.number() }), adverseOutcomes: ['fraud'], goodOutcomes: ['fine'] },
    claims: { facts: v.object({ amount: v.number() }), adverseOutcomes: ['bad'], matures: { afterDays: 9, as: 'quiet' } },
    notes: { freeText: false },
    ruled: { facts: Loan, excludeFacts: ['sex'], rules: [
      { id: 'a', when: ({ facts, risk }) => facts.applicant.sex?.length && risk?.probability, decision: 'refer', reason: ({ facts }) => facts.months.toFixed() },
      { id: 'b', after: true, when: async ({ facts, answer }) => answer.decision === 'approve' && facts.months > 60, decision: 'refer', reason: 'Long' },
    ] },
    triaged: { adverseOutcomes: ['bad'], triage: { acceptBelow: 0.1, declineAbove: 0.9 } },
    untriaged: { adverseOutcomes: ['bad'], triage: false },
    cards: { rules: [{ id: 'all', when: () => true, decision: 'refer', reason: 'Always' }] },
  },
});
const applicant = { income: 1 };
const request = 'A loan';
const go = async () => 'approve';
declare const anyText: string;
`;

const RIGHT = {
  'facts that fit': `await h.run({ category: 'credit', request, facts: { applicant } }, go);`,
  "the schema's output as run.facts": `await h.run({ category: 'credit', request, facts: { applicant } }, async (_, { facts }) => facts.applicant.income + facts.months);`,
  'a comparison': `const report = await h.compare({ category: 'credit', since: new Date(), until: '2025-01-01', limit: 9 }, async (_, { facts, request }) => facts.months + request.length, (n) => ({ response: n.toFixed() })); report.cost?.low.toFixed();`,
  "the executor's own result type": `const { result } = await h.run({ category: 'notes', request }, async () => 1); result.toFixed();`,
  'the result where the model decided': `const { decidedBy, result } = await h.run({ category: 'ruled', request }, go); if (decidedBy === 'model') result.length;`,
  'the result with triage off': `(await h.run({ category: 'untriaged', request }, go)).result.length;`,
  'the result in a category whose type is wide': `declare const a: import('genkitx-hindsight').CategoryOptions; (await createHindsight({ categories: { a } }).run({ category: 'a', request }, go)).result.length;`,
  'any facts with no schema': `await h.run({ category: 'notes', request, facts: { a: { b: new Date() } } }, async (_, run): Promise<Facts> => run.facts);`,
  'any facts and label in a category that is a string': `await h.retain({ category: anyText, text: '', facts: { x: 1 }, outcome: { label: 'x' } });`,
  'declared and default labels in any case': `for (const label of ['Charged Off', 'current', 'repaid', null] as const) await h.recordOutcome({ category: 'credit', id: '1', label });`,
  'the label that a case matures as': `await h.recordOutcome({ category: 'claims', id: '1', label: 'quiet' });`,
  'a label that is a string': `await h.recordOutcome({ category: 'credit', id: '1', label: anyText });`,
  'any label outside a decision category': `await h.recordOutcome({ category: 'notes', id: '1', label: 'x' });`,
  'a typed instance as a Hindsight': `const plain: Hindsight = h; hindsightPlugin({ hindsight: h });`,
  'settings whose type is wide': `declare const options: HindsightOptions; await createHindsight(options).retain({ category: 'a', text: '', facts: { x: 1 }, outcome: { label: 'x' } });`,
  'an instance with no settings': `await createHindsight().run<string>({ category: 'a', request, facts: { x: 1 } }, go);`,
  'the middleware': `await ai.generate({ prompt: request, use: [memory({ hindsight: h, category: 'credit', facts: { applicant } }), memory({ category: 'a', facts: { x: 1 } })] });`,
  'a flow': `defineHindsightFlow(ai, { hindsight: h, name: 'credit', inputSchema: Loan, request, facts: (loan) => loan }, (_, run) => run.facts.applicant.income);`,
  "a flow's result, with no rules or from the model": `(await defineHindsightFlow(ai, { hindsight: h, name: 'notes' }, go)('')).result.length;
    const run = await defineHindsightFlow(ai, { hindsight: h, name: 'cards' }, go)(''); if (run.decidedBy === 'model') run.result.length;`,
  'a flow with plain facts': `declare const plain: Facts; for (const facts of [plain, () => plain]) defineHindsightFlow(ai, { hindsight, name: 'a', facts }, go);`,
  'a flow with no instance': `defineHindsightFlow(ai, { name: 'credit', facts: (text) => ({ size: text.length, a: { b: 1 } }) }, (_, run): Facts => run.facts);`,
};

const WRONG: Record<string, [string, RegExp]> = {
  'a misspelt fact': [
    `await h.run({ category: 'credit', request, facts: { applicant, purpse: 'car' } }, go);`,
    /purpse/,
  ],
  'a misspelt nested fact': [`await h.assess({ category: 'credit', facts: { applicant: { incme: 1 } } });`, /incme/],
  'a mistyped fact of Zod 4': [`await h.retain({ category: 'fraud', text: '', facts: { amount: '1' } });`, /'number'/],
  'a mistyped fact of Valibot': [`await h.assess({ category: 'claims', facts: { amount: '1' } });`, /'number'/],
  'a misspelt fact in a comparison': [
    `await h.compare({ category: 'fraud' }, async (_, run) => run.facts.amont);`,
    /amont/,
  ],
  'a misspelt fact in run.facts': [
    `await h.run({ category: 'fraud', request, facts: { amount: 1 } }, async (_, run) => run.facts.amont);`,
    /amont/,
  ],
  'an excluded fact in run.facts': [
    `await h.run({ category: 'credit', request, facts: { applicant } }, async (_, run) => run.facts.applicant.sex);`,
    /'sex'/,
  ],
  'a misspelt label': [`await h.recordOutcome({ category: 'credit', id: '1', label: 'charged of' });`, /charged of"/],
  'a default label that was replaced': [
    `await h.retain({ category: 'fraud', text: '', outcome: { label: 'repaid' } });`,
    /repaid/,
  ],
  'a misspelt fact in a rule': [
    `createHindsight({ categories: { a: { facts: Loan, rules: [{ id: 'a', when: ({ facts }) => facts.mnths, decision: 'refer', reason: 'A' }] } } });`,
    /mnths/,
  ],
  'an answer in a rule before the model': [
    `createHindsight({ categories: { a: { rules: [{ id: 'a', when: ({ answer }) => answer, decision: 'refer', reason: 'A' }] } } });`,
    /'answer'/,
  ],
  'the result where a rule may have decided': [
    `(await h.run({ category: 'ruled', request }, go)).result.length;`,
    /undefined/,
  ],
  'the result where triage may have decided': [
    `(await h.run({ category: 'triaged', request }, go)).result.length;`,
    /undefined/,
  ],
  'a misspelt setting': [
    `createHindsight({ categories: { a: { facts: Loan, excludFacts: ['sex'] } } });`,
    /excludFacts/,
  ],
  'a misspelt fact on the default instance': [
    `await configureHindsight({ categories: { a: { facts: Loan } } }).assess({ category: 'a', facts: { applicant, month: 1 } });`,
    /'month'/,
  ],
  'a misspelt fact in the middleware': [
    `memory({ hindsight: h, category: 'credit', facts: { applicant, purpse: 'car' } });`,
    /purpse/,
  ],
  "a misspelt fact from a flow's input": [
    `defineHindsightFlow(ai, { hindsight: h, name: 'a', category: 'credit', facts: (text) => ({ applicant, purpse: text }) }, go);`,
    /purpse/,
  ],
  "a flow's result where a rule may have decided": [
    `(await defineHindsightFlow(ai, { hindsight: h, name: 'cards' }, go)('')).result.length;`,
    /undefined/,
  ],
  "a misspelt fact in a flow's handler": [
    `defineHindsightFlow(ai, { hindsight: h, name: 'fraud', facts: { amount: 1 } }, (_, run) => run.facts.amont);`,
    /amont/,
  ],
};

const programs = [...Object.entries(RIGHT), ...Object.entries(WRONG).map(([name, [code]]) => [name, code])];
let errors;
const errorsOf = (name) => errors.filter((error) => error.startsWith(`${name}:`));

beforeAll(() => {
  errors = compile(programs.map(([page, code]) => ({ page, line: 1, code: SET_UP + code })));
});

it.each(Object.keys(RIGHT))('takes %s', (name) => {
  expect(errorsOf(name)).toEqual([]);
});

it.each(Object.keys(WRONG))('refuses %s', (name) => {
  expect(errorsOf(name)).toEqual([expect.stringMatching(WRONG[name][1])]);
});
