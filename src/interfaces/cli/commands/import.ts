import { join } from 'node:path';
import type { CategoryOptions } from '../../../core/domain/category.js';
import { HindsightError } from '../../../core/errors.js';
import { everyCategory, everyTenant } from '../../../core/records/tenants.js';
import { writingScope } from '../../../core/runtime.js';
import { isArchive } from '../../../files/archive.js';
import { importCases } from '../../../files/import-cases.js';
import { saveImportSettings, settingsText, settingsToAdd } from '../../../files/import-settings.js';
import { openCases } from '../../../files/reading/read-cases.js';
import { restore, surveyArchive } from '../../../files/restore.js';
import { type FileSurvey, surveyFile } from '../../../files/survey-file.js';
import { describeSurvey, isKept, surveyNotes } from '../../../files/survey-report.js';
import { fitAtFlush } from '../../../instance/flush.js';
import { keyFileOf } from '../../../stores/local/key-file.js';
import { configWith, withFlags } from '../category.js';
import type { Cli } from '../command.js';
import { addFileOptions, amount, type FileFlags, readOptions } from '../flags.js';
import { loadConfig } from '../modules.js';
import { FOLDER, type Session } from '../open.js';
import { requireSecret } from '../signing.js';
import { EXIT, type Terminal } from '../terminal.js';

type ImportFlags = FileFlags & { lag?: number; dryRun?: boolean; replace?: boolean; outcomes?: boolean };

const ARCHIVE_FLAGS = ['store', 'config', 'json', 'dryRun'];
const BAD_ROWS_IN_JSON = 1000;
const DRY_RUN = 'Dry run: nothing was written.';

export function addImport(program: Cli): void {
  const command = program
    .define('import <file>', 'Bring in past cases or late outcomes (CSV, Excel or JSON Lines), or an archive.')
    .example('import loans.csv --category credit --id "Loan No" --outcome Status --dry-run')
    .example('import repayments.csv --category credit --outcomes')
    .example('import backup.jsonl --store firestore://my-project')
    .settingOptions()
    .option('--category <name>', 'the category of the cases')
    .option('--outcomes', 'take only the id, outcome and date of each row, for cases or runs that are stored')
    .option('--lag <days>', 'how long after its case an outcome with no date became known', amount)
    .option('--replace', 'let a row overwrite the stored case of its id')
    .option('--dry-run', 'give the same report, and write nothing');
  addFileOptions(command);
  command.action(async (path: string, flags: ImportFlags): Promise<void> => {
    if (isArchive(path)) return importArchive(command, path, flags);
    const { category } = flags;
    if (category === undefined) {
      throw new HindsightError('invalid_argument', `${path} is no archive. For a file of cases, pass --category NAME.`);
    }
    const own = await loadConfig(flags.config);
    const config = configWith(own, { ...flags, category }, withFlags);
    if (own.categories && !Object.hasOwn(own.categories, category)) {
      command.terminal.warn(`warning: the config has no category "${category}", so none of its settings apply.`);
    }
    await command.openStoreWith<ImportFlags>(config, flags.dryRun ? 'preview' : 'create', (session) =>
      importFile(session, path, own.categories?.[category] ?? {}),
    );
  });
}

async function importArchive(command: Cli, path: string, flags: ImportFlags): Promise<void> {
  if (Object.keys(flags).some((flag) => !ARCHIVE_FLAGS.includes(flag))) {
    const message = `${path} is an archive, which is imported whole. Pass only --store, --config, --json and --dry-run.`;
    throw new HindsightError('invalid_argument', message);
  }
  const { dryRun = false } = flags;
  const survey = await surveyArchive(path);
  // The archive is most often of this folder's own store, on its way to another.
  const spareKey = keyFileOf(() => join(FOLDER, 'hindsight.db')).read();
  await command.openStore(dryRun ? 'preview' : 'create', async ({ runtime, terminal }) => {
    const { store, keys } = runtime;
    const result = await terminal.withProgress('records', (onProgress) =>
      restore(store, survey, { dryRun, onProgress, keys, spareKey }),
    );
    const { records, written, unchanged, erased, conflicts } = result;
    const counts = `${records} records: ${written} written, ${unchanged} there already, ${erased} of people since erased.`;
    terminal.result({ dryRun, ...result }, dryRun ? [counts, DRY_RUN] : [counts]);
    if (conflicts)
      terminal.problem(
        `${conflicts} memories were left out: the store has others under their ids. Use an empty store.`,
      );
    if (dryRun) return;
    const { refusal } = await keys.state();
    if (refusal) return terminal.warn(`warning: the records can be read, but not added to. ${refusal.message}`);
    for (const tenantId of await everyTenant(store))
      for (const scope of await everyCategory(store, tenantId)) fitAtFlush(runtime, scope);
  });
}

/** `own` is the category's settings without the flags. */
async function importFile(session: Session<ImportFlags>, path: string, own: CategoryOptions): Promise<void> {
  const { runtime, terminal, flags } = session;
  const { dryRun = false } = flags;
  const scope = writingScope(runtime, session.scope);
  const category = runtime.category(scope.category);
  const file = await openCases(path, readOptions(flags));
  const job = { scope, lag: flags.lag, replace: flags.replace, outcomesOnly: flags.outcomes, dryRun };
  const survey = await terminal.withProgress('rows looked at', (onProgress) =>
    surveyFile(file, category, { ...job, runtime, onProgress }),
  );
  if (survey.problems.length > 0) return stop(terminal, survey, category, 'Nothing was stored.');
  const { labels, decisions, columns } = survey;

  // The secret signs the outcomes of runs, and keys the tokens of redacted numbers.
  if (!dryRun) await requireSecret(runtime, scope.tenantId);
  await runtime.keys.whenReady(dryRun ? 'read' : 'write', () => undefined);
  const flagged = { ...flags, adverseOutcomes: flags.adverse, goodOutcomes: flags.good, openOutcomes: flags.open };
  if (!dryRun) await saveImportSettings(runtime, scope, flagged, survey.cases > 0);
  const badRows: { line: number; message: string }[] = [];
  const onBadRow = (line: number, message: string): void => {
    terminal.problem(message);
    if (badRows.length < BAD_ROWS_IN_JSON) badRows.push({ line, message });
  };
  const counts = await terminal.withProgress('rows', (onProgress) =>
    importCases(runtime, file, { ...job, survey, onProgress, onBadRow }),
  );
  // Every command that writes ends with a flush.
  if (!dryRun) fitAtFlush(runtime, scope);

  const { rows, added, replaced, outcomes, unchanged, erased, bad } = counts;
  if (added > 0 && !survey.hasOutcomes) {
    terminal.warn('warning: no row has an outcome. If a column says how the cases ended, name it with --outcome.');
  }
  const facts = columns.filter((column) => isKept(column, category)).map(({ fact }) => fact);
  const [settings, notes] = [settingsToAdd(own, category, survey), surveyNotes(survey, category)];
  const advice = [
    '',
    'Flags do not last. Put these settings in hindsight.config.mjs, which your app and the commands share:',
    `  categories: { ${JSON.stringify(scope.category)}: { ${settingsText(settings)} } }`,
  ];
  terminal.result({ dryRun, ...counts, facts, badRows, labels, decisions, columns, notes, settings }, [
    ...describeSurvey(survey, category),
    `${rows} ${rows === 1 ? 'row' : 'rows'}: ${added} added, ${replaced} replaced, ${outcomes} late outcomes, ${unchanged} there already, ${erased} of erased people, ${bad} bad.`,
    ...(facts.length > 0 ? [`Facts, as your runs must name them: ${facts.join(', ')}`] : []),
    ...notes,
    ...(Object.keys(settings).length > 0 ? advice : []),
    ...(dryRun ? [DRY_RUN] : []),
  ]);
}

/** Ends a command with a file's report and every problem. */
export function stop(terminal: Terminal, survey: FileSurvey, category: CategoryOptions, consequence: string): void {
  const { problems, labels, decisions, columns } = survey;
  const error = { code: 'invalid_file', message: [...problems, consequence].join(' ') };
  terminal.result({ error, problems, labels, decisions, columns }, describeSurvey(survey, category));
  for (const problem of problems) terminal.warn(`error: ${problem}`);
  terminal.warn(consequence);
  terminal.exitCode = EXIT.unusable;
}
