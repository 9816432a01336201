import { labelMeaning } from '../../core/domain/vocabulary.js';
import { HindsightError, messageOf } from '../../core/errors.js';
import { isPlainObject } from '../../core/input/facts.js';
import { parse, TIME } from '../../core/input/schema.js';
import { DAY_MS } from '../../core/time.js';
import type { Case } from '../../files/reading/case.js';
import { isFact, subjectOf } from '../../files/reading/rows.js';
import { folded } from '../../memory/fact-filter.js';
import type { Plan } from './options.js';

/** Undated cases are a minute apart on a made-up clock, so that a replay is the same on any day. */
const UNDATED = { start: Date.UTC(2000, 0, 1), step: 60_000 };

export interface Skipped {
  line: number;
  reason: string;
}

/** The outcome is kept apart from the case, so that it cannot leak. */
export interface TimelineCase {
  line: number;
  case: Omit<Case, 'outcome'>;
  subjectId?: string | string[];
  time: number;
  /** Only a case that is strictly later than `knownAt` may learn of it. */
  outcome?: { label: string; bad: boolean; knownAt: number };
}

export interface Timeline {
  steps: TimelineCase[];
  skipped: Skipped[];
  dated: boolean;
  outcomeDate?: string;
}

/** The cases in time order; those of one moment, and undated ones, in the file's order. */
export async function buildTimeline(plan: Plan): Promise<Timeline> {
  const rows: { line: number; case: Case }[] = [];
  const skipped: Skipped[] = [];
  for await (const row of plan.rows) {
    checkRow(`rows[${rows.length + skipped.length}]`, row);
    if ('error' in row && row.error) skipped.push({ line: row.line, reason: row.error.message });
    else if ('case' in row) rows.push(row);
  }
  // The checks below would blame a missing column.
  if (rows.length === 0 && skipped[0]) throw refusal(`Every row was refused. ${skipped[0].reason}`);
  const cases = rows.map((row) => row.case);
  const dated = cases.some(({ at }) => at !== undefined);
  const named = ['outcome_at', 'outcome_date'].find((name) => cases.some(({ facts }) => name in facts));
  const outcomeDate = plan.outcomeDate ?? (dated && plan.lag === undefined ? named : undefined);
  checkLag(plan.lag, outcomeDate, dated);
  checkLabels(plan, cases);
  const column = dateColumn(outcomeDate, cases);

  const steps: TimelineCase[] = [];
  const ids = new Set<string | undefined>();
  for (const row of rows) {
    const { line, case: given } = row;
    try {
      // A second row of a case could recall the outcome of the first, which is its own.
      if (given.id !== undefined && ids.has(given.id)) throw refusal('Its id is on an earlier line. Keep one row.');
      const time = dated ? parse('Its "at"', TIME, given.at) : UNDATED.start + steps.length * UNDATED.step;
      const { outcome: label, ...rest } = given;
      const facts = Object.entries(given.facts).filter(
        ([name]) => name !== column && isFact(name, plan.settings.links),
      );
      const step: TimelineCase = {
        line,
        time,
        subjectId: subjectOf(given.facts),
        case: { ...rest, facts: Object.fromEntries(facts) },
      };
      const meaning = label ? labelMeaning(plan.settings, label) : undefined;
      if (label && meaning !== 'open') {
        const knownAt =
          column === undefined
            ? time + (plan.lag ?? 0) * (dated ? DAY_MS : UNDATED.step)
            : parse(`Its "${column}"`, TIME, given.facts[column]);
        if (knownAt < time) throw refusal('Its outcome is dated before the case. Correct one of the dates.');
        step.outcome = { label, bad: meaning === 'adverse', knownAt };
      } else if (!label && dated && plan.settings.matures) {
        const { afterDays, as } = plan.settings.matures;
        const knownAt = time + afterDays * DAY_MS;
        if (knownAt <= Date.now())
          step.outcome = { label: as, bad: labelMeaning(plan.settings, as) === 'adverse', knownAt };
      }
      steps.push(step);
      ids.add(given.id);
    } catch (error) {
      skipped.push({ line, reason: messageOf(error) });
    }
  }
  return { steps: steps.sort((a, b) => a.time - b.time), skipped, dated, outcomeDate };
}

function checkRow(name: string, row: unknown): void {
  const { line, error, case: given } = Object(row);
  const hasTexts = ['id', 'text', 'outcome'].every((field) => typeof (given?.[field] ?? '') === 'string');
  const isCase = error === undefined && isPlainObject(given?.facts) && hasTexts;
  if (Number.isFinite(line) && (isCase || error instanceof Error)) return;
  throw refusal(
    `${name} must be a row as readCases yields it: { line, case: { facts, outcome, id, at } }, where facts is an object, and outcome and id are strings.`,
  );
}

function checkLag(lag: number | undefined, outcomeDate: string | undefined, dated: boolean): void {
  if (lag !== undefined && outcomeDate !== undefined) throw refusal('Pass --lag or --outcome-date, and not both.');
  if (lag !== undefined) return;
  if (!dated) {
    throw refusal(
      'The cases have no "at" column, so nothing says when an outcome was known. Pass --lag N (the option lag): how many more cases are decided before it is.',
    );
  }
  if (outcomeDate === undefined) {
    throw refusal('Say when outcomes were known: pass --lag DAYS (the option lag) or --outcome-date COLUMN.');
  }
}

function checkLabels(plan: Plan, cases: readonly Case[]): void {
  const labels = [...new Set(cases.flatMap(({ outcome }) => outcome || []))];
  if (labels.length === 0) throw refusal('No case has an outcome. Name the column of results "outcome".');
  if (!labels.some((label) => labelMeaning(plan.settings, label) === 'adverse'))
    throw refusal(
      `No outcome is adverse (${plan.settings.adverseOutcomes.join(', ')}). Pass --adverse (the setting adverseOutcomes) with the bad ones among: ${labels.slice(0, 10).join(', ')}.`,
    );
  const undeclared = labels.filter((label) => labelMeaning(plan.settings, label) === 'unknown');
  if (undeclared.length > 0)
    throw refusal(
      `The settings do not say what these labels mean: ${undeclared.slice(0, 10).join(', ')}. Pass each with --adverse, --good or --open (the settings adverseOutcomes, goodOutcomes and openOutcomes).`,
    );
}

function dateColumn(outcomeDate: string | undefined, cases: readonly Case[]): string | undefined {
  if (outcomeDate === undefined) return undefined;
  const columns = [...new Set(cases.flatMap(({ facts }) => Object.keys(facts)))];
  const column = columns.find((name) => folded(name) === folded(outcomeDate));
  if (column === undefined) throw refusal(`--outcome-date names no column. The columns are: ${columns.join(', ')}.`);
  return column;
}

function refusal(message: string): HindsightError {
  return new HindsightError('invalid_argument', message);
}
