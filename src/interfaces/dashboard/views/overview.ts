import { sum } from 'd3-array';
import { html } from 'hono/html';
import { OTHERS } from '../../../analysis/monitoring/totals.js';
import { ACCEPTED, ANY, BAD } from '../../../analysis/reports/list-filter.js';
import { countWaiting, listMemories } from '../../../analysis/reports/memories.js';
import { unlessOutage } from '../../../analysis/reports/read-only.js';
import { confidenceTrend } from '../../../analysis/reports/trend.js';
import type { Report } from '../../../analysis/reports/watch.js';
import { failedTag } from '../../../audit/entries.js';
import { within } from '../../../core/time.js';
import { calibration } from '../../../memory/learning/lesson-book.js';
import { caseTable } from '../case-table.js';
import { diagonalChart, timeChart } from '../charts/plots.js';
import { count, NONE, percent, time } from '../format.js';
import { categoryInput } from '../layout.js';
import type { ListAddress } from '../list-query.js';
import { dateInputs, dateRange } from '../navigation.js';
import {
  anchor,
  badge,
  bullets,
  type Content,
  card,
  figures,
  note,
  type Page,
  pair,
  table,
  tableCard,
} from '../parts.js';
import type { Visit } from '../visit.js';
import { openIncidents } from './incidents.js';
import { noMemories } from './memories.js';
import { unmeasuredNote, warnings } from './monitoring.js';
import { ratesCard } from './monitoring-decisions.js';
import type { Reported } from './monitoring-links.js';
import { ringsCard } from './rings.js';
import { trailLink, trailWarning } from './trail.js';

const OUTBOX_WAIT_MS = 1000;

/** Reports are made for this many of the largest categories. */
const MOST_REPORTED = 12;

async function accuracyCard({ runtime, tenantId }: Visit, category: string): Promise<Content> {
  const bins = (await calibration(runtime, { tenantId, category })).bins.filter(({ verdicts }) => verdicts > 0);
  if (bins.length === 0) return undefined;
  const dots = bins.map((bin) => ({
    predicted: (bin.from + bin.to) / 2,
    observed: bin.right / bin.verdicts,
    cases: bin.verdicts,
  }));
  const rows = bins.map(({ from, to, right, verdicts }) => [
    `${percent(from)} to ${percent(to)}`,
    count(verdicts),
    percent(right / verdicts),
  ]);
  const label = 'The share of answers that proved right, for each band of stated confidence';
  return card('Stated confidence and real accuracy', [
    note('Stated across, proved right upwards. Dots under the line were overconfident.'),
    diagonalChart(label, dots, table(['Stated', 'Verdicts', 'Proved right'], rows)),
  ]);
}

async function confidenceCard({ runtime, tenantId }: Visit, category: string): Promise<Content> {
  const trend = await confidenceTrend(runtime.store, tenantId, category);
  const [times, means] = [trend.map(({ since }) => since), trend.map(({ confidence }) => confidence)];
  const stated = means.filter((mean) => mean !== undefined);
  if (stated.length === 0) return undefined;
  const rows = trend.map((each) => [
    time(new Date(each.since).toISOString()),
    count(each.memories),
    percent(each.confidence),
  ]);
  const label = `Mean confidence went from ${percent(stated[0])} to ${percent(stated.at(-1))}`;
  return card('Confidence over time', [
    note('The mean stated confidence in each period.'),
    timeChart(label, times, { means }, table(['From', 'Memories', 'Mean confidence'], rows)),
  ]);
}

/** The outbox's status. Any read starts its delivery, and `flush` is the only way to learn its size. */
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

/** Each figure opens the cases that it counts. */
function headline(visit: Visit, reports: readonly Reported[], queued: number): Content {
  const total = (of: (report: Report) => number | undefined): number =>
    Math.round(sum(reports, (each) => of(each.report)));
  const opening = (cases: number, address: ListAddress, what = ''): Content =>
    visit.categories.length > MOST_REPORTED
      ? count(cases) + what
      : anchor(visit.datedLink('/memories', { kind: 'run', ...address }), count(cases) + what);
  const decisions = total((report) => sum(Object.values(report.decisions)));
  const known = total((report) => sum(Object.values(report.outcomes)));
  const [decided, ended] = [total((report) => report.decided), total((report) => report.ended)];
  const accepted = total(({ decided = 0, acceptanceRate = 0 }) => acceptanceRate * decided);
  const adverse = total(({ ended = 0, adverseRate = 0 }) => adverseRate * ended);
  const [past, pastKnown] = [
    total(({ imported }) => imported.runs),
    total(({ imported }) => sum(Object.values(imported.outcomes))),
  ];
  const beside = past > 0 && ['Beside ', opening(past, { kind: 'case' }, ' imported cases and notes')];
  const endings = [
    ended > 0
      ? [opening(adverse, { outcome: BAD, matured: '1' }), ` of ${count(ended)} that have ended`]
      : ['Cases decided here: ', opening(known, { outcome: ANY }, ' with an outcome')],
    pastKnown > 0 && ['. ', opening(pastKnown, { kind: 'case', outcome: ANY }, ' imported outcomes'), ' are known'],
  ];
  return figures([
    ['Decisions', opening(decisions, { decision: ANY }), beside],
    [
      'Accepted',
      decided > 0 ? percent(accepted / decided) : NONE,
      [opening(accepted, { decision: ACCEPTED }), ' of them'],
    ],
    ['Ended badly', ended > 0 ? percent(adverse / ended) : NONE, endings],
    ['Awaiting review', anchor(visit.link('/review'), count(queued)), 'Referred, or flagged with no outcome yet'],
  ]);
}

function categoryRow({ visit, category, report }: Reported): Content[] {
  const linked = (kind: 'run' | 'case', name: 'decision' | 'outcome', counts: Record<string, number>): Content => {
    const links = Object.entries(counts).map(([word, cases]) => {
      const href = visit.datedLink('/memories', { category, kind, [name]: word });
      return word === OTHERS
        ? `${count(cases)} others`
        : html`<a class="fact" href="${href}">${count(cases)} ${word}</a> `;
    });
    return links.length > 0 ? links : NONE;
  };
  return [
    anchor(visit.again({ category }), category),
    linked('run', 'decision', report.decisions),
    linked('run', 'outcome', report.outcomes),
    linked('case', 'outcome', report.imported.outcomes),
  ];
}

async function concerns(visit: Visit): Promise<Content[]> {
  const { runtime, tenantId, category } = visit;
  const [trail, open, { records: failed }] = await Promise.all([
    trailWarning(visit),
    openIncidents(visit),
    runtime.store.count({ ...dateRange(visit), tag: failedTag(tenantId, category) }),
  ]);
  return [
    trail,
    open.length > 0 && anchor(visit.link('/incidents'), `Open incidents: ${count(open.length)}.`),
    failed > 0 && anchor(visit.datedLink('/memories', { flag: 'failed' }), `Failed runs: ${count(failed)}.`),
  ].filter(Boolean);
}

export async function overview(visit: Visit): Promise<Page> {
  const { runtime, site, tenantId, category, categories } = visit;
  const range = dateRange(visit);
  const reported = async (name: string): Promise<Reported[]> => {
    const report = await unlessOutage(site.watch.report(runtime, { tenantId, category: name, ...range }));
    if (!report) visit.report({ part: 'report', reason: 'Decisions are not counted until the store has every write.' });
    return report ? [{ visit, category: name, report }] : [];
  };
  const [found, queued, wrong, latest, waiting, rings] = await Promise.all([
    Promise.all(categories.slice(0, MOST_REPORTED).map(reported)),
    countWaiting(runtime.store, { tenantId, category }),
    concerns(visit),
    listMemories(runtime.store, { ...range, tenantId, category, limit: 5, order: 'newest' }),
    outbox(visit),
    ringsCard(visit),
  ]);
  const reports = found.flat().sort((a, b) => b.report.runs - a.report.runs);
  const [first] = reports;
  const charts = await Promise.all(
    first ? [ratesCard(first), confidenceCard(visit, first.category), accuracyCard(visit, first.category)] : [],
  );
  for (const each of reports) wrong.push(...warnings(each).map((warning) => [`${each.category}: `, warning]));
  const isDown = visit.degraded.has('store');
  const quiet = isDown
    ? 'That cannot be told while the store is down.'
    : 'No incident is open, no run failed, and what was measured gives no warning.';
  const others = categories.slice(MOST_REPORTED).map((name) => [' ', anchor(visit.again({ category: name }), name)]);
  const uncounted = others.length > 0 && note(['Not counted here:', others]);
  const head = ['Category', 'Decisions', 'Outcomes', 'Imported'];
  const state = isDown ? badge('Store not fully readable', 'bad') : badge('Store answering', 'good');
  return {
    title: 'Overview',
    lead: [state, waiting, ' ', trailLink(visit)],
    filters: [categoryInput(visit), dateInputs(visit)],
    body: [
      !visit.degraded.has('report') && headline(visit, reports, queued),
      pair(
        tableCard('What was decided, and how it turned out', head, reports.map(categoryRow), uncounted),
        card('Is anything wrong?', [bullets(wrong) || note(quiet), reports.map(unmeasuredNote)]),
      ),
      rings,
      reports.length > 1 &&
        charts.some(Boolean) &&
        note(html`The charts are of <strong>${first?.category}</strong>. Choose another category above for its own.`),
      pair(...charts),
      latest.items.length > 0 ? card('Latest cases', caseTable(visit, latest.items)) : noMemories(visit),
    ],
  };
}
