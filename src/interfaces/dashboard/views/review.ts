import { html } from 'hono/html';
import { countWaiting, listMemories, type Row } from '../../../analysis/reports/memories.js';
import { type Taken, takenCases } from '../../../decide/person/taken.js';
import { deskCards, formAround } from '../desk/card-form.js';
import { button, type Card, MOST_AT_ONCE, newCard } from '../desk/cards.js';
import { receiptBanner } from '../desk/receipts.js';
import { count } from '../format.js';
import { select } from '../forms.js';
import { categoryInput } from '../layout.js';
import { requestedCursor, requestedRows } from '../navigation.js';
import { type Content, empty, note, type Page } from '../parts.js';
import type { Params, Visit } from '../visit.js';

/** A filter, or an order by risk, reads this many cases. */
const MOST_ORDERED = 1000;
const KINDS = { referred: 'A decision', flagged: 'A verdict' };
const HOLDERS = { me: 'Me', nobody: 'Nobody', others: 'Others' };
const ORDERS = { newest: 'Newest first', risk: 'Riskiest first', safe: 'Safest first' };

type WhoHas = (run: Row) => Taken | undefined;

/** Which page of which queue a person is on. */
export function queuePlace({ after, before, page, kind, taken, order }: Params): Params {
  return { after, before, page, kind, taken, order };
}

/** Buttons of the form, since a link would lose what is typed. */
function pageButtons(name: [string, string], previous?: string, next?: string): Content {
  return html`<div class="pager">${previous && button('Previous page', ['page', name[0], previous])}${next && button('Next page', ['page', name[1], next])}</div>`;
}

async function queued(visit: Visit, whoHas: WhoHas): Promise<{ runs: Row[]; pages: Content }> {
  const { runtime, tenantId, category, params, fixed } = visit;
  const sign = params.order === 'risk' ? -1 : Number(params.order === 'safe');
  const query = { tenantId, category, flag: 'review', order: params.order === 'newest' ? 'newest' : 'oldest' } as const;
  if (!sign && !params.kind && !params.taken) {
    const page = await listMemories(runtime.store, { ...query, limit: MOST_AT_ONCE }, requestedCursor(visit));
    return { runs: page.items, pages: pageButtons(['before', 'after'], page.previous, page.next) };
  }
  const { items, next } = await listMemories(runtime.store, { ...query, limit: MOST_ORDERED });
  const holder = (by?: string): string => (by ? (by === (fixed.reviewer ?? fixed.name) ? 'me' : 'others') : 'nobody');
  // A case with no estimate comes last in either order.
  const rank = ({ risk }: Row): number => sign && (risk === undefined ? 2 : sign * risk);
  const runs = items
    .filter((run) => !params.kind || params.kind === (run.referred ? 'referred' : 'flagged'))
    .filter((run) => !params.taken || params.taken === holder(whoHas(run)?.by))
    .sort((a, b) => rank(a) - rank(b));
  const [from, to] = requestedRows(visit, MOST_AT_ONCE);
  const page = to / MOST_AT_ONCE;
  const pages = [
    note(`Matching: ${count(runs.length)}${next ? `, among the ${count(MOST_ORDERED)} ${query.order}` : ''}.`),
    pageButtons(['page', 'page'], from > 0 ? `${page - 1}` : undefined, to < runs.length ? `${page + 1}` : undefined),
  ];
  return { runs: runs.slice(from, to), pages };
}

/** `drafts` are the cards of a posted form that are not recorded. Those that have left this page come first. */
export async function review(visit: Visit, drafts: Card[] = []): Promise<Page> {
  const { runtime, tenantId, category, params } = visit;
  const whoHas = await takenCases(runtime, tenantId);
  const [{ runs, pages }, waiting, receipt] = await Promise.all([
    queued(visit, whoHas),
    countWaiting(runtime.store, { tenantId, category }),
    receiptBanner(visit),
  ]);
  const listed = runs
    .map((run) => newCard(visit, run))
    .map((card) => ({ ...card, ...drafts.find(({ suffix }) => suffix === card.suffix), isCarried: false }));
  const cards = [...drafts.filter((draft) => !listed.some(({ suffix }) => suffix === draft.suffix)), ...listed];
  const elsewhere = cards.filter(({ isCarried }) => isCarried).length;
  const none = html`A run comes here when it is referred, or a check finds an issue with it. To judge any other, open it from <a href="${visit.link('/memories')}">Cases</a>.`;
  const body = [
    elsewhere > 0 && note(`Cards on other pages with typing that is not recorded yet: ${elsewhere}.`),
    await deskCards(visit, cards, whoHas),
    runs.length === 0 && empty(waiting > 0 ? 'Nothing more on this page' : 'Nothing awaits review', none),
    pages,
  ];
  return {
    title: 'Review queue',
    lead: `Referrals, and flagged runs with no outcome: ${count(waiting)}.`,
    filters: [
      categoryInput(visit),
      select(visit, 'Waiting for', 'kind', 'Anything', KINDS),
      select(visit, 'Taken by', 'taken', 'Any', HOLDERS),
      select(visit, 'Order', 'order', 'Oldest first', ORDERS),
    ],
    body: [receipt, formAround(visit, queuePlace(params), body, cards.length > 0 || receipt !== undefined)],
  };
}
