import { z } from 'genkit';
import type { NestedFacts } from '../../core/domain/memory.js';
import { checkKeys, invalid } from '../../core/input/arguments.js';
import { ScopeSchema } from './caller.js';

const FieldsSchema = z.object({
  decision: z.string().optional(),
  confidence: z.string().optional(),
  reasons: z.string().optional(),
});

export const FactsSchema = z.record(z.custom<NestedFacts[string]>());

export const MemoryOptionsSchema = ScopeSchema.extend({
  request: z.string().optional().describe('What to recall by, and to remember. The latest user message when absent.'),
  facts: FactsSchema.optional().describe("The case's fields, such as income and amount."),
  subjectId: z
    .union([z.string(), z.array(z.string())])
    .optional()
    .describe('Whom the case is about, for erasure.'),
  caseId: z.string().optional().describe('Your own key, such as a loan number.'),
  runId: z.string().optional().describe('The same id again is a retry.'),
  policyVersion: z.string().optional(),
  metadata: z.record(z.unknown()).optional(),
  limit: z.number().int().optional().describe('How many memories to recall.'),
  at: z.string().optional().describe('The time of the case in ISO 8601, where that is not now.'),
  asOf: z.string().optional().describe('Use only what was known by this ISO 8601 time.'),
  blind: z.boolean().optional().describe('Hide the outcomes of this caseId.'),
  readOnly: z.boolean().optional().describe('Recall, but write nothing.'),
  role: z.enum(['system', 'user']).optional().describe('The message that carries the context. "system" when absent.'),
  fields: FieldsSchema.optional().describe('Other names for these fields of structured output.'),
});

/** `hindsight` is the id of an instance that was given in the call. */
export type MemoryOptions = z.infer<typeof MemoryOptionsSchema> & { hindsight?: string };

/** Genkit shows a middleware's schema, and never applies it. The run checks the values that it takes. */
export function checkMemoryOptions(options: MemoryOptions | undefined): MemoryOptions {
  checkKeys('memory', options, [...Object.keys(MemoryOptionsSchema.shape), 'hindsight']);
  const { role = 'system', fields = {} } = options as MemoryOptions;
  if (role !== 'system' && role !== 'user') throw invalid('role', '"system" or "user"', role);
  checkKeys('fields', fields, Object.keys(FieldsSchema.shape));
  return options as MemoryOptions;
}
