import { html } from 'hono/html';
import { type Row, rowOf } from '../../../analysis/reports/memories.js';
import type { Told } from '../../../core/domain/outcome.js';
import { memoryKey } from '../../../core/domain/scope.js';
import { isLive } from '../../../core/records/record.js';
import { memoryOf, toldOf } from '../../../memory/records.js';
import { caseLink } from '../cases.js';
import { banner, type Content, hidden, outcome } from '../parts.js';
import type { Visit } from '../visit.js';
import { listIn } from './form.js';

export const MOST_AT_ONCE = 10;

const SAVED = new Map([
  ['primary', 'The verdict is recorded.'],
  ['repeated', 'That verdict was already recorded.'],
  ['outbox', 'The verdict is kept, and will reach the store when that is up again.'],
  ['volatile', 'The verdict is only on a disk that vanishes with this server. Tell whoever runs the system.'],
  ['undone', 'The verdict is taken back.'],
]);

/** One case, and the state in which a person saw it or left it. */
export interface Seen {
  category: string;
  id: string;
  userId?: string;
  state?: string;
}

export function receiptOf(cases: readonly Seen[]): string {
  return JSON.stringify(cases.map(({ category, id, userId, state }) => [category, id, userId, state]));
}

export function seenIn(value: unknown): Seen | undefined {
  const [category, id, userId, state] = (Array.isArray(value) ? value : []).map((each) =>
    typeof each === 'string' ? each : undefined,
  );
  return category && id ? { category, id, userId, state } : undefined;
}

/** The case as it is now, with all that was told of its outcome, oldest first. */
export async function current({ runtime, tenantId }: Visit, seen: Seen): Promise<(Row & { told: Told[] }) | undefined> {
  const [record] = await runtime.store.get([memoryKey({ ...seen, tenantId }, seen.id)]);
  return isLive(record) ? { ...rowOf(record), told: toldOf(memoryOf(record), record.events ?? []) } : undefined;
}

/** The address only names the cases. It is the store that says whether they have the verdicts. */
export async function receiptBanner(visit: Visit): Promise<Content> {
  const { saved = '', done } = visit.params;
  const named = listIn(done)
    .slice(0, MOST_AT_ONCE)
    .flatMap((each) => seenIn(each) ?? []);
  const rows = await Promise.all(named.map((seen) => current(visit, seen)));
  const judged = rows.flatMap((row, i) => (row?.told.length && row.state === named[i]?.state ? row : []));
  if (!SAVED.has(saved) || judged.length === 0) return undefined;
  const lines = judged.map((row) => {
    const action = visit.link('/undo', { from: visit.path, ...placeOf(visit) });
    const undo = html`<form method="post" action="${action}">${hidden('case', receiptOf([row]))}${hidden('by', visit.fixed.name ?? row.told.at(-1)?.by)}<button class="quiet">Undo</button></form>`;
    return html`<div class="row receipt">${caseLink(visit, row)}<span>${outcome(row.outcome)}</span>${saved !== 'undone' && undo}</div>`;
  });
  const text = saved === 'primary' && judged.length > 1 ? `${judged.length} verdicts are recorded.` : SAVED.get(saved);
  return [banner(saved === 'volatile' ? 'warn' : 'good', text), html`<div class="card receipts">${lines}</div>`];
}

/** Which page of the queue a person is on. */
export function placeOf({ params: { after, before, order, page } }: Visit): Record<string, string | undefined> {
  return { after, before, order, page };
}
