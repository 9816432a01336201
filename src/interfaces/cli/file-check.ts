import { isDecisionCategory } from '../../core/domain/vocabulary.js';
import type { Category } from '../../core/runtime.js';
import { type CaseFile, openCases } from '../../files/reading/read-cases.js';
import { quoted } from '../../files/reading/rows.js';
import type { Survey } from '../../files/survey.js';
import { type FileSurvey, type SurveyJob, surveyFile } from '../../files/survey-file.js';
import { type FileFlags, readingOf } from './flags.js';
import { describeSurvey, isKept, listed, surveyProblems } from './survey-report.js';
import { EXIT, type Terminal } from './terminal.js';

export interface CheckedFile {
  file: CaseFile;
  survey: FileSurvey;
  /** The facts to keep, and those that are left out because they only number the rows. */
  facts: string[];
  rowNumbers: string[];
  /** The survey for a program, and for a person. */
  report: Omit<Survey, 'cases'>;
  lines: string[];
  problems: string[];
}

/** Looks at a file of cases before a command acts on it. */
export async function checkFile(
  terminal: Terminal,
  path: string,
  flags: FileFlags,
  category: Category,
  job: SurveyJob,
): Promise<CheckedFile> {
  const file = await openCases(path, readingOf(flags));
  const survey = await terminal.withProgress('rows looked at', ({ setTotal, advance }) => {
    setTotal(file.count);
    return surveyFile(category, file.rows(), { ...job, onRows: advance });
  });
  const { labels, decisions, columns, likelyOutcomes } = survey;
  const decides = isDecisionCategory(category);
  const meanings = decides ? '' : ', with --adverse for its bad values and --good for its good ones';
  const unnamed = likelyOutcomes.map(
    ({ column, values }) =>
      `No row has an outcome, and the column ${column} looks like one: it holds ${listed(values.map(quoted))}. Pass --outcome ${column}${meanings}. Only if it is known when a case is decided, pass --allow-facts ${column}.`,
  );
  const mixed = survey.mixedUnits.map(
    ({ column, units }) =>
      `The column ${column} mixes ${listed(units.map(quoted))}. Convert its amounts to one unit, or pass --exclude-facts ${column}.`,
  );
  return {
    file,
    survey,
    facts: columns.filter((column) => isKept(column, category)).map(({ fact }) => fact),
    rowNumbers: columns.filter(({ leftOut }) => decides && leftOut?.kind === 'row number').map(({ fact }) => fact),
    report: { labels, decisions, columns },
    lines: describeSurvey(survey, category),
    problems: [
      ...(survey.refusedId ? [`${survey.refusedId} --id and --subject name other columns.`] : []),
      ...unnamed,
      ...surveyProblems(survey, category, 'flags'),
      ...mixed,
    ],
  };
}

/** Ends a command with the report and every problem. */
export function stop(
  terminal: Terminal,
  flags: { json?: boolean },
  { report, lines }: CheckedFile,
  problems: string[],
  consequence: string,
): void {
  const error = { code: 'invalid_file', message: [...problems, consequence].join(' ') };
  terminal.result(flags, { error, problems, ...report }, lines);
  for (const problem of problems) terminal.warn(`error: ${problem}`);
  terminal.warn(consequence);
  terminal.exitCode = EXIT.unusable;
}
