import { z } from 'genkit';
import type { Facts, HindsightFlowResult } from 'genkitx-hindsight';
import type { App } from './app.js';
import { assess } from './assess.js';
import { type Case, CaseInput, Confidence, type Decider, FactValue, Provenance } from './case.js';

/** The amount from which your jurisdiction has a transfer reported. */
const REPORTING_THRESHOLD = 10_000;
const DAY_MS = 86_400_000;

const TASK = `You are an anti-money-laundering analyst. Review one account's run of transfers.
Look for structuring (sums split to stay under the reporting threshold of ${REPORTING_THRESHOLD}), money that passes straight
through, many unrelated counterparties, and activity that does not fit the customer. The figures in Facts are exact.
Linked history, if given, shows bursts on an account, and a beneficiary that many accounts pay.
Clear a low risk, recommend a report for a high one, and send the rest to a person for review.`;

const Transfer = z.object({
  date: z.string().date(),
  amount: z.number().positive(),
  direction: z.enum(['in', 'out']),
  counterparty: z.string().max(200).optional(),
});
export const Run = z.object({ transfers: z.array(Transfer).min(1).max(500).optional() });
type Run = z.infer<typeof Run>;

const Count = (): z.ZodType<number | null | undefined> => z.number().int().nonnegative().nullish();
const Account = z.object({ transfer_count: Count(), just_under_threshold: Count() }).catchall(FactValue);

const Assessment = z.object({
  aml_score: z.number().min(0).max(100).describe('From 0 to 100; higher is more suspicious'),
  action: z.enum(['clear', 'review', 'report']),
  patterns: z.array(z.string()).describe('Up to four adverse patterns, the weightiest first; none if there are none'),
  explanation: z.string().describe('One or two sentences'),
  confidence_score: Confidence,
});

const AmlResult = Assessment.merge(Provenance);
export type AmlResult = z.infer<typeof AmlResult>;

const Input = CaseInput.merge(Run).extend({ facts: Account.optional() });

export function defineAml(app: App): Decider<z.infer<typeof Input>, AmlResult, Case & Run> {
  const { ai, hindsight } = app;

  const aml = ai.defineFlow(
    { name: 'aml', inputSchema: Input, outputSchema: AmlResult },
    ({ transfers, ...input }, { abortSignal }): Promise<AmlResult> =>
      assess(
        app,
        { ...input, facts: { ...input.facts, ...figuresOf(transfers) } },
        { category: 'aml', task: TASK, data: { Transfers: transfers }, schema: Assessment, signal: abortSignal },
      ),
  );

  /** Only the figures are remembered, so no counterparty's name reaches another account's review. To link accounts by
   * whom they pay, put a `beneficiary` among the facts. */
  async function decideAml({ text, transfers, ...account }: Case & Run): Promise<HindsightFlowResult<AmlResult>> {
    const request = text || 'Run of transfers';
    const facts = { ...account.facts, ...figuresOf(Run.parse({ transfers }).transfers) };
    return hindsight.run(
      { ...account, facts, category: 'aml', request },
      (context, run): Promise<AmlResult> => aml({ request, transfers, facts: run.facts, hindsight_context: context }),
      ({ explanation, action, patterns, confidence_score, model, aml_score }) => ({
        response: explanation,
        decision: action,
        reasons: patterns,
        confidenceScore: confidence_score,
        metadata: { model, aml_score },
      }),
    );
  }

  return { flow: aml, decide: decideAml };
}

/** Code does the counting, which a model gets wrong, and recall finds like runs by these figures. */
function figuresOf(transfers: Run['transfers']): Facts {
  if (!transfers) return {};
  const total = (way: string): number =>
    transfers.reduce((sum, { direction, amount }) => sum + (direction === way ? amount : 0), 0);
  const times = transfers.map(({ date }) => Date.parse(date));
  const near = transfers.filter(({ amount }) => amount >= 0.9 * REPORTING_THRESHOLD && amount < REPORTING_THRESHOLD);
  return {
    transfer_count: transfers.length,
    days: (Math.max(...times) - Math.min(...times)) / DAY_MS + 1,
    total_in: Number(total('in').toFixed(2)),
    passed_on_share: total('in') ? Number((total('out') / total('in')).toFixed(2)) : null,
    just_under_threshold: near.length,
    counterparties: new Set(transfers.flatMap(({ counterparty }) => counterparty ?? [])).size,
  };
}
