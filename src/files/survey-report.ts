import type { CategoryOptions } from '../core/domain/category.js';
import { isDecisionCategory } from '../core/domain/vocabulary.js';
import { quoted } from './reading/rows.js';
import type { Survey, SurveyedColumn } from './survey.js';

const WORDS_SHOWN = 20;
const MEANINGS = { unknown: 'not declared', accept: 'accepts', refer: 'refers' } as Record<string, string | undefined>;

/** Whether a column is stored. An identifier is, for look-ups, though nothing is learned from it. */
export function isKept({ leftOut }: SurveyedColumn, category: CategoryOptions): boolean {
  const dropped = isDecisionCategory(category) ? ['excluded', 'protected', 'row number'] : ['excluded'];
  return !leftOut || !dropped.includes(leftOut.kind);
}

/** Each label and decision with its count and meaning, and each column with what it is worth. */
export function describeSurvey({ labels, decisions, columns }: Survey, category: CategoryOptions): string[] {
  const remark = (column: SurveyedColumn): string => {
    const { leftOut } = column;
    if (!leftOut) return '';
    if (leftOut.kind === 'leak') return 'suspect: known only afterwards?';
    if (leftOut.kind === 'identifier') return 'not learned from: it is an identifier';
    return isKept(column, category) ? `kept, though it ${leftOut.why}` : `left out: it ${leftOut.why}`;
  };
  const columnRow = (column: SurveyedColumn): string[] => {
    const { fact, type = '', missing, auc } = column;
    const share = `${missing > 0 && missing < 0.005 ? '<1' : Math.round(100 * missing)}%`;
    return [fact, type, share, auc?.toFixed(2) ?? '', remark(column)];
  };
  const outcomeRows = labels.map(({ label, ...rest }) => wordRow(label, rest));
  const decisionRows = decisions.map(({ decision, ...rest }) => wordRow(decision, rest));
  return [
    ...table(['outcome', 'count', 'meaning'], outcomeRows, WORDS_SHOWN),
    ...table(['decision', 'count', 'meaning'], decisionRows, WORDS_SHOWN),
    ...table(['column', 'type', 'missing', 'AUC alone', ''], columns.map(columnRow)),
  ];
}

function wordRow(word: string, { count, meaning }: { count: number; meaning: string }): string[] {
  return [quoted(word), String(count), MEANINGS[meaning] ?? meaning];
}

/** What would make the estimate wrong, each with its cure: a flag for a file, and a setting for a store. */
export function surveyProblems(survey: Survey, category: CategoryOptions, cure: 'flags' | 'settings'): string[] {
  if (!isDecisionCategory(category)) return [];
  const problems: string[] = [];
  const undeclared = survey.labels.filter(({ meaning }) => meaning === 'unknown');
  if (undeclared.length > 0) {
    const [adverse, good, open] =
      cure === 'flags' ? ['--adverse', '--good', '--open'] : ['adverseOutcomes', 'goodOutcomes', 'openOutcomes'];
    problems.push(
      `Nothing says what these outcomes mean: ${listed(undeclared.map(({ label, count }) => `${quoted(label)} (${count})`))}. Name each in ${adverse}, in ${good} or, if the case has not ended yet, in ${open}.`,
    );
  }
  const leaks = survey.columns.filter(({ leftOut }) => leftOut?.kind === 'leak');
  if (leaks.length > 0) {
    const names = leaks.map(({ fact }) => fact);
    const [exclude, allow] =
      cure === 'flags'
        ? [`pass --exclude-facts ${names.join(',')}`, '--allow-facts']
        : [`add ${JSON.stringify(names)} to excludeFacts`, 'allowFacts'];
    problems.push(
      `${leaks.map(({ fact, leftOut }) => `${fact} ${leftOut?.why}.`).join(' ')} To go without, ${exclude}. Only if a fact is really known when a case is decided, name it in ${allow}.`,
    );
  }
  return problems;
}

/** What is worth knowing, and makes nothing wrong. */
export function surveyNotes({ cases, labels, decisions, columns }: Survey, category: CategoryOptions): string[] {
  if (isDecisionCategory(category)) {
    const unknown = decisions.filter(({ meaning }) => meaning === 'unknown').map(({ decision }) => quoted(decision));
    if (unknown.length === 0) return [];
    return [
      `These decisions count as neither accepted nor refused: ${listed(unknown)}. Name each in the config's acceptDecisions, referDecisions or adverseDecisions.`,
    ];
  }
  if (cases === 0 || labels.length === 0 || columns.length === 0) return [];
  const leaks = columns.filter(({ leftOut }) => leftOut?.kind === 'leak').map(({ fact }) => fact);
  return [
    `There is no risk estimate until the category says what its outcomes mean. In the config, name the bad ones in adverseOutcomes and the good ones in goodOutcomes${leaks.length > 0 ? `, and add ${JSON.stringify(leaks)} to excludeFacts` : ''}.`,
  ];
}

export function listed(items: readonly string[]): string {
  const more = items.length > WORDS_SHOWN ? ` and ${items.length - WORDS_SHOWN} more` : '';
  return items.slice(0, WORDS_SHOWN).join(', ') + more;
}

function table(head: string[], rows: string[][], most = rows.length): string[] {
  if (rows.length === 0) return [];
  const shown = [head, ...rows.slice(0, most)];
  const widths = head.map((_, i) => Math.max(...shown.map((row) => row[i]?.length ?? 0)));
  const padded = shown.map((row) => row.map((cell, i) => cell.padEnd(widths[i] ?? 0)));
  const more = rows.length > most ? [`and ${rows.length - most} more`] : [];
  return [...padded.map((row) => row.join('  ').trimEnd()), ...more, ''];
}
