import { z } from 'zod';
import type { NestedFacts, Scope } from '../../core/domain/memory.js';
import type { HindsightFlowOptions } from '../../decide/types.js';

// These give the shapes. Sizes and ranges are checked once, by the methods behind them.

export const text = (description: string): z.ZodOptional<z.ZodString> => z.string().optional().describe(description);
export const time = (description: string): z.ZodOptional<z.ZodString> => text(`${description}, in ISO 8601.`);

export const CATEGORY = z.string().describe('The kind of case, such as "credit". Nothing crosses categories.');
export const SCOPE = { category: CATEGORY, userId: text('Whose private memory to use, beside what is shared.') };
export const FACTS = z
  .record(z.custom<NestedFacts[string]>())
  .describe('The fields of the case, such as {"income": 41000}. They may be nested.');
export const ABOUT = {
  subjectId: z
    .union([z.string(), z.array(z.string())])
    .optional()
    .describe('Whom the case is about.'),
  caseId: text('Your own key for the case, such as a loan number.'),
};
export const METADATA = z.record(z.unknown()).optional().describe('Anything else to keep with it.');
/** A run's options, for every server, tool and middleware. The compiler refuses one that is missing here. */
export const RUN = z.object({
  request: z.string().describe('What is to be decided, in words.'),
  facts: FACTS.optional(),
  ...ABOUT,
  runId: text('Unique in the tenant. The same id again is a retry.'),
  policyVersion: text("A new one ends the old policy's precedents and lessons."),
  metadata: METADATA,
  history: z.array(z.strictObject({ role: z.enum(['system', 'user', 'model', 'tool']), text: z.string() })).optional(),
  attachments: z.array(z.string()).optional().describe('The URL or checksum of each file that the model is given.'),
  limit: z.number().int().optional().describe('How many memories to recall; 4 when absent.'),
  at: time('The time of the case, where that is not now'),
  asOf: time('Use only what was known by then'),
  blind: z.boolean().optional().describe('Hide the outcomes of this caseId.'),
  readOnly: z.boolean().optional().describe('Recall, but write nothing.'),
  traceId: text('Kept in the decision record.'),
} satisfies Record<Exclude<keyof HindsightFlowOptions, keyof Scope | 'signal'>, z.ZodTypeAny>);
export const OUTCOME = {
  label: z.string().nullable().optional().describe('What happened, such as "repaid". null withdraws a label.'),
  correct: z.boolean().nullable().optional().describe('Whether the decision was right. null withdraws a verdict.'),
  reason: text('Why.'),
  by: text('Who says so.'),
  at: time('When it became known'),
};

/** Results may gain fields, so each names those that a client can count on, and lets others through. */
export function result(shape: z.ZodRawShape): z.AnyZodObject {
  return z.object(shape).passthrough() as z.AnyZodObject;
}

/** A tool's result, with what its server may say of the call. */
export function withRemarks(output: z.ZodTypeAny): z.AnyZodObject {
  return (output as z.AnyZodObject).extend({
    cut: text('Present where the answer was too long, and says what is missing.'),
    ignored: z.array(z.string()).optional().describe('Arguments that the tool does not have. They had no effect.'),
  });
}

export const FAILURE = result({ error: result({ code: z.string(), message: z.string() }) });
export const COUNTS = z.record(z.number());
export const STORED = z
  .enum(['primary', 'outbox', 'volatile', 'none', 'repeated'])
  .describe('"primary" and "outbox" last.');
export const DECIDED_BY = z.enum(['rule', 'estimate', 'model', 'person']);
export const DEGRADED = z.array(result({ part: z.string(), reason: z.string() })).describe('Empty when all went well.');
export const ENDING = result({ label: z.string().optional(), correct: z.boolean().optional(), at: z.string() });
export const MEMORY = result({
  id: z.string(),
  category: z.string(),
  kind: z.string(),
  text: z.string(),
  trust: z.enum(['model', 'person', 'confirmed']),
  at: z.string(),
  facts: FACTS.optional(),
  decision: z.string().optional(),
  outcome: ENDING.optional(),
  score: z.number().optional(),
});
export const EVIDENCE = {
  risk: result({
    probability: z.number(),
    overall: z.number(),
    baseline: z.number(),
    cases: z.number(),
    factors: z.array(result({ fact: z.string(), value: z.unknown(), effect: z.number() })),
    reasons: z.array(z.string()),
    version: z.string(),
  }).optional(),
  links: z
    .array(result({ fact: z.string(), value: z.string(), cases: COUNTS, known: z.number(), adverse: z.number() }))
    .optional(),
  baseRate: result({}).optional(),
};
