import { enableTelemetry } from 'genkit/tracing';
import { defineHindsightFlow, memory } from 'genkitx-hindsight/genkit';
import { beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { CREDIT, LOAN, setUp } from './set-up.js';

const spans = [];
const idle = async () => undefined;
const own = () => spans.filter(({ name }) => name.startsWith('hindsight:'));

beforeAll(() =>
  enableTelemetry({
    autoDetectResources: false,
    spanProcessors: [{ onStart: idle, onEnd: (span) => spans.push(span), forceFlush: idle, shutdown: idle }],
  }),
);
beforeEach(() => void spans.splice(0));

describe('a Genkit trace', () => {
  it.each([
    ['generate', (ai) => ai.generate({ prompt: LOAN, use: [memory(CREDIT)] })],
    ['credit', (ai) => defineHindsightFlow(ai, { name: 'credit', shared: true }, () => 'Approved.')(LOAN)],
    [
      'plain',
      (ai, hindsight) => ai.defineFlow('plain', () => hindsight.run({ category: 'credit', request: LOAN }, idle))(),
    ],
  ])('of %s has recall, reflection and the write as spans, and its id is in the record', async (name, call) => {
    const { ai, hindsight, precedent, records } = setUp();
    const { id } = await precedent();
    await call(ai, hindsight);
    const { traceId, spanId } = spans.find((span) => span.name === name).spanContext();
    expect(own().map((span) => [span.name, span.parentSpanId])).toEqual(
      ['recall', 'reflect', 'write'].map((step) => [`hindsight:${step}`, spanId]),
    );
    expect(await records()).toMatchObject([{ traceId }]);
    const shown = JSON.stringify(own().map(({ attributes }) => attributes));
    expect(shown).toContain(id);
    expect(shown).not.toContain('nurse');
  });

  it("shows the estimate, the base rate and who decided, and no fact's value", async () => {
    const rules = [{ id: 'low', when: ({ facts }) => facts.income < 20, decision: 'decline', reason: 'Low income' }];
    const settings = { categories: { credit: { adverseOutcomes: ['defaulted'], rules } } };
    const { ai, hindsight } = setUp(undefined, { settings });
    await hindsight.retainMany(
      Array.from({ length: 100 }, (_, n) => ({
        category: 'credit',
        text: LOAN,
        facts: { income: (n * 37) % 50, town: 'Tromsø' },
        outcome: { label: (n * 37) % 50 < (n % 4 === 0 ? 40 : 15) ? 'defaulted' : 'repaid' },
      })),
    );
    const asked = { category: 'credit', facts: { income: 12, town: 'Tromsø' } };
    const { probability, version } = (await hindsight.assess(asked)).risk;
    await ai.defineFlow('plain', () => hindsight.run({ ...asked, request: LOAN }, idle))();
    const shown = own().map(({ attributes }) => attributes['genkit:output']);
    expect(shown.map((output) => JSON.parse(output))).toEqual(
      expect.arrayContaining([
        expect.objectContaining({
          risk: { probability, version, cases: 100 },
          baseRate: { cases: expect.any(Number), adverse: expect.any(Number) },
        }),
        expect.objectContaining({ decidedBy: 'rule', by: 'low' }),
      ]),
    );
    expect(shown.join()).not.toMatch(/Tromsø|nurse|Low income/);
  });

  it('is not started by a run outside Genkit', async () => {
    const { hindsight, records } = setUp();
    await hindsight.run({ category: 'credit', request: LOAN }, idle);
    expect(spans).toEqual([]);
    expect((await records()).map(({ traceId }) => traceId)).toEqual([undefined]);
  });
});
