import { html } from 'hono/html';
import { latestIncidents, reportsOf } from '../../../analysis/reports/incidents.js';
import { checkId } from '../../../core/input/arguments.js';
import { type Incident, incidents as incidentsOn } from '../../../memory/assistants/incidents.js';
import { caseLink } from '../cases.js';
import { categoryInput, type Page } from '../layout.js';
import { coverage, cursorOf, pager } from '../navigation.js';
import { type Content, card, count, empty, type Markup, NONE, table, time } from '../parts.js';
import type { Visit } from '../visit.js';
import { nameInput } from '../writes/form.js';

function incidentLink(visit: Visit, of: string, kind: string): Markup {
  return html`<a href="${visit.link('/incident', { of, kind })}">${kind}</a>`;
}

function closeForm(visit: Visit, of: string, kind: string): Content {
  if (!visit.fixed.manages) return undefined;
  return html`<form class="row" method="post" action="${visit.link('/incident', { of, kind })}">${nameInput(visit)}<button>Close</button></form>`;
}

export async function openIncidents(visit: Visit): Promise<(Incident & { category: string })[]> {
  const { list } = incidentsOn(visit.runtime, visit.report);
  const found = visit.categories.map(async (category) =>
    (await list({ tenantId: visit.tenantId, category })).map((each) => ({ ...each, category })),
  );
  return (await Promise.all(found)).flat();
}

export async function incidents(visit: Visit): Promise<Page> {
  const [open, latest] = await Promise.all([
    openIncidents(visit),
    latestIncidents(visit.runtime.store, visit.tenantId),
  ]);
  const rows = open.map(({ kind, category, users, openedAt, lastReportAt }) => [
    [incidentLink(visit, category, kind), closeForm(visit, category, kind)],
    category,
    count(users),
    time(openedAt),
    time(lastReportAt),
  ]);
  const closed = latest.flatMap(({ kind, category = '', openedAt, at, by }) =>
    openedAt === undefined && visit.categories.includes(category)
      ? [[incidentLink(visit, category, kind), category, time(at), by ?? NONE]]
      : [],
  );
  return {
    title: 'Incidents',
    lead: 'Problems that several users have reported in a short time.',
    filters: categoryInput(visit),
    body: [
      rows.length > 0
        ? card('Open now', table(['Problem', 'Category', 'Users', 'Opened', 'Last report'], rows))
        : empty('No incident is open', 'One opens when enough users have the same problem.'),
      closed.length > 0 && card('Closed lately', table(['Problem', 'Category', 'Closed', 'By'], closed)),
      coverage(visit),
    ],
  };
}

export async function incident(visit: Visit): Promise<Page> {
  const { runtime, tenantId, params } = visit;
  const [category, kind] = [checkId('The category', params.of), checkId('The problem', params.kind)];
  const [page, open] = await Promise.all([
    reportsOf(runtime.store, { tenantId, category, kind }, cursorOf(visit)),
    incidentsOn(runtime, visit.report).list({ tenantId, category }),
  ]);
  const isOpen = open.some((each) => each.kind === kind);
  const rows = page.items.map(({ at, userId, said }) => [
    said ? caseLink(visit, said) : 'Nothing of theirs is stored',
    userId === undefined ? NONE : html`<a href="${visit.link('/memories', { q: userId })}">${userId}</a>`,
    time(at),
  ]);
  return {
    title: `Incident ${kind}`,
    lead: `${category} · ${isOpen ? 'open' : 'not open'}`,
    body: [
      isOpen && closeForm(visit, category, kind),
      rows.length > 0
        ? card('Reports, newest first', table(['What the user last said', 'User', 'Reported'], rows))
        : empty('No reports', 'They may have been erased.'),
      pager(visit, page),
    ],
  };
}
