import { describe, expect, it } from 'vitest';
import { codesOf, setUp } from '../run/set-up.js';

describe('confidence', () => {
  it.each([0, 0.549])('of %s records an issue and a note, and leaves the result alone', async (confidenceScore) => {
    const run = await setUp().decide({}, { confidenceScore });
    expect(codesOf(run)).toEqual(['low_confidence']);
    expect(run.reflection).toMatchObject({ improvements: [expect.any(String)], needsReview: true });
    expect(run.result).toEqual({ response: 'Approved.', confidenceScore });
  });

  it.each([0.55, 1, undefined])('of %s is no issue', async (confidenceScore) => {
    expect(codesOf(await setUp().decide({}, { confidenceScore }))).toEqual([]);
  });

  it('is held to its own category’s threshold', async () => {
    const { decide } = setUp({
      categories: { credit: { confidenceThreshold: 0.8 }, chat: { confidenceThreshold: 0 } },
    });
    expect(codesOf(await decide({}, { confidenceScore: 0.7 }))).toEqual(['low_confidence']);
    expect(codesOf(await decide({ category: 'fraud' }, { confidenceScore: 0.7 }))).toEqual([]);
    expect(codesOf(await decide({ category: 'chat' }, { confidenceScore: 0 }))).toEqual([]);
  });
});

describe('hedging', () => {
  it.each([
    'The purpose is UNCLEAR.',
    'There is insufficient information.',
    '**Unclear**',
    'The evidence is insufficient. Funds were moved.',
    'Insufficient funds, and the source is unclear.',
    'Insufficient funds; insufficient data on the payee.',
    'I can’t determine the risk.',
    'The information is insufficient to judge the income.',
    'Insufficient.',
    JSON.stringify({ reason: 'Income:\nunclear' }),
  ])('is found in %j', async (response) => {
    const run = await setUp().decide({}, { response, confidenceScore: 0.9 });
    expect([codesOf(run), run.reflection.improvements.length]).toEqual([['hedging'], 1]);
  });

  it.each([
    'Declined: insufficient funds',
    'Insufficient account balance.',
    'The funds were insufficient.',
    'Insufficient\nFunds.',
    '{"code":"INSUFFICIENT_FUNDS"}',
    'Three uncleared cheques.',
  ])('is not found in %j', async (response) => {
    expect(codesOf(await setUp().decide({}, { response }))).toEqual([]);
  });

  it.each([
    'Credit application incomplete',
    'Insufficient number of credit references provided',
    'Unacceptable type of credit references provided',
    'Unable to verify credit references',
    'Temporary or irregular employment',
    'Unable to verify employment',
    'Length of employment',
    'Income insufficient for amount of credit requested',
    'Excessive obligations in relation to income',
    'Unable to verify income',
    'Length of residence',
    'Temporary residence',
    'Unable to verify residence',
    'No credit file',
    'Limited credit experience',
    'Poor credit performance with us',
    'Delinquent past or present credit obligations with others',
    'Collection action or judgment',
    'Garnishment or attachment',
    'Foreclosure or repossession',
    'Bankruptcy',
    'Number of recent inquiries on credit bureau report',
    'Value or type of collateral not sufficient',
    'Your income is insufficient to sustain payments on the amount of credit requested',
  ])("finds no issue with %j, from Regulation B's sample notices", async (reason) => {
    const lending = {
      adverseOutcomes: ['defaulted'],
      risk: false,
      excludeFacts: ['age', 'sex', 'marital_status', 'race'],
    };
    const { decide } = setUp({ categories: { credit: lending } });
    expect(codesOf(await decide({}, { response: reason, decision: 'decline', reasons: [reason] }))).toEqual([]);
  });

  it('is looked for in the answer, and not in the request', async () => {
    const { decide } = setUp();
    expect(codesOf(await decide({ request: 'my income is unclear' }))).toEqual([]);
    expect(codesOf(await decide({}, { reasons: ['income is unclear'] }))).toEqual(['hedging']);
  });

  it('goes by a category’s own words, taken as plain text', async () => {
    const { decide } = setUp({ categories: { credit: { hedgeWords: ['Unklar', 'maybe (not)', '.*', '不确定'] } } });
    const hedges = async (response: string) => codesOf(await decide({}, { response })).includes('hedging');
    for (const response of ['Das ist unklar.', 'Maybe (not)', '收入不确定。'])
      expect(await hedges(response), response).toBe(true);
    for (const response of ['It is unclear', 'Approved']) expect(await hedges(response), response).toBe(false);
  });
});

describe('an improvement note', () => {
  it('reaches the next request even when the flagged case is not among its four', async () => {
    const { decide } = setUp();
    for (let i = 1; i <= 5; i++) await decide({ request: `boat loan ${i}` });
    const flagged = await decide({ request: 'mortgage' }, { response: 'Unclear.', confidenceScore: 0.3 });
    const { memories, context } = await decide();
    expect(memories).toHaveLength(4);
    expect(memories.map(({ id }) => id)).not.toContain(flagged.runId);
    expect(flagged.reflection.improvements).toHaveLength(2);
    for (const note of flagged.reflection.improvements) expect(context).toContain(note);
  });

  it.each([{ category: 'fraud' }, { tenantId: 'other' }, { asOf: '2020-01-01' }])(
    'does not reach %j',
    async (elsewhere) => {
      const { decide } = setUp();
      await decide({}, { confidenceScore: 0.3 });
      expect((await decide(elsewhere)).context).toBe('');
    },
  );

  it('is said once, however many runs left it', async () => {
    const { decide } = setUp();
    await decide({}, { confidenceScore: 0.3 });
    const { reflection } = await decide({}, { confidenceScore: 0.2 });
    expect((await decide()).context.split(reflection.improvements[0] ?? '')).toHaveLength(2);
  });
});

it('does not take the name of a JSON field for a hedge', async () => {
  const { hindsight } = setUp();
  const issuesOf = async (result) =>
    (await hindsight.run({ category: 'c', request: 'x' }, async () => result)).reflection.issues;
  expect(await issuesOf({ unclear: false })).toEqual([]);
  expect(await issuesOf({ verdict: 'unclear' })).toMatchObject([{ code: 'hedging' }]);
});
