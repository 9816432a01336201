import { spacedWords } from '../core/domain/protected-attributes.js';
import { memoryKey } from '../core/domain/scope.js';
import { isDecisionCategory, labelMeaning, normalizeWord } from '../core/domain/vocabulary.js';
import { messageOf } from '../core/errors.js';
import { readText } from '../core/input/fact-value.js';
import { factKey } from '../core/input/facts.js';
import { strictReader } from '../core/records/pages.js';
import type { Category, Runtime } from '../core/runtime.js';
import { type EntryOptions, toEntry } from './case-note.js';
import type { CaseFile } from './reading/read-cases.js';
import { quoted } from './reading/rows.js';
import { type Survey, type SurveyedCase, type SurveyedColumn, Surveyor } from './survey.js';
import { listed, surveyProblems } from './survey-report.js';

const OUTCOME_NAME =
  /^ (?:(?:loan|account|case|claim|final|credit) )?(?:status|result|label|target|class|risk|y) $| (?:default(?:ed)?|fraud(?:ulent)?|chargeback|charged? off|bad|repaid|fully paid|dlq\w*) /;
const EARLIER = / (?:prior|prev\w*|past|history|hist|file|has|had|num|count|score|address|method) /;
const OUTCOME_WORD = /^(?:repaid|fully paid|default(?:ed)?|charged off|written off|fraud|chargeback|genuine)$/;
/** A column of outcomes has few values. In a shorter file, any column has. */
const OUTCOME_COLUMN = { mostValues: 10, leastCases: 30 };

export interface FileSurvey extends Survey {
  hasOutcomes: boolean;
  /** The columns to leave out because they only number the rows. */
  rowNumbers: string[];
  /** Why the result would be wrong, each with advice. */
  problems: string[];
}

interface SurveyJob extends EntryOptions {
  /** Of an import. A backtest stores nothing, and has rules of its own for dates. */
  runtime?: Runtime;
  replace?: boolean;
  onProgress(done: number, total: number): void;
}

/** Reads a file through, and writes nothing. Bad rows are left for the import to report. */
export async function surveyFile(file: CaseFile, category: Category, job: SurveyJob): Promise<FileSurvey> {
  const { runtime } = job;
  const surveyor = new Surveyor(category);
  const seen = { rows: 0, dates: false, texts: false, verdicts: false, undatedOutcomes: 0 };
  let refusedId: string | undefined;
  for await (const rows of file.groups()) {
    const undatedKeys: string[] = [];
    for (const row of rows.filter((each) => 'case' in each)) {
      const { note, outcome, problem } = toEntry(row, category, job);
      if (problem) continue;
      const label = outcome?.label;
      seen.verdicts ||= outcome?.correct !== undefined;
      if (label !== undefined) surveyor.addLabel(label);
      if (!note) continue;
      const { id, at, facts = {}, decision, caseId, subjectId } = note;
      try {
        if (!refusedId) runtime?.checkNewIds({ 'the id': id, 'the case id': caseId, 'the subject': subjectId });
      } catch (error) {
        refusedId = `Line ${row.line}: ${messageOf(error)} --id and --subject name other columns.`;
      }
      surveyor.addCase({ facts, paths: row.paths, decision, label, at: at === undefined ? undefined : Date.parse(at) });
      seen.dates ||= at !== undefined;
      seen.texts ||= row.case.text !== undefined;
      const needsDate = category.links?.length && label !== undefined && labelMeaning(category, label) !== 'open';
      if (!needsDate || outcome?.at !== undefined || job.lag !== undefined) continue;
      if (id === undefined || job.replace) seen.undatedOutcomes++;
      else undatedKeys.push(memoryKey(job.scope, id));
    }
    // The outcome of a case that is stored already counts as known today, and needs no date.
    if (runtime)
      seen.undatedOutcomes += (await strictReader(runtime.store).get(undatedKeys)).filter((each) => !each).length;
    seen.rows += rows.length;
    job.onProgress(seen.rows, file.count);
  }

  const [survey, sample] = [surveyor.result(), surveyor.sample()];
  const { cases, labels, columns } = survey;
  const decides = isDecisionCategory(category);
  const hasOutcomes = labels.length > 0 || seen.verdicts;
  const mayHideOutcomes = !hasOutcomes && (decides || cases >= OUTCOME_COLUMN.leastCases);
  const problems = [
    refusedId,
    ...columns.map((column) => mayHideOutcomes && unnamedOutcome(column, sample, category, seen.texts)),
    ...surveyProblems(survey, category, 'flags'),
    ...columns.map((column) => mixedUnits(column, sample, category)),
    runtime && missingDates(survey, seen.dates, seen.undatedOutcomes, job.lag),
  ].filter((problem) => typeof problem === 'string');
  const rowNumbers = columns.filter(({ leftOut }) => decides && leftOut?.kind === 'row number').map(({ fact }) => fact);
  return { ...survey, hasOutcomes, rowNumbers, problems };
}

function unnamedOutcome(
  { fact, leftOut }: SurveyedColumn,
  sample: readonly SurveyedCase[],
  category: Category,
  hasTexts: boolean,
): string | undefined {
  const name = spacedWords(fact);
  if (leftOut || category.allowFacts?.map(factKey).includes(factKey(fact)) || EARLIER.test(name)) return;
  const values = [...new Set(sample.map(({ facts }) => normalizeWord(String(facts[fact] ?? ''))))].filter(Boolean);
  const isOutcomeWord = (value: string): boolean =>
    OUTCOME_WORD.test(value) ||
    (labelMeaning(category, value) === 'adverse' && !/^(?:[\d.]+|true|false|yes|no)$/.test(value));
  const [byName, byValues] = [OUTCOME_NAME.test(name), values.some(isOutcomeWord)];
  const decides = isDecisionCategory(category);
  // Texts with a "label" or a "status" may be tickets or examples, and no decisions.
  const isLikely = hasTexts && !decides ? byName && byValues : (byName && values.length > 1) || byValues;
  if (!isLikely || values.length > OUTCOME_COLUMN.mostValues) return;
  const meanings = decides ? '' : ', with --adverse for its bad values and --good for its good ones';
  return `No row has an outcome, and the column ${fact} looks like one: it holds ${listed(values.sort().map(quoted))}. Pass --outcome ${fact}${meanings}. Only if it is known when a case is decided, pass --allow-facts ${fact}.`;
}

/** The reader leaves such amounts as text. Stored without a schema, they would be numbers, and $5 would equal €5. */
function mixedUnits({ fact, leftOut }: SurveyedColumn, sample: SurveyedCase[], category: Category): string | undefined {
  const isLink = category.links?.map(factKey).includes(factKey(fact));
  if (category.facts || isLink || (leftOut && leftOut.kind !== 'leak')) return;
  const texts = new Set(sample.map(({ facts }) => facts[fact]).filter((value) => typeof value === 'string'));
  const amounts = [...texts].filter((text) => typeof readText(text) !== 'string');
  const units = [...new Set(amounts.map((text) => text.replace(/[\d\s.,'()+-]/g, '')))].filter(Boolean);
  if (units.length < 2) return;
  return `The column ${fact} mixes ${listed(units.map(quoted))}. Convert its amounts to one unit, or pass --exclude-facts ${fact}.`;
}

/** A link's history has only the outcomes that were known at the time, so one that is dated today teaches nothing. */
function missingDates(survey: Survey, hasDates: boolean, undatedOutcomes: number, lag?: number): string | undefined {
  if (lag !== undefined && survey.cases > 0 && !hasDates) {
    return "--lag counts from each case's date, and no row has one. Name its column with --at, or leave out --lag.";
  }
  if (undatedOutcomes === 0) return;
  if (hasDates) {
    return `${undatedOutcomes} outcomes have no date, so the history of the links would miss them. Pass --outcome-date COLUMN, or --lag DAYS for how long after a case its outcome is usually known.`;
  }
  const dates = survey.columns.filter(({ type }) => type === 'date').map(({ fact }) => fact);
  if (dates.length === 0) return;
  return `No case has a date, which the history of the links needs. Name its column with --at (${dates.join(' or ')}), and pass --outcome-date COLUMN or --lag DAYS for when the outcomes were known. If no column is the case's date, leave those out with --exclude-facts.`;
}
