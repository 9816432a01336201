import type { Finalized, HindsightFlowResult, PreparedRun } from 'genkitx-hindsight';
import { defineAml } from './aml.js';
import type { App } from './app.js';
import type { Case } from './case.js';
import { CREDIT_REQUEST, defineCredit, finalizeCredit } from './credit.js';
import { defineExpenses } from './expenses.js';
import { defineFraud, FRAUD_REQUEST, finalizeFraud } from './fraud.js';
import { defineMarket } from './market.js';

export interface Verdict
  extends HindsightFlowResult<{ confidence_score: number; model: string; facts_seen: string[]; reused_from?: string }> {
  decision: string;
  reasons: string[];
}

type Answer = Finalized & { decision: string; risk: number };

/** A flow that decides cases, and so can be given a file of them. */
export interface ReferenceFlow {
  name: string;
  category: string;
  decide(input: Case): Promise<Verdict>;
  /** For a flow that accepts or declines. A backtest brings its own memory. */
  backtest?: {
    answer(request: string, context: string, run: PreparedRun): Promise<Answer>;
    request: string;
    adverseOutcome: string;
  };
}

function entry<Result extends Verdict['result']>(
  name: string,
  decide: (input: Case) => Promise<HindsightFlowResult<Result>>,
  read: (result: Result) => [decision: string, reasons: string[]],
): ReferenceFlow {
  return {
    name,
    category: name,
    async decide(input: Case): Promise<Verdict> {
      const run = await decide(input);
      const [decision, reasons] = read(run.result);
      return { ...run, decision, reasons };
    },
  };
}

function creditFlow(app: App): ReferenceFlow {
  const { decide, assess } = defineCredit(app);
  return {
    ...entry('credit', decide, (result) => [result.approval_decision, result.key_factors]),
    backtest: {
      async answer(request: string, context: string, run: PreparedRun): Promise<Answer> {
        const result = await assess(request, context, run);
        return { ...finalizeCredit(result), decision: result.approval_decision, risk: 100 - result.risk_score };
      },
      request: CREDIT_REQUEST,
      adverseOutcome: 'defaulted',
    },
  };
}

function fraudFlow(app: App): ReferenceFlow {
  const { decide, flow } = defineFraud(app);
  return {
    ...entry('fraud', decide, (result) => [result.action, result.indicators]),
    backtest: {
      async answer(request: string, context: string, run: PreparedRun): Promise<Answer> {
        const result = await flow({ request, facts: run.facts, hindsight_context: context });
        return { ...finalizeFraud(result), decision: result.action, risk: result.fraud_score };
      },
      request: FRAUD_REQUEST,
      adverseOutcome: 'fraud',
    },
  };
}

/** By name, what defines each on an app. */
export const FLOWS = {
  credit: creditFlow,
  fraud: fraudFlow,
  aml: (app: App): ReferenceFlow => entry('aml', defineAml(app).decide, (result) => [result.action, result.patterns]),
  expenses: (app: App): ReferenceFlow =>
    entry('expenses', defineExpenses(app).decide, (result) => [result.verdict, result.savings]),
  market: (app: App): ReferenceFlow =>
    entry('market', defineMarket(app).decide, (result) => [result.sentiment, result.drivers]),
};

export type FlowName = keyof typeof FLOWS;
