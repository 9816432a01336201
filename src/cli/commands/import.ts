import type { Command } from 'commander';
import { readRows } from '../../cases/read-cases.js';
import { HindsightError } from '../../core/errors.js';
import { factFilter } from '../../memory/fact-filter.js';
import { isArchive } from '../../transfer/archive.js';
import { importCases } from '../../transfer/import-cases.js';
import { restore, surveyArchive } from '../../transfer/restore.js';
import { Columns } from '../columns.js';
import { type FileFlags, narrowed, readingOf, type StoreFlags, storeCommand, withFileFlags } from '../flags.js';
import { loadConfig } from '../modules.js';
import { withHindsight } from '../open.js';
import { requireSecret } from '../signing.js';
import type { Terminal } from '../terminal.js';

type Flags = StoreFlags & FileFlags & { category?: string; dryRun?: boolean; replace?: boolean; outcomes?: boolean };

const OF_ARCHIVES = ['store', 'config', 'json', 'dryRun'];
const BAD_ROWS_IN_JSON = 1000;
const DRY_RUN = 'Dry run: nothing was written.';

export function addImport(program: Command, terminal: Terminal): void {
  const description = 'Bring in past cases or late outcomes (CSV or JSON Lines), or an archive that export wrote.';
  withFileFlags(
    storeCommand(program, 'import <file>', description, [
      'import loans.csv --category credit --id "Loan No" --outcome Status --dry-run',
      'import repayments.csv --category credit --outcomes',
      'import backup.jsonl --store firestore://my-project',
    ])
      .option('--category <name>', 'the category of the cases')
      .option('--outcomes', 'take only the id, outcome and date of each row, for cases or runs that are stored')
      .option('--replace', 'let a row overwrite the stored case of its id')
      .option('--dry-run', 'check and count, and write nothing'),
  ).action(async (file: string, flags: Flags): Promise<void> => {
    await ((await isArchive(file)) ? fromArchive : fromCases)(terminal, file, flags);
  });
}

async function fromArchive(terminal: Terminal, file: string, flags: Flags): Promise<void> {
  if (Object.keys(flags).some((flag) => !OF_ARCHIVES.includes(flag))) {
    const message = `${file} is an archive, which is imported whole. Pass only --store, --config, --json and --dry-run.`;
    throw new HindsightError('invalid_argument', message);
  }
  const { dryRun = false } = flags;
  const survey = await surveyArchive(file);
  await withHindsight(terminal, flags, dryRun ? 'preview' : 'create', async ({ runtime }) => {
    const result = await terminal.withProgress('records', ({ setTotal, advance }) => {
      setTotal(survey.records);
      return restore(runtime.store, survey, { dryRun, onRecords: advance });
    });
    const { records, written, unchanged, erased, conflicts } = result;
    terminal.result(flags, { dryRun, ...result }, [
      `${records} records: ${written} written, ${unchanged} there already, ${erased} of people since erased.`,
      ...(dryRun ? [DRY_RUN] : []),
    ]);
    if (conflicts) {
      terminal.problem(
        `${conflicts} memories were left out: the store has others under their ids. Use an empty store.`,
      );
    }
  });
}

async function fromCases(terminal: Terminal, file: string, flags: Flags): Promise<void> {
  const { category, dryRun = false } = flags;
  if (category === undefined) {
    throw new HindsightError('invalid_argument', `${file} is no archive. For a file of cases, pass --category NAME.`);
  }
  const config = await loadConfig(flags.config);
  if (config.categories && !Object.hasOwn(config.categories, category)) {
    terminal.warn(`warning: the config has no category "${category}", so none of its settings apply.`);
  }
  const categories = { ...config.categories, [category]: narrowed(config.categories?.[category], flags) };
  const opening = { ...flags, settings: { ...config, categories } };
  await withHindsight(terminal, opening, dryRun ? 'preview' : 'create', async ({ runtime }) => {
    const badRows: { line: number; message: string }[] = [];
    const columns = new Columns();
    const counts = await terminal.withProgress('rows', ({ setTotal, advance }) =>
      importCases(
        runtime,
        columns.watch(
          readRows(file, { ...readingOf(flags), onCount: setTotal }),
          category,
          categories[category]?.links,
        ),
        {
          scope: { tenantId: flags.tenant, category },
          dryRun,
          replace: flags.replace,
          outcomesOnly: flags.outcomes,
          // The secret signs the outcomes of runs, and keys the tokens of redacted numbers.
          onStart: () => requireSecret(runtime, flags.tenant),
          onRows: advance,
          onBadRow: (line: number, message: string): void => {
            terminal.problem(message);
            if (badRows.length < BAD_ROWS_IN_JSON) badRows.push({ line, message });
          },
        },
      ),
    );
    const { rows, added, replaced, outcomes, unchanged, erased, bad } = counts;
    const { allows } = factFilter(categories[category] ?? {}, () => undefined);
    const facts = flags.outcomes ? [] : [...columns.facts].filter(allows);
    if (added > 0 && !columns.hasOutcome) {
      terminal.warn('warning: no row has an outcome. If a column says how the cases ended, name it with --outcome.');
    }
    terminal.result(flags, { dryRun, ...counts, facts, badRows }, [
      `${rows} ${rows === 1 ? 'row' : 'rows'}: ${added} added, ${replaced} replaced, ${outcomes} late outcomes, ${unchanged} there already, ${erased} of erased people, ${bad} bad.`,
      ...(facts.length > 0 ? [`Facts, as your runs must name them: ${facts.join(', ')}`] : []),
      ...(dryRun ? [DRY_RUN] : []),
    ]);
  });
}
