import { html } from 'hono/html';
import {
  type Episode,
  type IncidentReport,
  latestIncidents,
  listEpisodes,
  listReports,
} from '../../../analysis/reports/incidents.js';
import { parse, TIME } from '../../../core/input/schema.js';
import type { IncidentTopic } from '../../../memory/assistants/incident-records.js';
import { type Incident, incidents as incidentsOn, reopenIncident } from '../../../memory/assistants/incidents.js';
import { count, NONE, shortened, time } from '../format.js';
import { author, type Form, parseList, type Reply, signedForm, undoBanner } from '../forms.js';
import { categoryInput } from '../layout.js';
import { coverage, pager, requestedCursor } from '../navigation.js';
import { anchor, banner, type Content, empty, type Markup, note, type Page, tableCard } from '../parts.js';
import type { Visit } from '../visit.js';

function problemOn(visit: Visit): IncidentTopic {
  return { ...visit.scope, kind: visit.required('kind', 'The problem') };
}

function incidentLink(visit: Visit, of: string, kind: string): Markup {
  return anchor(visit.link('/incident', { of, kind }), kind);
}

function closeForm(visit: Visit, of: string, { kind, openedAt }: Incident): Content {
  return visit.fixed.manages && signedForm(visit, visit.link('/incident', { of, kind }), { openedAt }, 'Close');
}

function openingTime({ was, openedAt = was?.openedAt }: Episode): string | undefined {
  return openedAt === undefined ? undefined : new Date(openedAt).toISOString();
}

function episodeCells(episode: Episode): Content[] {
  const opened = openingTime(episode);
  return [opened ? time(opened) : NONE, episode.openedAt === undefined ? time(episode.at) : 'open', episode.by ?? NONE];
}

/** The confirmation banner. The URL only names the incident; its state comes from the store. */
async function receipt(visit: Visit): Promise<Content> {
  const [of, kind] = parseList(visit.params.changed);
  if (typeof of !== 'string' || typeof kind !== 'string' || !visit.fixed.manages) return undefined;
  const [latest] = await listEpisodes(visit.runtime.store, { tenantId: visit.tenantId, category: of, kind });
  if (!latest?.was) return latest && banner('good', `The incident ${kind} is open again.`);
  const undo = { act: 'undo', openedAt: openingTime(latest) };
  return undoBanner(`The incident ${kind} is closed.`, visit.link('/incident', { of, kind }), undo);
}

function reportedWords(visit: Visit, { text, said }: IncidentReport): Content {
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
      tableCard('Open now', ['Problem', 'Category', 'Users', 'Opened', 'Last report'], rows) ||
        empty('No incident is open', 'One opens when enough users have the same problem.'),
      tableCard('Closed lately', ['Problem', 'Category', 'Opened', 'Closed', 'By'], closed),
      coverage(visit),
    ],
  };
}

export async function incident(visit: Visit): Promise<Page> {
  const [{ runtime }, problem] = [visit, problemOn(visit)];
  const { tenantId, category, kind } = problem;
  const [episodes, page, listed] = await Promise.all([
    listEpisodes(runtime.store, problem),
    listReports(runtime.store, problem, requestedCursor(visit)),
    incidentsOn(runtime, visit.report).list({ tenantId, category }),
  ]);
  const open = listed.find((each) => each.kind === kind);
  const rows = page.items.map((report) => [
    reportedWords(visit, report),
    report.userId ? html`<a href="${visit.link('/memories', { q: report.userId })}">${report.userId}</a>` : NONE,
    time(report.at),
  ]);
  return {
    title: `Incident ${kind}`,
    lead: `${category} · ${open ? 'open' : 'not open'}`,
    body: [
      open && closeForm(visit, category, open),
      tableCard('Reports, newest first', ['What they reported', 'User', 'Reported'], rows) ||
        empty('No reports', 'They may have been erased.'),
      pager(visit, page),
      tableCard('Each time it opened', ['Opened', 'Closed', 'By'], episodes.map(episodeCells)),
    ],
  };
}

/** A form names the episode that was on the screen, so that a later one is not closed unseen. */
export async function closeIncident(visit: Visit, form: Form): Promise<Reply> {
  const { hindsight, runtime } = visit.site;
  const [problem, { act, openedAt }] = [problemOn(visit), form];
  const isDone = await (act === 'undo'
    ? reopenIncident(runtime, problem, parse('The opening', TIME, openedAt))
    : hindsight.incidents.close({ ...problem, openedAt, by: author(visit, form) }));
  if (isDone) return visit.link('/incidents', { changed: JSON.stringify([problem.category, problem.kind]) });
  const page = await incident(visit);
  const warning = 'Nothing was changed: this incident has closed or opened again since you saw it. Here it is now.';
  return { page: { ...page, body: [banner('warn', warning), page.body] }, status: 409 };
}
