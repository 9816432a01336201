import { html } from 'hono/html';
import { type Row, toRow } from '../../../analysis/reports/memories.js';
import type { ReportedOutcome } from '../../../core/domain/outcome.js';
import { memoryKey } from '../../../core/domain/scope.js';
import { HindsightError } from '../../../core/errors.js';
import { isLive } from '../../../core/records/record.js';
import { memoryOf, reportedOutcomes } from '../../../memory/records.js';
import { caseLink } from '../cases.js';
import { outcome } from '../format.js';
import { parseList } from '../forms.js';
import { banner, type Content } from '../parts.js';
import type { Visit } from '../visit.js';
import { DESK, ENTER, fieldSuffix, MOST_AT_ONCE, parseSeen, type Seen } from './cards.js';

const SAVED = new Map([
  ['primary', 'The verdict is recorded.'],
  ['repeated', 'That verdict was already recorded.'],
  ['undone', 'The verdict is taken back.'],
  ['decided', 'The decision is recorded.'],
]);

/** A case that was written to, with its new state. `saved` says what was recorded, or where the write waits. */
export interface Done extends Seen {
  saved: string;
}

export function encodeCases(cases: readonly Seen[]): string {
  return JSON.stringify(cases.map(({ category, id, userId, state }) => [category, id, userId, state]));
}

/** The case as it is now, with all its recorded outcomes, oldest first. */
export async function currentCase(
  { runtime, tenantId }: Visit,
  seen: Seen,
): Promise<(Row & { told: ReportedOutcome[] }) | undefined> {
  const [record] = await runtime.store.get([memoryKey({ ...seen, tenantId }, seen.id)]);
  return isLive(record)
    ? { ...toRow(record), told: reportedOutcomes(memoryOf(record), record.events ?? []) }
    : undefined;
}

export async function doneWith(visit: Visit, { category, id, userId }: Seen, saved: string): Promise<Done> {
  const seen = { category, id, userId };
  return { ...seen, saved, state: (await currentCase(visit, seen))?.state };
}

export function gone(): HindsightError {
  return new HindsightError('not_found', 'This case is not in the store. It may have been erased.');
}

export function noticeLink(visit: Visit, { category, id, userId, decision, referred }: Row): Content {
  const href = visit.link('/notice', { of: category, id, user: userId });
  return decision !== undefined && !referred && html`<a href="${href}">Notice for the applicant</a>`;
}

/**
 * The confirmation banner. The URL only names the cases; the store says whether they have the verdicts or the decision.
 */
export async function receiptBanner(visit: Visit): Promise<Content> {
  const { saved = '', done } = visit.params;
  // A form has a page's cards, and those that have left the page with typing on them.
  const named = parseList(done)
    .slice(0, 3 * MOST_AT_ONCE)
    .flatMap((each) => parseSeen(each) ?? []);
  const isDecision = saved === 'decided';
  const rows = (await Promise.all(named.map((seen) => currentCase(visit, seen)))).flatMap((row, i) =>
    row && (isDecision ? row.decidedAt : row.told.length) && row.state === named[i]?.state ? row : [],
  );
  if (!SAVED.has(saved) || rows.length === 0) return undefined;
  const lines = rows.map((row) => {
    const undo = html`<button class="quiet" form="${DESK}" name="case" value="${encodeCases([row])}">Undo</button>`;
    const what = isDecision
      ? html`<span>${row.decision}, by ${row.by}</span>${noticeLink(visit, row)}`
      : html`<span>${outcome(row.outcome)}</span>${saved !== 'undone' && undo}`;
    return html`<div class="row receipt" data-saved="${isDecision ? 'decision' : 'verdict'}${fieldSuffix(visit, row)}" data-state="${row.state}">${caseLink(visit, row)}${what}</div>`;
  });
  const text = saved === 'primary' && rows.length > 1 ? `${rows.length} verdicts are recorded.` : SAVED.get(saved);
  return [banner('good', text), html`<div class="card receipts">${ENTER}${lines}</div>`];
}
