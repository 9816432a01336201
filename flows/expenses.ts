import { z } from 'genkit';
import type { HindsightFlowResult } from 'genkitx-hindsight';
import type { App } from './app.js';
import { assess } from './assess.js';
import { type Case, CaseInput, Confidence, type Decider, FactValue, Provenance } from './case.js';

const TASK = `You are a budget coach. Find savings in one month of a household's spending.
Each fact but the income is the month's total for one kind of spending. Judge each against the income, and prefer cuts
that are easy to keep up. Give no detail of anyone else's budget.`;

const Month = z
  .object({ monthly_income: z.number().nonnegative().nullish().describe('After tax') })
  .catchall(FactValue);

const Assessment = z.object({
  budget_score: z.number().min(0).max(100).describe('From 0 to 100; higher is better'),
  verdict: z.enum(['on_track', 'trim', 'overspending']),
  savings: z.array(z.string()).describe('Up to four adverse items on which to save, the largest saving first'),
  explanation: z.string().describe('One or two sentences'),
  confidence_score: Confidence,
});

const ExpensesResult = Assessment.merge(Provenance);
export type ExpensesResult = z.infer<typeof ExpensesResult>;

const Input = CaseInput.extend({ facts: Month });

export function defineExpenses(app: App): Decider<z.infer<typeof Input>, ExpensesResult> {
  const { ai, hindsight } = app;

  const expenses = ai.defineFlow(
    { name: 'expenses', inputSchema: Input, outputSchema: ExpensesResult },
    (input, { abortSignal }): Promise<ExpensesResult> =>
      assess(app, input, { category: 'expenses', task: TASK, schema: Assessment, signal: abortSignal }),
  );

  function decideExpenses({ text, ...month }: Case): Promise<HindsightFlowResult<ExpensesResult>> {
    const request = text || "A month's spending";
    return hindsight.run(
      { ...month, category: 'expenses', request },
      (context, run): Promise<ExpensesResult> => expenses({ request, facts: run.facts, hindsight_context: context }),
      ({ explanation, verdict, savings, confidence_score, model, budget_score }) => ({
        response: explanation,
        decision: verdict,
        reasons: savings,
        confidenceScore: confidence_score,
        metadata: { model, budget_score },
      }),
    );
  }

  return { flow: expenses, decide: decideExpenses };
}
