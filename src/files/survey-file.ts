import { wordsOf } from '../core/domain/protected-attributes.js';
import { type CheckedScope, memoryKey } from '../core/domain/scope.js';
import { isDecisionCategory, labelMeaning, normalizeWord } from '../core/domain/vocabulary.js';
import { hasCode, messageOf } from '../core/errors.js';
import { readText } from '../core/input/fact-value.js';
import { factKey } from '../core/input/facts.js';
import type { Store } from '../core/ports/store.js';
import { whole } from '../core/records/pages.js';
import type { Category, Runtime } from '../core/runtime.js';
import { type Entry, type EntryOptions, entryOf } from './case-note.js';
import { groupsOf } from './groups.js';
import type { ReadRow } from './reading/case-reader.js';
import { MAX_COLUMNS } from './reading/rows.js';
import { type Survey, type SurveyedCase, Surveyor } from './survey.js';

const OUTCOME_NAME =
  /^ (?:(?:loan|account|case|claim|final|credit) )?(?:status|result|label|target|class|risk|y) $| (?:default(?:ed)?|fraud(?:ulent)?|chargeback|charged? off|bad|repaid|fully paid|dlq\w*) /;
const EARLIER = / (?:prior|prev\w*|past|history|hist|file|has|had|num|count|score|address|method) /;
const OUTCOME_WORD = /^(?:repaid|fully paid|default(?:ed)?|charged off|written off|fraud|chargeback|genuine)$/;
/** A column of outcomes has few values. In a shorter file, any column has. */
const OUTCOME_COLUMN = { mostValues: 10, leastCases: 30 };

export interface FileSurvey extends Survey {
  /** The file's own names of its columns. */
  header: string[];
  hasOutcomes: boolean;
  /** Why the first row whose id is a card number or the like cannot be stored. */
  refusedId?: string;
  /** Whether any case has a date. */
  dated: boolean;
  /** Endings with no date, of cases that are not stored yet. They are counted only where the category has links. */
  undatedOutcomes: number;
  /** In a file with no outcomes: the columns that look as if they held them, with their values. */
  likelyOutcomes: { column: string; values: string[] }[];
  /** The columns whose amounts are in several currencies or units. */
  mixedUnits: { column: string; units: string[] }[];
}

export interface SurveyJob extends EntryOptions {
  scope: CheckedScope;
  /** Where some of the cases may be stored already. */
  store?: Store;
  replace?: boolean;
  checkNewIds?: Runtime['checkNewIds'];
  onRows?(count: number): void;
}

/** Reads a file through, and writes nothing. Bad rows are left for the import to report. */
export async function surveyFile(
  category: Category,
  rows: AsyncIterable<ReadRow>,
  job: SurveyJob,
): Promise<FileSurvey> {
  const surveyor = new Surveyor(category);
  const seen = { dates: false, texts: false, verdicts: false };
  const header = new Set<string>();
  let undatedOutcomes = 0;
  let refusedId: string | undefined;
  for await (const group of groupsOf(rows, (row) => ('case' in row ? (row.case.text?.length ?? 0) : 0))) {
    const undatedKeys: string[] = [];
    for (const row of group) {
      if ('error' in row) continue;
      for (const [name] of row.cells ?? []) if (header.size < MAX_COLUMNS) header.add(name);
      const entry = usableEntry(() => entryOf(row, job.scope, category, job));
      if (!entry) continue;
      const outcome = 'note' in entry ? entry.note.outcome : entry.outcome;
      const label = outcome?.label;
      seen.verdicts ||= outcome?.correct !== undefined;
      if (!('note' in entry)) {
        if (label !== undefined) surveyor.addLabel(label);
        continue;
      }
      const { id, at, text } = row.case;
      const { facts = {}, decision, caseId, subjectId } = entry.note;
      try {
        if (!refusedId) job.checkNewIds?.({ 'the id': id, 'the case id': caseId, 'the subject': subjectId });
      } catch (error) {
        refusedId = `Line ${row.line}: ${messageOf(error)}`;
      }
      surveyor.addCase({ facts, paths: row.paths, decision, label, at: at === undefined ? undefined : Date.parse(at) });
      seen.dates ||= at !== undefined;
      seen.texts ||= text !== undefined;
      const isEnding = label !== undefined && labelMeaning(category, label) !== 'open';
      if (!category.links?.length || !isEnding || outcome?.at !== undefined || job.lag !== undefined) continue;
      if (id === undefined || job.replace) undatedOutcomes++;
      else undatedKeys.push(memoryKey(job.scope, id));
    }
    // The outcome of a case that is stored already is news of today, and needs no date.
    const stored = job.store ? await whole(job.store).get(undatedKeys) : [];
    undatedOutcomes += undatedKeys.length - stored.filter(Boolean).length;
    job.onRows?.(group.length);
  }
  const survey = surveyor.result();
  const hasOutcomes = survey.labels.length > 0 || seen.verdicts;
  return {
    ...survey,
    header: [...header],
    hasOutcomes,
    refusedId,
    mixedUnits: category.facts ? [] : mixedUnits(survey, surveyor.sample(), category),
    dated: seen.dates,
    undatedOutcomes,
    likelyOutcomes: hasOutcomes ? [] : likelyOutcomes(survey, surveyor.sample(), category, seen.texts),
  };
}

function usableEntry(read: () => Entry | undefined): Entry | undefined {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, 'invalid_row')) return undefined;
    throw error;
  }
}

function likelyOutcomes(
  { cases, columns }: Survey,
  sample: readonly SurveyedCase[],
  category: Category,
  hasTexts: boolean,
): FileSurvey['likelyOutcomes'] {
  const decides = isDecisionCategory(category);
  if (!decides && cases < OUTCOME_COLUMN.leastCases) return [];
  const allowed = new Set(category.allowFacts?.map(factKey));
  const isOutcomeWord = (value: string): boolean =>
    OUTCOME_WORD.test(value) ||
    (labelMeaning(category, value) === 'adverse' && !/^(?:[\d.]+|true|false|yes|no)$/.test(value));
  return columns.flatMap(({ fact, leftOut }) => {
    const name = wordsOf(fact);
    if (leftOut || allowed.has(factKey(fact)) || EARLIER.test(name)) return [];
    const values = [...new Set(sample.map(({ facts }) => normalizeWord(String(facts[fact] ?? ''))))].filter(Boolean);
    if (values.length > OUTCOME_COLUMN.mostValues) return [];
    // Texts with a "label" or a "status" may be tickets or examples, and no decisions.
    const isNamedSo = values.length > 1 && OUTCOME_NAME.test(name) && (decides || !hasTexts);
    const holdsOutcomes = values.some(isOutcomeWord) && (decides || !hasTexts || OUTCOME_NAME.test(name));
    return isNamedSo || holdsOutcomes ? { column: fact, values: values.sort() } : [];
  });
}

/** The reader leaves such amounts as text. Stored, they would be numbers, and $5 would equal €5. */
function mixedUnits(
  { columns }: Survey,
  sample: readonly SurveyedCase[],
  { links = [] }: Category,
): FileSurvey['mixedUnits'] {
  return columns.flatMap(({ fact, leftOut }) => {
    if ((leftOut && leftOut.kind !== 'leak') || links.some((link) => factKey(link) === factKey(fact))) return [];
    const texts = new Set(sample.map(({ facts }) => facts[fact]).filter((value) => typeof value === 'string'));
    const amounts = [...texts].filter((text) => typeof readText(text) !== 'string');
    const units = [...new Set(amounts.map((text) => text.replace(/[\d\s.,'()+-]/g, '')))].filter(Boolean);
    return units.length > 1 ? { column: fact, units } : [];
  });
}
