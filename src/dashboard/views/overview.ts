import { html } from 'hono/html';
import { within } from '../../core/time.js';
import { queueTag } from '../../learning/flags.js';
import { calibration } from '../../learning/lesson-book.js';
import { listMemories } from '../../reports/memories.js';
import { stats } from '../../reports/stats.js';
import { confidenceTrend } from '../../reports/trend.js';
import { calibrationChart, trendChart } from '../charts.js';
import { categoryInput, type Page } from '../layout.js';
import { badge, type Content, card, count, coverage, empty, figures, note, percent } from '../parts.js';
import type { Visit } from '../visit.js';
import { memoryTable, noMemories } from './memories.js';

const OUTBOX_WAIT_MS = 1000;

async function accuracy(visit: Visit): Promise<Content> {
  const { runtime, tenantId } = visit;
  const each = await Promise.all(visit.categories.map((category) => calibration(runtime, { tenantId, category })));
  const all = each.flatMap(({ bins }) => bins);
  const bins = (each[0]?.bins ?? []).flatMap(({ from, to }) => {
    const sum = (of: 'verdicts' | 'right'): number =>
      all.reduce((total, bin) => total + (bin.from === from ? bin[of] : 0), 0);
    return sum('verdicts') > 0 ? { from, to, verdicts: sum('verdicts'), right: sum('right') } : [];
  });
  if (bins.length === 0) {
    const next = html`Give some in the <a href="${visit.link('/review')}">review queue</a>, or call <code>recordOutcome</code>.`;
    return [empty('No verdicts yet', next), coverage(visit)];
  }
  const legend = note('Stated across, proved right upwards. Dots under the line were overconfident.');
  return [legend, calibrationChart(bins), coverage(visit)];
}

/** Any read sets a waiting outbox going, and `flush` is how a store tells its size. */
async function outbox({ site: { runtime } }: Visit): Promise<Content> {
  if (!runtime.store.flush) return 'This store has no outbox: every write goes straight to it.';
  const size = await within(OUTBOX_WAIT_MS, runtime.store.flush(), () => undefined);
  if (!size) return [badge('Outbox sending', 'warn'), 'Reload to see what is left.'];
  const { pending, setAside } = size;
  if (pending + setAside === 0) return badge('Outbox empty', 'good');
  return [
    pending > 0 && badge(`${count(pending)} waiting in the outbox`, 'warn'),
    setAside > 0 && badge(`${count(setAside)} refused and set aside`, 'bad'),
    html`Run <code>genkitx-hindsight doctor</code> for the cause and the cure.`,
  ];
}

export async function overview(visit: Visit): Promise<Page> {
  const { runtime, tenantId, category } = visit;
  const [totals, queued, trend, latest, proved, waiting] = await Promise.all([
    stats(runtime, { tenantId, category }),
    runtime.store.count({ tag: queueTag(tenantId, category) }),
    confidenceTrend(runtime.store, tenantId, category),
    listMemories(runtime, { tenantId, category, limit: 5 }),
    accuracy(visit),
    outbox(visit),
  ]);
  const state = visit.degraded.has('store')
    ? badge('Store not fully readable', 'bad')
    : badge('Store answering', 'good');
  const overTime = trend.some(({ confidence }) => confidence !== undefined)
    ? [note('The mean stated confidence in each period.'), trendChart(trend)]
    : empty('No confidence stated yet', html`Return a <code>confidenceScore</code> from the third argument of a run.`);
  const toReview = html`<a href="${visit.link('/review')}">${count(queued.records)} awaiting review</a>`;
  return {
    title: 'Overview',
    lead: [state, waiting],
    filters: categoryInput(visit),
    body: [
      figures([
        ['Memories', count(totals.memories), 'Runs and notes, shared and private'],
        ['Recent', count(totals.recent), 'In the last seven days'],
        ['Reflections', count(totals.reflections), toReview],
        ['Average confidence', percent(totals.averageConfidence), 'As the answers stated it'],
      ]),
      latest.memories.length === 0
        ? noMemories(visit)
        : [
            html`<div class="pair">${card('Confidence over time', overTime)}${card('Stated confidence and real accuracy', proved)}</div>`,
            card('Latest memories', memoryTable(visit, latest.memories)),
          ],
    ],
  };
}
