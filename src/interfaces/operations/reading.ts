import { z } from 'zod';
import { monitor as report } from '../../analysis/monitoring/monitor.js';
import { hasFacts, type RecallQuery } from '../../core/domain/memory.js';
import { checkScope } from '../../core/domain/scope.js';
import { HindsightError, hasCode } from '../../core/errors.js';
import { explanationForModel, isWithheld, memoryForModel } from '../../decide/model-view.js';
import { assess as assessCase } from '../../evidence/assess.js';
import { runtimeBehind } from '../../instance/instance.js';
import { withSchema } from '../../memory/case-facts.js';
import { WITHHELD, whyNoEstimate } from './no-estimate.js';
import { operation } from './operation.js';
import {
  ABOUT,
  CATEGORY,
  COUNTS,
  DEGRADED,
  ENDING,
  EVIDENCE,
  FACTS,
  MEMORY,
  result,
  SCOPE,
  text,
  time,
} from './schemas.js';

const asOf = time('Use only what was known by then');

export const recall = operation({
  name: 'recall',
  description: 'Looks up past cases and notes that resemble a query, and how they ended.',
  input: z.strictObject({
    ...SCOPE,
    request: text('What to look for, in plain words.'),
    facts: FACTS.optional(),
    where: z
      .strictObject({
        kind: text('"note" or "interaction".'),
        subjectId: text('Whom it is about.'),
        threadId: text('Its thread.'),
        facts: FACTS.optional(),
        outcome: text('How it ended.'),
      })
      .optional()
      .describe('Exact filters. With these alone, the newest that pass are listed.'),
    limit: z.number().int().optional().describe('How many to return; 4 when absent.'),
    since: time('Leave out what is older'),
    asOf,
  }),
  output: result({ memories: z.array(MEMORY) }),
  async run({ hindsight, agent }, query): Promise<object> {
    const memories = await hindsight.recall({ ...query, request: query.request ?? (query.facts && '') } as RecallQuery);
    if (!agent) return { memories };
    const { tenantId, category, userId, where } = query;
    const runtime = runtimeBehind(hindsight);
    if (isWithheld(runtime, { tenantId, category, userId, subjectId: where?.subjectId })) return { memories: [] };
    return { memories: memories.map((memory) => memoryForModel(memory, runtime.category(category))) };
  },
});

export const assess = operation({
  name: 'assess',
  description: "Estimates a case's risk from past outcomes, with the facts behind it and the history of its links.",
  input: z.strictObject({
    ...SCOPE,
    facts: FACTS,
    request: text('The case in words.'),
    ...ABOUT,
    blind: z.boolean().optional().describe('Hide the outcomes of this caseId.'),
    at: time('The time of the case, where that is not now'),
    asOf,
  }),
  output: result({
    ...EVIDENCE,
    noEstimate: text('Why there is no risk. That is no sign of a low one.'),
    categories: z.array(z.string()).optional().describe('With noEstimate: the categories that exist.'),
    degraded: DEGRADED,
  }),
  async run({ hindsight, agent }, query): Promise<object> {
    const runtime = runtimeBehind(hindsight);
    if (agent && isWithheld(runtime, query)) return { noEstimate: WITHHELD, degraded: [] };
    const assessment = await (agent
      ? withSchema(runtime, query, 'case', (conformed) => assessCase(runtime, conformed), true)
      : hindsight.assess(query));
    if (assessment.risk) return assessment;
    const why = await whyNoEstimate(runtime, checkScope(query), hasFacts(query.facts), assessment.degraded);
    return { ...assessment, ...why };
  },
});

export const explain = operation({
  name: 'explain',
  description: 'Shows what one run was asked and shown, what it decided, and how that ended.',
  input: z.strictObject({
    runId: z.string().describe("The run's id."),
    attempt: z.number().int().optional().describe('From 1. The latest success when absent.'),
  }),
  output: result({
    runId: z.string(),
    category: z.string(),
    at: z.string(),
    context: z.string(),
    decision: z.string().optional(),
    outcome: ENDING.optional(),
    verified: z.boolean(),
  }),
  async run({ hindsight, agent }, { tenantId, runId, attempt }): Promise<object> {
    // Another user's run must look like none at all, whatever attempt is asked for.
    const none = new HindsightError('not_found', `There is no record of a run "${runId}".`);
    const run = await hindsight.audit.explain({ tenantId, runId }).catch((error: unknown) => {
      throw hasCode(error, 'not_found') ? none : error;
    });
    if (agent && (run.held || (run.userId !== undefined && run.userId !== agent.userId))) throw none;
    const asked = attempt === undefined ? run : await hindsight.audit.explain({ tenantId, runId, attempt });
    return agent ? explanationForModel(asked, runtimeBehind(hindsight).category(asked.category)) : asked;
  },
});

export const monitor = operation({
  name: 'monitor',
  description: 'Reports on decisions, outcomes, the holdout, drift and fairness in a period.',
  input: z.strictObject({
    category: CATEGORY,
    since: time('The start of the period. Drift is measured against what came before'),
    until: time('Its end'),
    by: z.enum(['day', 'week', 'month']).optional().describe('The length of a row. One that suits when absent.'),
  }),
  output: result({
    runs: z.number(),
    decisions: COUNTS,
    outcomes: COUNTS,
    drift: z.array(result({ fact: z.string(), psi: z.number() })),
    groups: z.array(
      result({ fact: z.string(), value: z.string(), runs: z.number(), accepted: z.number(), ratio: z.number() }),
    ),
    holdout: result({}).optional(),
  }),
  run: ({ hindsight, agent }, query): Promise<object> => report(runtimeBehind(hindsight), query, agent !== undefined),
});
