import { InvalidArgumentError, Option } from 'commander';
import type { Hindsight } from '../../instance/instance.js';
import { jsonSchemaOf, type Operation, perform } from '../operations/operation.js';
import { amount, type Flags } from './flags.js';

interface ArgumentSchema {
  type?: string;
  enum?: string[];
  description?: string;
}

/** The other commands' names for the same things. */
const NAMES: Record<string, string> = { userId: 'user', subjectId: 'subject', caseId: 'case' };

function json(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new InvalidArgumentError(`Write JSON, such as '{"income": 41000}'. ${(cause as Error).message}`);
  }
}

function toOption(name: string, { type, enum: choices, description }: ArgumentSchema): Option {
  const flag = `--${(NAMES[name] ?? name).replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
  if (type === 'boolean') return new Option(flag, description);
  if (type === 'object') return new Option(`${flag} <json>`, description).argParser(json);
  if (type === 'array')
    return new Option(`${flag} <value>`, `${description} Repeat the flag for each.`).argParser(
      (value: string, earlier: string[] = []): string[] => [...earlier, value],
    );
  if (type === 'integer') return new Option(`${flag} <n>`, description).argParser(amount);
  const option = new Option(`${flag} <value>`, description);
  return choices ? option.choices(choices) : option;
}

/** A flag for each of an operation's arguments but the category. */
export function operationOptions({ input }: Operation): Option[] {
  const { category: _, ...fields } = jsonSchemaOf(input).properties as Record<string, ArgumentSchema>;
  return Object.entries(fields).map(([name, field]) => toOption(name, field));
}

export function performWith<Result>(called: Operation, hindsight: Hindsight, flags: Flags): Promise<Result> {
  const given = Object.keys(called.input.shape).map((name) => [name, Reflect.get(flags, NAMES[name] ?? name)]);
  const caller = { hindsight, tenantId: flags.tenant ?? 'default' };
  return perform(called, caller, Object.fromEntries(given)) as Promise<Result>;
}
