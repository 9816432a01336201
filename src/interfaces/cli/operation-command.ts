import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Hindsight } from '../../instance/instance.js';
import { jsonSchemaOf, type Operation, perform } from '../operations/operation.js';
import { type CategoryFlags, withCategoryFlags } from './category.js';
import { amount, storeCommand } from './flags.js';

interface Field {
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

function optionOf(name: string, { type, enum: choices, description }: Field): Option {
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

/** A command with a flag for each of an operation's arguments. */
export function operationCommand(
  program: Command,
  { name, description, input }: Operation,
  examples: string[],
  withCategory = withCategoryFlags,
): Command {
  const command = withCategory(storeCommand(program, name, description, examples));
  for (const [field, schema] of Object.entries(jsonSchemaOf(input).properties as Record<string, Field>))
    if (field !== 'category') command.addOption(optionOf(field, schema));
  return command;
}

export async function performWith<Result>(
  called: Operation,
  hindsight: Hindsight,
  flags: CategoryFlags,
): Promise<Result> {
  const given = Object.keys(called.input.shape).map((name) => [name, Reflect.get(flags, NAMES[name] ?? name)]);
  return (await perform(
    called,
    { hindsight, tenantId: flags.tenant ?? 'default' },
    Object.fromEntries(given),
  )) as Result;
}
