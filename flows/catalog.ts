import type { Finalized, PreparedRun } from 'genkitx-hindsight';
import { defineAml } from './aml.js';
import type { App } from './app.js';
import type { Case, Ruled } from './case.js';
import { CREDIT_REQUEST, defineCredit, finalizeCredit } from './credit.js';
import { defineExpenses } from './expenses.js';
import { defineFraud, FRAUD_REQUEST, finalizeFraud } from './fraud.js';
import { defineMarket } from './market.js';

type Run = Omit<Ruled<{ confidence_score: number; model: string; facts_seen: string[] }>, 'recalled'>;

export interface Verdict extends Run {
  decision: string;
  reasons: string[];
  /** The names of the facts that the category let in. */
  kept: string[];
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

function entry({ hindsight }: App, name: string, decide: (input: Case) => Promise<Run>): ReferenceFlow {
  return {
    name,
    category: name,
    async decide(input: Case): Promise<Verdict> {
      const run = await decide(input);
      const { decision = 'none', reasons = [], runId, result } = run;
      const kept =
        result?.facts_seen ??
        Object.keys((await hindsight.audit.explain({ tenantId: input.tenantId, runId })).facts ?? {});
      return { ...run, decision, reasons, kept };
    },
  };
}

function creditFlow(app: App): ReferenceFlow {
  const { decide, flow } = defineCredit(app);
  return {
    ...entry(app, 'credit', decide),
    backtest: {
      async answer(request: string, context: string, run: PreparedRun): Promise<Answer> {
        const result = await flow({ request, facts: run.facts, hindsight_context: context });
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
    ...entry(app, 'fraud', decide),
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
  aml: (app: App): ReferenceFlow => entry(app, 'aml', defineAml(app).decide),
  expenses: (app: App): ReferenceFlow => entry(app, 'expenses', defineExpenses(app).decide),
  market: (app: App): ReferenceFlow => entry(app, 'market', defineMarket(app).decide),
};

export type FlowName = keyof typeof FLOWS;
