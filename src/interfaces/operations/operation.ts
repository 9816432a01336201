import type { z } from 'zod';
import { zodToJsonSchema } from 'zod-to-json-schema';
import type { CheckedScope } from '../../core/domain/scope.js';
import { HindsightError } from '../../core/errors.js';
import type { Hindsight } from '../../instance/instance.js';

/** On whose behalf an operation runs. No argument can change it. */
export interface Caller {
  hindsight: Hindsight;
  tenantId: string;
  /** Present for a language model, which keeps to one user's view, or to what is shared. A program may name any user. */
  agent?: { userId?: string };
}

/** One thing that another program can ask for. Its tool, its route and its command are all made from this. */
export interface Operation<Input extends z.AnyZodObject = z.AnyZodObject> {
  name: string;
  description: string;
  writes?: boolean;
  /** Not offered as a tool, since a prompt injection could trigger the call. */
  notForAgents?: boolean;
  input: Input;
  output: z.ZodTypeAny;
  /** The arguments come with the caller's tenant, and an agent's user. */
  run(caller: Caller, input: z.infer<Input> & { tenantId: string }): Promise<object>;
}

export function operation<Input extends z.AnyZodObject>(defined: Operation<Input>): Operation<Input> {
  return defined;
}

/** Checks the arguments against the operation's schema, and runs it. */
export async function perform(called: Operation, caller: Caller, given: unknown): Promise<object> {
  const { data, error } = called.input.safeParse(given);
  if (!error) return called.run(caller, { ...data, ...scopeFor(called, caller, data.userId) });
  const problems = error.issues
    .slice(0, 5)
    .map(({ path, message }) => `${path.join('.') || 'The arguments'}: ${message}`.slice(0, 300));
  throw new HindsightError('invalid_argument', problems.join('; '));
}

function scopeFor({ input }: Operation, { tenantId, agent }: Caller, userId?: string): Omit<CheckedScope, 'category'> {
  if (!agent || !input.shape.userId) return { tenantId };
  if (userId === undefined || userId === agent.userId) return { tenantId, userId: agent.userId };
  throw new HindsightError('identity_mismatch', 'This server was not started for that user. Leave userId out.');
}

export function jsonSchemaOf(schema: z.ZodTypeAny, options: object = {}): Record<string, unknown> {
  const convert = zodToJsonSchema as (schema: unknown, options: object) => Record<string, unknown>;
  const { $schema: _dialect, ...rest } = convert(schema, { $refStrategy: 'none', ...options });
  return rest;
}
