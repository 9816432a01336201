import { html } from 'hono/html';
import { incidents as incidentsOn } from '../../assistants/incidents.js';
import { categoryInput, type Page } from '../layout.js';
import { card, count, coverage, empty, table, time } from '../parts.js';
import type { Visit } from '../visit.js';

export async function incidents(visit: Visit): Promise<Page> {
  const { list } = incidentsOn(visit.runtime, visit.report);
  const found = await Promise.all(
    visit.categories.map(async (category) =>
      (await list({ tenantId: visit.tenantId, category })).map(({ kind, users, openedAt, lastReportAt }) => [
        html`<strong>${kind}</strong>`,
        category,
        count(users),
        time(openedAt),
        time(lastReportAt),
      ]),
    ),
  );
  const rows = found.flat();
  return {
    title: 'Incidents',
    lead: 'Problems that several users have reported in a short time.',
    filters: categoryInput(visit),
    body: [
      rows.length > 0
        ? card('Open now', table(['Problem', 'Category', 'Users', 'Opened', 'Last report'], rows))
        : empty(
            'No incident is open',
            html`Call <code>incidents.report</code> when a user has a problem. One opens when enough users have the same.`,
          ),
      coverage(visit),
    ],
  };
}
