import { html } from 'hono/html';
import {
  type Episode,
  episodesOf,
  type IncidentReport,
  latestIncidents,
  reportsOf,
} from '../../../analysis/reports/incidents.js';
import { checkId } from '../../../core/input/arguments.js';
import { type Incident, incidents as incidentsOn } from '../../../memory/assistants/incidents.js';
import { categoryInput, type Page } from '../layout.js';
import { coverage, cursorOf, pager } from '../navigation.js';
import {
  banner,
  type Content,
  card,
  count,
  empty,
  hidden,
  type Markup,
  NONE,
  note,
  shortened,
  table,
  time,
} from '../parts.js';
import type { Visit } from '../visit.js';
import { listIn, nameInput } from '../writes/form.js';

function incidentLink(visit: Visit, of: string, kind: string): Markup {
  return html`<a href="${visit.link('/incident', { of, kind })}">${kind}</a>`;
}

function closeForm(visit: Visit, of: string, { kind, openedAt }: Incident): Content {
  if (!visit.fixed.manages) return undefined;
  return html`<form class="row" method="post" action="${visit.link('/incident', { of, kind })}">${hidden('openedAt', openedAt)}${nameInput(visit)}<button>Close</button></form>`;
}

function openingOf({ was, openedAt = was?.openedAt }: Episode): string | undefined {
  return openedAt === undefined ? undefined : new Date(openedAt).toISOString();
}

function episodeCells(episode: Episode): Content[] {
  const opened = openingOf(episode);
  return [opened ? time(opened) : NONE, episode.openedAt === undefined ? time(episode.at) : 'open', episode.by ?? NONE];
}

/** The address only names the incident. It is the store that says how it stands. */
async function receipt(visit: Visit): Promise<Content> {
  const [of, kind] = listIn(visit.params.changed);
  if (typeof of !== 'string' || typeof kind !== 'string' || !visit.fixed.manages) return undefined;
  const [latest] = await episodesOf(visit.runtime.store, { tenantId: visit.tenantId, category: of, kind });
  if (!latest?.was) return latest && banner('good', `The incident ${kind} is open again.`);
  const undo = html`<form method="post" action="${visit.link('/incident', { of, kind })}">${hidden('act', 'undo')}${hidden('openedAt', openingOf(latest))}<button class="quiet">Undo</button></form>`;
  return banner('good', html`<div class="row receipt"><span>The incident ${kind} is closed.</span>${undo}</div>`);
}

function wordsOf(visit: Visit, { text, said }: IncidentReport): Content {
  if (text || !said) return text ? shortened(text, 1000) : 'The report came with no words';
  return [
    html`<a href="${visit.caseLink(said)}">${shortened(said.request ?? said.text, 300)}</a>`,
    note('The report came with no words. They said this within a minute of it.'),
  ];
}

export async function openIncidents(visit: Visit): Promise<(Incident & { category: string })[]> {
  const { list } = incidentsOn(visit.runtime, visit.report);
  const found = visit.categories.map(async (category) =>
    (await list({ tenantId: visit.tenantId, category })).map((each) => ({ ...each, category })),
  );
  return (await Promise.all(found)).flat();
}

export async function incidents(visit: Visit): Promise<Page> {
  const [done, open, latest] = await Promise.all([
    receipt(visit),
    openIncidents(visit),
    latestIncidents(visit.runtime.store, visit.tenantId),
  ]);
  const rows = open.map((each) => [
    [incidentLink(visit, each.category, each.kind), closeForm(visit, each.category, each)],
    each.category,
    count(each.users),
    time(each.openedAt),
    time(each.lastReportAt),
  ]);
  const closed = latest.flatMap((episode) => {
    const { kind, category = '', openedAt } = episode;
    return openedAt === undefined && visit.categories.includes(category)
      ? [[incidentLink(visit, category, kind), category, ...episodeCells(episode)]]
      : [];
  });
  return {
    title: 'Incidents',
    lead: 'Problems that several users have reported in a short time.',
    filters: categoryInput(visit),
    body: [
      done,
      rows.length > 0
        ? card('Open now', table(['Problem', 'Category', 'Users', 'Opened', 'Last report'], rows))
        : empty('No incident is open', 'One opens when enough users have the same problem.'),
      closed.length > 0 && card('Closed lately', table(['Problem', 'Category', 'Opened', 'Closed', 'By'], closed)),
      coverage(visit),
    ],
  };
}

export async function incident(visit: Visit): Promise<Page> {
  const { runtime, tenantId, params } = visit;
  const [category, kind] = [checkId('The category', params.of), checkId('The problem', params.kind)];
  const [episodes, page, listed] = await Promise.all([
    episodesOf(runtime.store, { tenantId, category, kind }),
    reportsOf(runtime.store, { tenantId, category, kind }, cursorOf(visit)),
    incidentsOn(runtime, visit.report).list({ tenantId, category }),
  ]);
  const open = listed.find((each) => each.kind === kind);
  const rows = page.items.map((report) => [
    wordsOf(visit, report),
    report.userId ? html`<a href="${visit.link('/memories', { q: report.userId })}">${report.userId}</a>` : NONE,
    time(report.at),
  ]);
  return {
    title: `Incident ${kind}`,
    lead: `${category} · ${open ? 'open' : 'not open'}`,
    body: [
      open && closeForm(visit, category, open),
      rows.length > 0
        ? card('Reports, newest first', table(['What they reported', 'User', 'Reported'], rows))
        : empty('No reports', 'They may have been erased.'),
      pager(visit, page),
      episodes.length > 0 && card('Each time it opened', table(['Opened', 'Closed', 'By'], episodes.map(episodeCells))),
    ],
  };
}
