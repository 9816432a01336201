import { html } from 'hono/html';
import { countWaiting, listMemories, type Row } from '../../../analysis/reports/memories.js';
import { decisionOf } from '../../../audit/decisions.js';
import type { Risk } from '../../../core/domain/assessment.js';
import { isLive } from '../../../core/records/record.js';
import { caseLink, factList, nameOf, whoDecided } from '../cases.js';
import { categoryInput, type Page } from '../layout.js';
import { cursorOf, numberedPager, pager, stretchOf } from '../navigation.js';
import { badge, type Content, count, empty, type Markup, note, percent, shortened, time } from '../parts.js';
import type { Visit } from '../visit.js';
import { type Form, nameInput } from '../writes/form.js';
import { MOST_AT_ONCE, placeOf, receiptBanner } from '../writes/receipts.js';
import { suffixOf, verdictFields } from '../writes/verdict-form.js';
import { issueList, reasonList, text } from './decision-parts.js';

/** "Riskiest first" orders this many of the oldest. */
const MOST_ORDERED = 1000;
const FACTS_ON_A_CARD = 24;

/** The facts that moved the estimate most come first. */
async function item(visit: Visit, run: Row, typed?: Form): Promise<Markup> {
  const [record] = run.audit === undefined || run.risk === undefined ? [] : await visit.runtime.store.get([run.audit]);
  const risk = isLive(record) ? (decisionOf(record).learned?.risk as Risk | undefined) : undefined;
  const weightOf = (name: string): number => Math.abs(risk?.factors.find(({ fact }) => fact === name)?.effect ?? 0);
  const facts = Object.entries(run.facts ?? {}).sort(([a], [b]) => weightOf(b) - weightOf(a));
  const confidence = run.confidenceScore !== undefined && `confidence ${percent(run.confidenceScore)} · `;
  const who = whoDecided(run);
  const verdict = html`<div class="row verdict">${verdictFields(run, suffixOf(run), typed)}<button>Record verdicts</button></div>`;
  // Right or Wrong would not decide the case, so a referral is offered neither.
  const referral = note(
    html`Referred. It waits here until a person decides it with <code>genkitx-hindsight override</code>.`,
  );
  return html`<article class="card"><h2>${caseLink(visit, run)}</h2>
    ${note([run.decision && badge(run.decision), who && `${who} · `, confidence, run.category, ' · ', time(run.at), ' ', run.userId && badge('private')])}
    ${run.request?.trim() !== nameOf(run) && text(shortened(run.request ?? '', 400))}${factList(facts, FACTS_ON_A_CARD)}
    ${risk && html`<p><strong>Risk ${percent(risk.probability)}</strong>, against ${percent(risk.overall)} overall. ${risk.reasons.length > 0 && `Raised because ${risk.reasons.join('; ')}.`}</p>`}
    <div class="answer">${text(shortened(run.response ?? '', 600))}${reasonList(run)}</div>${issueList(run)}
    ${run.referred ? referral : verdict}</article>`;
}

async function queued(visit: Visit): Promise<{ runs: Row[]; pages: Content }> {
  const { runtime, tenantId, category, params } = visit;
  const query = { tenantId, category, flag: 'review', order: 'oldest' } as const;
  if (params.order !== 'risk') {
    const page = await listMemories(runtime.store, { ...query, limit: MOST_AT_ONCE }, cursorOf(visit));
    return { runs: page.items, pages: pager(visit, page) };
  }
  const { items, next } = await listMemories(runtime.store, { ...query, limit: MOST_ORDERED });
  const stretch = stretchOf(visit, MOST_AT_ONCE);
  const cut = next && note(`These are the riskiest of the ${count(MOST_ORDERED)} that have waited longest.`);
  const runs = items.sort((a, b) => (b.risk ?? -1) - (a.risk ?? -1)).slice(...stretch);
  return { runs, pages: [cut, numberedPager(visit, stretch, items.length)] };
}

/** One form holds every card, so that recording one loses nothing that was typed on another. */
export async function review(visit: Visit, typed?: Form): Promise<Page> {
  const { runtime, tenantId, category, params, fixed } = visit;
  const [{ runs, pages }, waiting, receipt] = await Promise.all([
    queued(visit),
    countWaiting(runtime.store, { tenantId, category }),
    receiptBanner(visit),
  ]);
  const cards = await Promise.all(runs.map((run) => item(visit, run, typed)));
  const form = html`<form class="stack" method="post" action="${visit.link('/verdict', placeOf(visit))}" autocomplete="off">
    <div class="row">${nameInput(visit)}${note('The button on any card records every card on which you chose Right or Wrong.')}</div>${cards}</form>`;
  const none = html`A run comes here when it is referred, or a check finds an issue with it. To judge any other, open it from <a href="${visit.link('/memories')}">Cases</a>.`;
  return {
    title: 'Review queue',
    lead: [
      `Referrals, and flagged runs with no outcome: ${count(waiting)}.`,
      fixed.reviewer && ` Verdicts are recorded as ${fixed.reviewer}.`,
    ],
    filters: [
      categoryInput(visit),
      html`<label>Order<select name="order"><option value="">Oldest first</option><option value="risk" ${params.order === 'risk' && 'selected'}>Riskiest first</option></select></label>`,
    ],
    body: [
      receipt,
      runs.length > 0 ? form : empty(waiting > 0 ? 'Nothing more on this page' : 'Nothing awaits review', none),
      pages,
    ],
  };
}
