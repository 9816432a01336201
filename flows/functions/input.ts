import { z } from 'genkit';
import { HindsightError } from 'genkitx-hindsight';

export const Id: z.ZodString = z.string().trim().min(1).max(128);

/** Its error names the fields. Genkit's own check quotes the whole input, which would put it in the logs. */
export function parse<Schema extends z.ZodTypeAny>(schema: Schema, given: unknown): z.output<Schema> {
  const { success, data, error } = schema.safeParse(given);
  if (success) return data;
  const problems = error.issues.map(({ path, message }) => `${path.join('.') || 'data'}: ${message}`);
  throw new HindsightError('invalid_argument', problems.join('; '));
}

/** True where sending the same again cannot help. */
export function isBadInput(error: unknown): error is HindsightError {
  return error instanceof HindsightError && ['invalid_argument', 'limit_exceeded'].includes(error.code);
}
