import { element, page, renderHtml } from '../../audit/render.js';
import type { DocumentSection } from '../../audit/sections.js';
import { describeComparison } from './describe.js';
import type { ComparedCase, Comparison, Verdict } from './types.js';

/** The report and its changed cases as one page, with the cases that got worse first. */
export function comparisonPage(title: string, report: Comparison): string {
  const changes = (heading: string, effect: ChangeEffect): DocumentSection[] =>
    table(heading, HEAD, report.changes.filter((change) => effectOf(change) === effect).map(cellsOf));
  const failures = report.failed.map(({ id, caseId, reason }) => [caseId ?? id, reason]);
  const sections: DocumentSection[] = [
    { title: 'Report', text: describeComparison(report).join('\n') },
    ...changes('Changed to wrong', 'worse'),
    ...changes('Changed to right', 'better'),
    ...changes('Changed, with no outcome to judge by', 'unknown'),
    ...changes('Changed, at the same cost', 'same'),
    ...table('Failed', ['Case', 'Cause'], failures),
  ];
  return page(
    title,
    sections.map((section) => element('h2', section.title) + renderHtml(section)),
  );
}

type ChangeEffect = 'worse' | 'better' | 'unknown' | 'same';

const HEAD = ['Case', 'Request', 'Recorded', 'Candidate', 'Outcome'];

function table(title: string, head: string[], rows: string[][]): DocumentSection[] {
  return rows.length > 0 ? [{ title: `${title} (${rows.length})`, table: [head, ...rows] }] : [];
}

function effectOf({ recorded, candidate, outcome }: ComparedCase): ChangeEffect {
  if (!outcome || !recorded.meaning || !candidate.meaning) return 'unknown';
  const accepts = candidate.meaning === 'accept';
  if (accepts === (recorded.meaning === 'accept')) return 'same';
  return accepts === outcome.bad ? 'worse' : 'better';
}

function cellsOf({ id, caseId, at, request, recorded, candidate, outcome }: Comparison['changes'][number]): string[] {
  const ending = outcome ? (outcome.label ?? (outcome.bad ? 'bad' : 'good')) : 'unknown';
  return [`${caseId ?? id}, ${at.slice(0, 10)}`, request, said(recorded), said(candidate), ending];
}

function said({ decision = 'went through', decidedBy, reasons = [], flags }: Verdict): string {
  const by = decidedBy ? ` (${decidedBy})` : '';
  const why = reasons.length > 0 ? `: ${reasons.join('; ')}` : '';
  return `${decision}${by}${why}${flags.length > 0 ? ` [flagged: ${flags.join(', ')}]` : ''}`;
}
