import { html } from 'hono/html';
import type { Monitoring } from '../../../analysis/monitoring/report.js';
import { OTHERS } from '../../../analysis/monitoring/totals.js';
import { type Imported, importedOf } from '../../../analysis/reports/imported.js';
import { ACCEPTED, ANY, BAD } from '../../../analysis/reports/list-filter.js';
import { countWaiting, listMemories, type MemoryFilter, tagFor } from '../../../analysis/reports/memories.js';
import { confidenceTrend } from '../../../analysis/reports/trend.js';
import { hasCode } from '../../../core/errors.js';
import { within } from '../../../core/time.js';
import { calibration } from '../../../memory/learning/lesson-book.js';
import { caseTable } from '../case-table.js';
import { calibrationChart, trendChart } from '../charts/plots.js';
import { categoryInput, type Page } from '../layout.js';
import { type ListAddress, listLink } from '../list-address.js';
import { again, dateInputs, dateRange } from '../navigation.js';
import { badge, type Content, card, count, figures, NONE, note, pair, percent, table } from '../parts.js';
import type { Visit } from '../visit.js';
import { openIncidents } from './incidents.js';
import { noMemories } from './memories.js';
import { gapsIn, warningsIn } from './monitoring.js';
import { ratesCard } from './monitoring-decisions.js';
import { ringsCard } from './rings.js';
import { trailWarning } from './trail.js';

const OUTBOX_WAIT_MS = 1000;

/** Reports are made for this many of the largest categories. */
const MOST_REPORTED = 12;

async function accuracy(visit: Visit, category: string): Promise<Content> {
  const bins = (await calibration(visit.runtime, { tenantId: visit.tenantId, category })).bins.filter(
    ({ verdicts }) => verdicts > 0,
  );
  const legend = note('Stated across, proved right upwards. Dots under the line were overconfident.');
  return bins.length > 0 && card('Stated confidence and real accuracy', [legend, calibrationChart(bins)]);
}

async function confidence({ runtime, tenantId }: Visit, category: string): Promise<Content> {
  const trend = await confidenceTrend(runtime.store, tenantId, category);
  const isStated = trend.some((period) => period.confidence !== undefined);
  return (
    isStated && card('Confidence over time', [note('The mean stated confidence in each period.'), trendChart(trend)])
  );
}

/** Any read sets a waiting outbox going, and `flush` is how a store tells its size. */
async function outbox({ site: { runtime }, fixed }: Visit): Promise<Content> {
  if (!runtime.store.flush) return undefined;
  const size = await within(OUTBOX_WAIT_MS, runtime.store.flush(), () => undefined);
  if (!size) return [badge('Outbox sending', 'warn'), 'Reload to see what is left.'];
  const { pending, setAside } = size;
  if (pending + setAside === 0) return badge('Outbox empty', 'good');
  // The numbers are those of all tenants.
  const counted = (writes: number): string => (fixed.tenantId === undefined ? count(writes) : 'Writes');
  return [
    pending > 0 && badge(`${counted(pending)} waiting in the outbox`, 'warn'),
    setAside > 0 && badge(`${counted(setAside)} refused and set aside`, 'bad'),
    html`Whoever runs the system can see why with <code>genkitx-hindsight doctor</code>.`,
  ];
}

type Reported = Monitoring & { category: string; imported: Imported };

/** Each figure opens the cases that it counts. */
function headline(visit: Visit, reports: readonly Reported[], toReview: Content): Content {
  const { from, to } = visit.params;
  const total = (of: (report: Reported) => number): number =>
    Math.round(reports.reduce((all, report) => all + of(report), 0));
  const opening = (text: string, address: ListAddress): Content =>
    visit.categories.length > MOST_REPORTED
      ? text
      : html`<a href="${listLink(visit, { from, to, kind: 'run', ...address })}">${text}</a>`;
  const [decisions, known] = [total(({ decisions }) => sum(decisions)), total(({ outcomes }) => sum(outcomes))];
  const [decided, ended] = [total(({ decided = 0 }) => decided), total(({ ended = 0 }) => ended)];
  const accepted = total(({ decided = 0, acceptanceRate = 0 }) => acceptanceRate * decided);
  const adverse = total(({ ended = 0, adverseRate = 0 }) => adverseRate * ended);
  const [past, pastKnown] = [total(({ imported }) => imported.rows), total(({ imported }) => sum(imported.outcomes))];
  const bad = opening(count(adverse), { outcome: BAD, matured: '1' });
  return figures([
    [
      'Decisions',
      opening(count(decisions), { decision: ANY }),
      past > 0 && ['Beside ', opening(`${count(past)} imported cases and notes`, { kind: 'case' })],
    ],
    [
      'Accepted',
      percent(decided > 0 ? accepted / decided : undefined),
      [opening(count(accepted), { decision: ACCEPTED }), ' of them'],
    ],
    [
      'Ended badly',
      percent(ended > 0 ? adverse / ended : undefined),
      [
        ended > 0
          ? [bad, ` of ${count(ended)} that have ended`]
          : ['Of the cases decided here, ', opening(`${count(known)} have an outcome`, { outcome: ANY })],
        pastKnown > 0 && [
          '. ',
          opening(`${count(pastKnown)} imported outcomes`, { kind: 'case', outcome: ANY }),
          ' are known',
        ],
      ],
    ],
    ['Awaiting review', toReview, 'Referred, or flagged with no outcome yet'],
  ]);
}

function sum(counts: Record<string, number>): number {
  return Object.values(counts).reduce((total, each) => total + each, 0);
}

function categoryRow(visit: Visit, { category, decisions, outcomes, imported }: Reported): Content[] {
  const { from, to } = visit.params;
  const linked = (kind: 'run' | 'case', name: 'decision' | 'outcome', counts: Record<string, number>): Content =>
    sum(counts) === 0
      ? NONE
      : Object.entries(counts).map(([label, cases]) =>
          label === OTHERS
            ? `${count(cases)} others`
            : html`<a class="fact" href="${listLink(visit, { category, from, to, kind, [name]: label })}">${count(cases)} ${label}</a> `,
        );
  return [
    html`<a href="${again(visit, { category })}">${category}</a>`,
    linked('run', 'decision', decisions),
    linked('run', 'outcome', outcomes),
    linked('case', 'outcome', imported.outcomes),
  ];
}

function concernsCard(
  visit: Visit,
  reports: readonly Reported[],
  failed: number,
  incidents: number,
  trail: Content,
): Content {
  const { from, to } = visit.params;
  const watched = reports.map((report) => ({ visit, category: report.category, report }));
  const items = [
    trail,
    incidents > 0 && html`<a href="${visit.link('/incidents')}">Open incidents: ${count(incidents)}.</a>`,
    failed > 0 &&
      html`<a href="${visit.link('/memories', { from, to, flag: 'failed' })}">Failed runs: ${count(failed)}.</a>`,
    ...watched.flatMap((each) => warningsIn(each).map((warning) => html`${each.category}: ${warning}`)),
  ].filter(Boolean);
  const quiet = visit.degraded.has('store')
    ? 'That cannot be told while the store is down.'
    : 'No incident is open, no run failed, and what was measured gives no warning.';
  return card('Is anything wrong?', [
    items.length > 0 ? html`<ul>${items.map((item) => html`<li>${item}</li>`)}</ul>` : note(quiet),
    watched.map(gapsIn),
  ]);
}

function unlessOutage(error: unknown): undefined {
  if (!hasCode(error, 'store_unavailable')) throw error;
}

export async function overview(visit: Visit): Promise<Page> {
  const { runtime, site, tenantId, category, categories } = visit;
  const range = dateRange(visit.params);
  const counted = async (flag?: MemoryFilter['flag']): Promise<number> =>
    (await runtime.store.count({ ...range, tag: tagFor({ tenantId, category, flag }) })).records;
  const reported = async (each: string): Promise<Reported[]> => {
    const report = await site.watch.report(runtime, { tenantId, category: each, ...range }).catch(unlessOutage);
    const imported = report && (await importedOf(runtime, { tenantId, category: each, ...range }).catch(unlessOutage));
    if (!imported)
      visit.report({ part: 'report', reason: 'Decisions are not counted until the store has every write.' });
    return imported ? [{ ...report, category: each, imported }] : [];
  };
  const [found, queued, failed, incidents, latest, waiting, trail, rings] = await Promise.all([
    Promise.all(categories.slice(0, MOST_REPORTED).map(reported)),
    countWaiting(runtime.store, { tenantId, category }),
    counted('failed'),
    openIncidents(visit),
    listMemories(runtime.store, { ...range, tenantId, category, limit: 5, order: 'newest' }),
    outbox(visit),
    trailWarning(visit),
    ringsCard(visit),
  ]);
  const reports = found.flat().sort((a, b) => b.runs - a.runs);
  const [first] = reports;
  const charts =
    first &&
    (
      await Promise.all([
        ratesCard({ visit, category: first.category, report: first }),
        confidence(visit, first.category),
        accuracy(visit, first.category),
      ])
    ).flat();
  const isDown = visit.degraded.has('store');
  const others = categories
    .slice(MOST_REPORTED)
    .map((each) => html` <a href="${again(visit, { category: each })}">${each}</a>`);
  return {
    title: 'Overview',
    lead: [
      isDown ? badge('Store not fully readable', 'bad') : badge('Store answering', 'good'),
      waiting,
      html` <a href="${visit.link('/trail')}">Check the trail</a>`,
    ],
    filters: [categoryInput(visit), dateInputs(visit)],
    body: [
      !visit.degraded.has('report') &&
        headline(visit, reports, html`<a href="${visit.link('/review')}">${count(queued)}</a>`),
      pair(
        reports.length > 0 &&
          card('What was decided, and how it turned out', [
            table(
              ['Category', 'Decisions', 'Outcomes', 'Imported'],
              reports.map((report) => categoryRow(visit, report)),
            ),
            others.length > 0 && note(['Not counted here:', others]),
          ]),
        concernsCard(visit, reports, failed, incidents.length, trail),
      ),
      rings,
      reports.length > 1 &&
        charts?.some(Boolean) &&
        note(html`The charts are of <strong>${first?.category}</strong>. Choose another category above for its own.`),
      charts && pair(...charts),
      latest.items.length > 0 ? card('Latest cases', caseTable(visit, latest.items)) : noMemories(visit),
    ],
  };
}
