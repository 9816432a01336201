import { html } from 'hono/html';
import type { Memory } from '../../core/domain/memory.js';
import { reviewQueue } from '../../reports/review-queue.js';
import { categoryInput, type Page } from '../layout.js';
import { badge, empty, type Markup, memoryLink, note, pager, share, shortened, time } from '../parts.js';
import { savedBanner, verdictForm } from '../verdict.js';
import type { Visit } from '../visit.js';
import { issueList, text } from './decision-parts.js';

const PAGE = 10;

function item(visit: Visit, run: Memory): Markup {
  return html`<article class="card"><h2>${memoryLink(visit, run, run.request ?? run.text)}</h2>
    ${note([run.decision && badge(run.decision), share(run.confidenceScore), ' · ', run.category, ' · ', time(run.at), ' ', run.userId && badge('private')])}
    ${text(shortened(run.response ?? '', 600))}${issueList(run)}${verdictForm(visit, run)}</article>`;
}

export async function review(visit: Visit): Promise<Page> {
  const { runtime, tenantId, category, params, fixed } = visit;
  const { runs, next } = await reviewQueue(runtime, { tenantId, category, after: params.after, limit: PAGE });
  const none = html`A run comes here when its reflection finds an issue. To judge any other, open it from <a href="${visit.link('/memories')}">Memories</a>.`;
  return {
    title: 'Review queue',
    lead: [
      'Flagged runs with no outcome, oldest first.',
      fixed.reviewer && ` Verdicts are recorded as ${fixed.reviewer}.`,
    ],
    filters: categoryInput(visit),
    body: [
      savedBanner(visit),
      runs.length > 0 ? runs.map((run) => item(visit, run)) : empty('Nothing awaits review', none),
      pager(visit, next),
    ],
  };
}
