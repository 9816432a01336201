import { z } from 'zod';
import { operation } from './operation.js';
import { CATEGORY, DECIDED_BY, result, STORED, text, time } from './schemas.js';

// None of these is a tool. A model must not pass for a person, nor read decisions that a holdout hides from it.

const CASE = {
  category: CATEGORY,
  userId: text('Whose private case it is.'),
  caseId: text('Your own key for the case.'),
  runId: text('Instead of caseId: one of its runs.'),
};
const FINAL = {
  decision: z.string(),
  reasons: z.array(z.string()),
  decidedBy: DECIDED_BY,
  by: text("The rule's id, or the person's name."),
  at: z.string(),
  runId: z.string(),
};

export const override = operation({
  name: 'override',
  description: 'Gives a case its final decision, as a person. A later one corrects it.',
  writes: true,
  notForAgents: true,
  input: z.strictObject({
    ...CASE,
    decision: z.string().describe('Such as "approve".'),
    reasons: z.array(z.string()).optional().describe('For the applicant. An adverse decision needs one.'),
    by: z.string().describe("The person's name."),
  }),
  output: result({ ...FINAL, stored: STORED }),
  run: ({ hindsight }, given): Promise<object> => hindsight.override(given),
});

export const finalDecision = operation({
  name: 'final_decision',
  description: "Gives a person's decision on a case, or else its latest.",
  notForAgents: true,
  input: z.strictObject(CASE),
  output: result(FINAL),
  run: ({ hindsight }, given): Promise<object> => hindsight.finalDecision(given),
});

export const overrides = operation({
  name: 'overrides',
  description: "Lists people's decisions, newest first.",
  notForAgents: true,
  input: z.strictObject({
    category: CATEGORY.optional(),
    since: time('Leave out what is older'),
    limit: z.number().int().optional().describe('50 when absent.'),
    after: text('The "next" of the page before.'),
  }),
  output: result({
    records: z.array(result({ ...FINAL, category: z.string(), caseId: z.string().optional() })),
    next: text('Present where there may be more.'),
  }),
  run: ({ hindsight }, query): Promise<object> => hindsight.audit.list({ ...query, decidedBy: 'person' }),
});

export const notice = operation({
  name: 'notice',
  description: "Writes a statement of reasons for the applicant, from a case's final decision.",
  notForAgents: true,
  input: z.strictObject({
    ...CASE,
    format: z.enum(['markdown', 'text', 'html']).optional().describe('"markdown" when absent.'),
  }),
  output: result({ notice: z.string() }),
  run: async ({ hindsight }, given): Promise<object> => ({ notice: await hindsight.notice(given) }),
});
