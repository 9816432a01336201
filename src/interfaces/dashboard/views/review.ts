import { html } from 'hono/html';
import { countWaiting, listMemories, type Row } from '../../../analysis/reports/memories.js';
import type { Risk } from '../../../core/domain/assessment.js';
import { messageOf } from '../../../core/errors.js';
import { type Taken, takenCases } from '../../../decide/person/taken.js';
import { caseLink, decisionBadge, factList, nameOf, whoDecided } from '../cases.js';
import { categoryInput, type Page } from '../layout.js';
import { cursorOf, stretchOf } from '../navigation.js';
import { badge, type Content, count, empty, type Markup, note, percent, shortened, time } from '../parts.js';
import type { Params, Visit } from '../visit.js';
import { button } from '../writes/buttons.js';
import { type Card, cardOf, hasDraft, MOST_AT_ONCE } from '../writes/cards.js';
import { riskOf } from '../writes/decision-form.js';
import { cardFields, carried, formAround } from '../writes/desk-form.js';
import { current, receiptBanner } from '../writes/receipts.js';
import { issueList, reasonList, text } from './decision-parts.js';

/** A filter, or an order by risk, goes through this many. */
const MOST_ORDERED = 1000;
const FACTS_ON_A_CARD = 24;
const CHOICES = {
  kind: ['Waiting for', { '': 'Anything', referred: 'A decision', flagged: 'A verdict' }],
  taken: ['Taken by', { '': 'Any', me: 'Me', nobody: 'Nobody', others: 'Others' }],
  order: ['Order', { '': 'Oldest first', newest: 'Newest first', risk: 'Riskiest first', safe: 'Safest first' }],
} as const;

type WhoHas = (run: Row) => Taken | undefined;

/** Which page of which queue a person is on. */
export function placeOf({ after, before, page, kind, taken, order }: Params): Params {
  return { after, before, page, kind, taken, order };
}

/** The facts that moved the estimate most come first. */
function summary(visit: Visit, run: Row, risk?: Risk): Markup {
  const weightOf = (name: string): number => Math.abs(risk?.factors.find(({ fact }) => fact === name)?.effect ?? 0);
  const facts = Object.entries(run.facts ?? {}).sort(([a], [b]) => weightOf(b) - weightOf(a));
  const confidence =
    !run.overruled?.length && run.confidenceScore !== undefined && `confidence ${percent(run.confidenceScore)} · `;
  const who = whoDecided(run);
  return html`<h2>${caseLink(visit, run)}</h2>
    ${note([decisionBadge(visit, run), ' ', who && `${who} · `, confidence, run.category, ' · ', time(run.at), ' ', run.userId && badge('private')])}
    ${run.request?.trim() !== nameOf(run) && text(shortened(run.request ?? '', 400))}${factList(facts, FACTS_ON_A_CARD)}
    ${risk && html`<p><strong>Risk ${percent(risk.probability)}</strong>, against ${percent(risk.overall)} overall. ${risk.reasons.length > 0 && `Raised because ${risk.reasons.join('; ')}.`}</p>`}
    <div class="answer">${text(shortened(run.response ?? '', 600))}${reasonList(run)}</div>${issueList(run)}`;
}

/** A card whose case cannot be read still has what was typed on it. */
export async function deskCards(visit: Visit, cards: Card[], whoHas?: WhoHas): Promise<Content> {
  const unread = (error: unknown): undefined => {
    visit.report({ part: 'store', reason: messageOf(error) });
  };
  const takenOf = whoHas ?? (await takenCases(visit.runtime, visit.tenantId).catch(unread));
  const articles = cards.map(async (card): Promise<Content> => {
    if (card.isCarried) return [carried(card)];
    const row = card.row ?? (await current(visit, card).catch(unread));
    const risk = await riskOf(visit, row).catch(unread);
    const state = hasDraft(card) || card.problem ? card.state : (row?.state ?? card.state);
    const fields = cardFields(visit, { ...card, row, state }, risk, row && takenOf?.(row));
    return html`<article class="card" id="card${card.suffix}">${row ? summary(visit, row, risk) : html`<h2>${card.id}</h2>`}${fields}</article>`;
  });
  const refused = cards
    .filter(({ problem }) => problem)
    .map(({ suffix, id, row }) => html` <a href="#card${suffix}">${shortened(row ? nameOf(row) : id, 60)}</a>`);
  const warning = cards.length > 1 && refused.length > 0 && html`<p class="banner bad">Not recorded:${refused}</p>`;
  return [warning, await Promise.all(articles)];
}

/** Buttons of the form, since a link would lose what is typed. */
function pager(name: [string, string], previous?: string, next?: string): Content {
  return html`<div class="pager">${previous && button('Previous page', ['page', name[0], previous])}${next && button('Next page', ['page', name[1], next])}</div>`;
}

async function queued(visit: Visit, whoHas: WhoHas): Promise<{ runs: Row[]; pages: Content }> {
  const { runtime, tenantId, category, params, fixed } = visit;
  const sign = params.order === 'risk' ? -1 : Number(params.order === 'safe');
  const query = { tenantId, category, flag: 'review', order: params.order === 'newest' ? 'newest' : 'oldest' } as const;
  if (!sign && !params.kind && !params.taken) {
    const { items, previous, next } = await listMemories(
      runtime.store,
      { ...query, limit: MOST_AT_ONCE },
      cursorOf(visit),
    );
    return { runs: items, pages: pager(['before', 'after'], previous, next) };
  }
  const { items, next } = await listMemories(runtime.store, { ...query, limit: MOST_ORDERED });
  const holder = (by?: string): string => (by ? (by === (fixed.reviewer ?? fixed.name) ? 'me' : 'others') : 'nobody');
  // A case with no estimate comes last in either order.
  const rank = ({ risk }: Row): number => sign && (risk === undefined ? 2 : sign * risk);
  const runs = items
    .filter((run) => !params.kind || params.kind === (run.referred ? 'referred' : 'flagged'))
    .filter((run) => !params.taken || params.taken === holder(whoHas(run)?.by))
    .sort((a, b) => rank(a) - rank(b));
  const [from, to] = stretchOf(visit, MOST_AT_ONCE);
  const page = to / MOST_AT_ONCE;
  const pages = [
    note(`Matching: ${count(runs.length)}${next ? `, among the ${count(MOST_ORDERED)} ${query.order}` : ''}.`),
    pager(['page', 'page'], from > 0 ? `${page - 1}` : undefined, to < runs.length ? `${page + 1}` : undefined),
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
    .map((run) => cardOf(visit, run))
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
      Object.entries(CHOICES).map(
        ([name, [label, options]]) =>
          html`<label>${label}<select name="${name}">${Object.entries(options).map(([value, shown]) => html`<option value="${value}" ${params[name] === value && 'selected'}>${shown}</option>`)}</select></label>`,
      ),
    ],
    body: [receipt, formAround(visit, placeOf(params), body, cards.length > 0 || receipt !== undefined)],
  };
}
