import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ReadCasesOptions } from '../../files/reading/case.js';
import type { CategoryFlags } from './category.js';

export type Flags = Partial<Record<'store' | 'config' | 'tenant' | 'category' | 'user' | 'subject' | 'by', string>>;

export type FileFlags = Flags &
  CategoryFlags &
  Pick<ReadCasesOptions, 'decimal' | 'dateOrder' | 'separator' | 'encoding' | 'sheet'> &
  Partial<Record<'id' | 'text' | 'at' | 'outcome' | 'outcomeDate' | 'decision', string>>;

export function names(list: string, earlier: string[] = []): string[] {
  return [...earlier, ...list.split(',').flatMap((name) => name.trim() || [])];
}

export function amount(text: string): number {
  if (!/^\d+(?:\.\d+)?$/.test(text)) throw new InvalidArgumentError('Write a number, 0 or more.');
  return Number(text);
}

export function addFileOptions(command: Command): void {
  command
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

export function readOptions(flags: FileFlags): ReadCasesOptions {
  const { decimal, dateOrder, separator, encoding, sheet, id, text, at, outcome, decision } = flags;
  const columns = { id, text, at, outcome, decision, subject_id: flags.subject, outcome_at: flags.outcomeDate };
  return { decimal, dateOrder, separator, encoding, sheet, columns };
}
