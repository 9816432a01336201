import { z } from 'genkit';
import { checkKeys, oneOf } from '../../core/input/arguments.js';
import { RUN } from '../operations/schemas.js';
import { ScopeSchema } from './caller.js';

const FieldsSchema = z.object({
  decision: z.string().optional(),
  confidence: z.string().optional(),
  reasons: z.string().optional(),
});

export const MemoryOptionsSchema = ScopeSchema.extend({
  ...RUN.omit({ history: true, attachments: true, traceId: true }).shape,
  request: z.string().optional().describe('What to recall by, and to remember. The latest user message when absent.'),
  role: z.enum(['system', 'user']).optional().describe('The message that carries the context. "system" when absent.'),
  fields: FieldsSchema.optional().describe('Other names for these fields of structured output.'),
});

/** `hindsight` is the id of an instance that was given in the call. */
export type MemoryOptions = z.infer<typeof MemoryOptionsSchema> & { hindsight?: string };

/** Genkit shows a middleware's schema, and never applies it. The run checks the values that it takes. */
export function checkMemoryOptions(options: MemoryOptions | undefined): MemoryOptions {
  checkKeys('memory', options, [...Object.keys(MemoryOptionsSchema.shape), 'hindsight']);
  const { role = 'system', fields = {} } = options as MemoryOptions;
  oneOf('system', 'user')('role', role);
  checkKeys('fields', fields, Object.keys(FieldsSchema.shape));
  return options as MemoryOptions;
}
