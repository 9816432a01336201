import { type Command, InvalidArgumentError, Option } from 'commander';
import type { CategoryOptions } from '../../core/domain/category.js';
import type { ReadCasesOptions } from '../../files/reading/case.js';
import { factFilter } from '../../memory/fact-filter.js';

export interface StoreFlags {
  store?: string;
  config?: string;
  tenant?: string;
  json?: boolean;
}

export interface PersonFlags {
  user?: string;
  subject?: string;
}

export type LinkFlags = Pick<CategoryOptions, 'links' | 'amountFact'>;

export interface FileFlags
  extends LinkFlags,
    Pick<ReadCasesOptions, 'decimal' | 'dateOrder' | 'separator' | 'encoding' | 'sheet'>,
    Pick<CategoryOptions, 'excludeFacts' | 'includeFacts'>,
    Partial<Record<'id' | 'text' | 'at' | 'outcome' | 'outcomeDate' | 'subject' | 'decision', string>> {}

export function names(list: string, earlier: string[] = []): string[] {
  return [...earlier, ...list.split(',').flatMap((name) => name.trim() || [])];
}

export function amount(text: string): number {
  if (!/^\d+(?:\.\d+)?$/.test(text)) throw new InvalidArgumentError('Write a number, 0 or more.');
  return Number(text);
}

export function command(program: Command, usage: string, description: string, examples: string[]): Command {
  return program
    .command(usage)
    .description(description)
    .option(
      '--config <file>',
      'a module whose default export is the options of createHindsight (default: hindsight.config.*)',
    )
    .option('--json', 'print the result as one JSON document')
    .addHelpText('after', ['\nExamples:', ...examples.map((line) => `  genkitx-hindsight ${line}`)].join('\n'));
}

export function storeCommand(...given: Parameters<typeof command>): Command {
  return command(...given)
    .option(
      '--store <store>',
      "a file, firestore://PROJECT or postgres://… (default: the config's, HINDSIGHT_STORE, .hindsight/hindsight.db)",
    )
    .option('--tenant <id>', 'the tenant (default: "default"; the dashboard shows every tenant)');
}

export function withPerson(parent: Command): Command {
  return parent
    .addOption(new Option('--user <id>', 'the person, by userId').conflicts('subject'))
    .option('--subject <id>', 'the person, by subjectId');
}

export interface AuthorFlags {
  by?: string;
}

export function withAuthor(parent: Command): Command {
  return parent.addOption(
    new Option('--by <name>', 'who is recorded as doing it').default(
      process.env.USER || process.env.USERNAME,
      'your login name',
    ),
  );
}

export function withLinkFlags(parent: Command): Command {
  return parent
    .option('--links <names>', "the facts that name a thing with a history (a,b,c; default: the config's)", names)
    .option('--amount-fact <name>', "the fact that has the amount (default: the config's)");
}

export function withFileFlags(parent: Command): Command {
  return withLinkFlags(parent)
    .optionsGroup('Reading the file:')
    .option('--sheet <name>', 'the sheet, in a workbook that has several')
    .option('--id <column>', "the case's own key (default: id)")
    .option('--text <column>', 'the request or description (default: text)')
    .option('--at <column>', "the case's date (default: at)")
    .option('--outcome <column>', 'how the case ended (default: outcome)')
    .option('--outcome-date <column>', 'when that became known')
    .option('--subject <column>', 'whom the case is about (default: subject_id, applicant_id or customer_id)')
    .option('--decision <column>', 'what was decided (default: decision)')
    .option('--exclude-facts <names>', "columns to leave out, besides the config's (a,b,c)", names)
    .option('--include-facts <names>', 'the only columns to keep as facts (a,b,c)', names)
    .addOption(new Option('--decimal <mark>', 'how to read 1,234').choices(['.', ',']))
    .addOption(new Option('--date-order <order>', 'how to read 03/04/2026').choices(['dmy', 'mdy']))
    .option('--separator <character>', 'the character between cells, or "tab"')
    .option('--encoding <name>', "the file's encoding, such as windows-1252 (default: utf-8)");
}

export function readingOf(flags: FileFlags): ReadCasesOptions {
  const { decimal, dateOrder, separator, encoding, sheet, id, text, at, outcome, decision } = flags;
  const columns = { id, text, at, outcome, decision, subject_id: flags.subject, outcome_at: flags.outcomeDate };
  return { decimal, dateOrder, separator, encoding, sheet, columns };
}

/** A flag can narrow what the app's settings admit, and never widen it. */
export function withFactFlags(
  settings: CategoryOptions = {},
  { excludeFacts, includeFacts, links, amountFact }: FileFlags,
): CategoryOptions {
  const { allows } = factFilter(settings, () => undefined);
  return {
    ...settings,
    ...(links && { links }),
    ...(amountFact && { amountFact }),
    ...(excludeFacts && { excludeFacts: [...(settings.excludeFacts ?? []), ...excludeFacts] }),
    ...(includeFacts && { includeFacts: includeFacts.filter(allows) }),
  };
}
