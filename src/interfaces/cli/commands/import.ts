import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Command } from 'commander';
import type { CategoryOptions } from '../../../core/domain/category.js';
import { checkNearMiss } from '../../../core/domain/scope.js';
import { labelMeaning } from '../../../core/domain/vocabulary.js';
import { HindsightError } from '../../../core/errors.js';
import { everyCategory, everyTenant } from '../../../core/records/tenants.js';
import { writingScope } from '../../../core/runtime.js';
import { isArchive } from '../../../files/archive.js';
import { importCases } from '../../../files/import-cases.js';
import { saveImportSettings } from '../../../files/import-settings.js';
import { columnName } from '../../../files/reading/rows.js';
import { restore, surveyArchive } from '../../../files/restore.js';
import type { FileSurvey } from '../../../files/survey-file.js';
import { fitAtFlush } from '../../../instance/flush.js';
import { keyFileOf } from '../../../stores/local/key-file.js';
import { type MeaningFlags, withMeaningFlags, withMeanings } from '../category.js';
import { checkFile, stop } from '../file-check.js';
import {
  amount,
  type FileFlags,
  readingOf,
  type StoreFlags,
  storeCommand,
  withFactFlags,
  withFileFlags,
} from '../flags.js';
import { loadConfig } from '../modules.js';
import { FOLDER, withHindsight } from '../open.js';
import { requireSecret } from '../signing.js';
import { settingsText, surveyNotes } from '../survey-report.js';
import type { Terminal } from '../terminal.js';

interface Flags extends StoreFlags, FileFlags, MeaningFlags {
  category?: string;
  lag?: number;
  dryRun?: boolean;
  replace?: boolean;
  outcomes?: boolean;
}

const OF_ARCHIVES = ['store', 'config', 'json', 'dryRun'];
const FLAGGED = [
  'adverseOutcomes',
  'goodOutcomes',
  'openOutcomes',
  'allowFacts',
  'excludeFacts',
  'includeFacts',
  'links',
  'amountFact',
] as const;
const BAD_ROWS_IN_JSON = 1000;
const DRY_RUN = 'Dry run: nothing was written.';

export function addImport(program: Command, terminal: Terminal): void {
  const description =
    'Bring in past cases or late outcomes (CSV, Excel or JSON Lines), or an archive that export wrote.';
  withFileFlags(
    withMeaningFlags(
      storeCommand(program, 'import <file>', description, [
        'import loans.csv --category credit --id "Loan No" --outcome Status --dry-run',
        'import repayments.csv --category credit --outcomes',
        'import backup.jsonl --store firestore://my-project',
      ]),
    )
      .option('--category <name>', 'the category of the cases')
      .option('--outcomes', 'take only the id, outcome and date of each row, for cases or runs that are stored')
      .option('--lag <days>', 'how long after its case an outcome with no date became known', amount)
      .option('--replace', 'let a row overwrite the stored case of its id')
      .option('--dry-run', 'give the same report, and write nothing'),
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
  // The archive is most often of this folder's own store, on its way to another.
  const spareKey = keyFileOf(() => join(FOLDER, 'hindsight.db')).read();
  await withHindsight(terminal, flags, dryRun ? 'preview' : 'create', async ({ runtime }) => {
    const result = await terminal.withProgress('records', ({ setTotal, advance }) => {
      setTotal(survey.records);
      return restore(runtime.store, survey, { dryRun, onRecords: advance, keys: runtime.keys, spareKey });
    });
    const { records, written, unchanged, erased, conflicts } = result;
    terminal.result(flags, { dryRun, ...result }, [
      `${records} records: ${written} written, ${unchanged} there already, ${erased} of people since erased.`,
      ...(dryRun ? [DRY_RUN] : []),
    ]);
    const { refusal } = await runtime.keys.state();
    if (refusal && !dryRun) terminal.warn(`warning: the records can be read, but not added to. ${refusal.message}`);
    for (const tenantId of refusal || dryRun ? [] : await everyTenant(runtime.store))
      for (const scope of await everyCategory(runtime.store, tenantId)) fitAtFlush(runtime, scope);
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
  checkNearMiss(category, Object.keys(config.categories ?? {}));
  if (config.categories && !Object.hasOwn(config.categories, category)) {
    terminal.warn(`warning: the config has no category "${category}", so none of its settings apply.`);
  }
  const own = config.categories?.[category] ?? {};
  const categories = { ...config.categories, [category]: withFactFlags(withMeanings(own, flags), flags) };
  const opening = { ...flags, settings: { ...config, categories } };
  await withHindsight(terminal, opening, dryRun ? 'preview' : 'create', async ({ runtime }) => {
    const scope = writingScope(runtime, { tenantId: flags.tenant, category });
    const settings = runtime.category(category);
    const job = { scope, lag: flags.lag, replace: flags.replace, outcomesOnly: flags.outcomes };
    const checked = await checkFile(terminal, file, flags, settings, {
      ...job,
      store: runtime.store,
      checkNewIds: runtime.checkNewIds,
    });
    const { survey, facts, rowNumbers } = checked;
    const problems = [...checked.problems, ...dateProblems(survey, flags)];
    if (problems.length > 0) return stop(terminal, flags, checked, problems, 'Nothing was stored.');

    // The secret signs the outcomes of runs, and keys the tokens of redacted numbers.
    if (!dryRun) await requireSecret(runtime, flags.tenant);
    await runtime.keys.whenReady(dryRun ? 'read' : 'write', () => undefined);
    const { adverse: adverseOutcomes, good: goodOutcomes, open: openOutcomes, allowFacts, links, amountFact } = flags;
    const flagged = { adverseOutcomes, goodOutcomes, openOutcomes, allowFacts, links, amountFact };
    if (!dryRun) await saveImportSettings(runtime, scope, flagged, survey.cases > 0);
    const parts = Object.entries(readingOf(flags).columns ?? {});
    const badRows: { line: number; message: string }[] = [];
    const counts = await terminal.withProgress('rows', ({ setTotal, advance }) => {
      setTotal(checked.file.count);
      return importCases(runtime, checked.file.rows(), {
        ...job,
        parts: Object.fromEntries(parts.map(([part, column]) => [part, column && columnName(column)])),
        columns: [...survey.header, ...survey.columns.map(({ fact }) => fact)],
        rowNumbers,
        dryRun,
        onRows: advance,
        onBadRow: (line: number, message: string): void => {
          terminal.problem(message);
          if (badRows.length < BAD_ROWS_IN_JSON) badRows.push({ line, message });
        },
      });
    });

    // Every command that writes ends with a flush.
    if (!dryRun) fitAtFlush(runtime, scope);

    const { rows, added, replaced, outcomes, unchanged, erased, bad } = counts;
    if (added > 0 && !survey.hasOutcomes) {
      terminal.warn('warning: no row has an outcome. If a column says how the cases ended, name it with --outcome.');
    }
    const toAdd = settingsToAdd(own, settings, survey);
    const notes = surveyNotes(survey, settings);
    terminal.result(flags, { dryRun, ...counts, facts, badRows, ...checked.report, notes, settings: toAdd }, [
      ...checked.lines,
      `${rows} ${rows === 1 ? 'row' : 'rows'}: ${added} added, ${replaced} replaced, ${outcomes} late outcomes, ${unchanged} there already, ${erased} of erased people, ${bad} bad.`,
      ...(facts.length > 0 ? [`Facts, as your runs must name them: ${facts.join(', ')}`] : []),
      ...notes,
      ...describeSettings(category, toAdd),
      ...(dryRun ? [DRY_RUN] : []),
    ]);
  });
}

/** A link's history has only the outcomes that were known at the time, so one that is dated today teaches nothing. */
function dateProblems({ cases, columns, dated, undatedOutcomes }: FileSurvey, { lag }: Flags): string[] {
  if (lag !== undefined && cases > 0 && !dated) {
    return ["--lag counts from each case's date, and no row has one. Name its column with --at, or leave out --lag."];
  }
  if (undatedOutcomes === 0) return [];
  if (!dated) {
    const dates = columns.filter(({ type }) => type === 'date').map(({ fact }) => fact);
    if (dates.length === 0) return [];
    return [
      `No case has a date, which the history of the links needs. Name its column with --at (${dates.join(' or ')}), and pass --outcome-date COLUMN or --lag DAYS for when the outcomes were known. If no column is the case's date, leave those out with --exclude-facts.`,
    ];
  }
  return [
    `${undatedOutcomes} outcomes have no date, so the history of the links would miss them. Pass --outcome-date COLUMN, or --lag DAYS for how long after a case its outcome is usually known.`,
  ];
}

/** The settings in which the flags have changed the config's, each with its whole new value. */
function settingsToAdd(own: CategoryOptions, used: CategoryOptions, { labels }: FileSurvey): CategoryOptions {
  const changed = FLAGGED.filter((name) => !isDeepStrictEqual(own[name] ?? [], used[name] ?? []));
  const settings: CategoryOptions = Object.fromEntries(changed.map((name) => [name, used[name]]));
  if (!settings.goodOutcomes || own.goodOutcomes) return settings;
  // Of the built-in good labels, only those that the file uses are worth copying.
  const isUnused = (word: string): boolean =>
    labelMeaning({}, word) === 'good' && !labels.some(({ label }) => label === word);
  const goodOutcomes = settings.goodOutcomes.filter((word) => !isUnused(word));
  return goodOutcomes.length > 0 ? { ...settings, goodOutcomes } : settings;
}

function describeSettings(category: string, settings: CategoryOptions): string[] {
  const text = settingsText(settings);
  if (!text) return [];
  return [
    '',
    'Flags do not last. Put these settings in hindsight.config.mjs, which your app and the commands share:',
    `  categories: { ${JSON.stringify(category)}: { ${text} } }`,
  ];
}
