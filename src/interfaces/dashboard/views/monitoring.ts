import { html } from 'hono/html';
import { deciderLines, deciderName, triageLines } from '../../../analysis/monitoring/describe.js';
import { LEAST_GROUP } from '../../../analysis/monitoring/fairness.js';
import type { Comparison, Monitoring } from '../../../analysis/monitoring/report.js';
import { DRIFT_DAYS } from '../../../analysis/reports/watch.js';
import { hasCode } from '../../../core/errors.js';
import { within } from '../../../core/time.js';
import { modelCard } from '../../../evidence/risk/card.js';
import { type Bar, bars } from '../charts/bars.js';
import { ratesChart, reliabilityChart } from '../charts/plots.js';
import { categoryInput, type Page } from '../layout.js';
import { dateInputs, dateRange } from '../navigation.js';
import { forOneCategory } from '../one-category.js';
import { badge, type Content, card, count, fields, note, pair, percent, table, time, words } from '../parts.js';
import type { Visit } from '../visit.js';

/** The usual marks of a large shift and of a badly calibrated estimate. */
const LARGE_DRIFT = 0.25;
const POOR_CALIBRATION = 0.1;
const MOST_BARS = 8;
const MOST_OVERRULINGS = 20;
const FIT_WAIT_MS = 2000;

/** What in a report someone should look into. */
export function concernsIn({ drift, groups, holdout, risk }: Monitoring): string[] {
  const drifted = drift.filter(({ psi }) => psi > LARGE_DRIFT).map(({ fact }) => words(fact));
  return [
    drifted.length > 0 && `Cases have changed in: ${drifted.slice(0, MOST_BARS).join(', ')}.`,
    ...groups.map(
      ({ fact, value, ratio, underFourFifths }) =>
        underFourFifths &&
        `The group ${fact} ${value} is accepted at ${ratio.toFixed(2)} times the rate of the best-treated group.`,
    ),
    holdout?.finding === 'lower with memory' && 'Decisions are right less often with memory than without.',
    (risk?.calibrationError ?? 0) > POOR_CALIBRATION &&
      `The risk estimate has been off by ${percent(risk?.calibrationError)} on average.`,
  ].filter((each) => each !== false);
}

function decidersCard(report: Monitoring): Content {
  const lines = [...deciderLines(report), ...(report.triage ? triageLines(report.triage) : [])];
  return (
    lines.length > 0 &&
    card(
      'Who decided',
      lines.map((line) => html`<p>${line}</p>`),
    )
  );
}

function overrulingsCard({ overrulings }: Monitoring): Content {
  if (!overrulings) return undefined;
  const rows = overrulings
    .slice(0, MOST_OVERRULINGS)
    .map(({ decidedBy, by, over, overRule, from, to, ...ended }) => [
      `${deciderName(decidedBy, by)} over ${deciderName(over, overRule)}`,
      `${from ?? 'no decision'} to ${to}`,
      count(ended.cases),
      `${count(ended.right)} right, ${count(ended.wrong)} wrong, ${count(ended.unknown)} unknown`,
    ]);
  return card('Who overruled whom', [
    note('The commonest first. A declined case seldom has an outcome, so it stays unknown.'),
    table(['Who', 'Change', 'Cases', 'The new decision proved'], rows),
  ]);
}

function holdoutCard({ holdout }: Monitoring): Content {
  if (!holdout) return undefined;
  const bar = <Count extends string>(
    name: string,
    of: Count,
    { withMemory, without, difference, finding }: Comparison<Count>,
  ): Bar => ({
    name: [
      name,
      note(
        `${count(withMemory[of])} of ${count(withMemory.runs)} with, ${count(without[of])} of ${count(without.runs)} without`,
      ),
    ],
    value: difference.estimate,
    interval: [difference.low, difference.high],
    text: [`${difference.estimate > 0 ? '+' : ''}${(100 * difference.estimate).toFixed(0)} points`, note(finding)],
  });
  const rows = [
    bar('Proved right', 'right', holdout),
    bar('Accepted', 'accepted', holdout.acceptance),
    bar('Ended badly', 'adverse', holdout.adverse),
  ];
  const widest = Math.max(0.1, ...rows.flatMap(({ interval = [] }) => interval.map(Math.abs)));
  return card('Does memory help?', [
    note('Cases decided with memory, less those of the holdout. The line is a 95% interval.'),
    bars(rows, [-widest, widest]),
  ]);
}

function driftCard({ drift }: Monitoring, { params }: Visit): Content {
  if (drift.length === 0) return undefined;
  const rows = drift
    .slice(0, MOST_BARS)
    .map(({ fact, psi }) => ({ name: words(fact), value: psi, text: psi.toFixed(2), adverse: psi > LARGE_DRIFT }));
  const period = params.from ? 'This period' : `The last ${DRIFT_DAYS} days of runs`;
  return card('Drift', [
    note(
      `${period} against the cases before, by the population stability index. Past the line, at ${LARGE_DRIFT}, a shift is large.`,
    ),
    bars(rows, [0, Math.max(2 * LARGE_DRIFT, drift[0]?.psi ?? 0)], LARGE_DRIFT),
  ]);
}

function fairnessCard({ groups, proxies }: Monitoring): Content {
  if (groups.length === 0) return undefined;
  const rows = groups.map(
    ({ fact, value, runs, accepted, ratio, low, high, underFourFifths, adverseRate }): Bar => ({
      name: [
        `${words(fact)} ${value}`,
        note(
          `${count(accepted)} of ${count(runs)} accepted${adverseRate === undefined ? '' : `, ${percent(adverseRate)} ended badly`}`,
        ),
      ],
      value: ratio,
      interval: [low, high],
      text: [ratio.toFixed(2), ' ', underFourFifths && badge('under 4/5', 'bad')],
      adverse: underFourFifths,
    }),
  );
  const standIns = proxies.slice(0, 4).map(({ fact, of }) => `${words(fact)} (for ${words(of)})`);
  return card('Fairness', [
    note(
      `Acceptance against the best-treated group, with a line at four fifths. Groups under ${LEAST_GROUP} are hidden. This is a screen, and no legal finding.`,
    ),
    bars(rows, [0, 1.2], 0.8),
    standIns.length > 0 && note(`Facts that give a group away: ${standIns.join(', ')}.`),
  ]);
}

async function modelCards(visit: Visit, category: string, { risk }: Monitoring): Promise<Content[]> {
  const { runtime } = visit.site;
  const settings = runtime.category(category);
  if (!settings.adverseOutcomes?.length || settings.risk === false) return [];
  const reading = modelCard(runtime, { tenantId: visit.tenantId, category }).catch(unlessOutage);
  const model = await within<Awaited<typeof reading> | 'late'>(FIT_WAIT_MS, reading, () => 'late');
  if (!model || model === 'late')
    return [
      card(
        'Model card',
        note(
          model
            ? 'The risk estimate is being fitted. Reload in a moment.'
            : 'There is no risk estimate yet. It needs outcomes of both kinds.',
        ),
      ),
    ];
  const weights = model.shapes
    .slice(0, MOST_BARS)
    .map(({ fact, weight }) => ({ name: words(fact), value: weight, text: weight.toFixed(2) }));
  const { overruled } = risk ?? {};
  const about = fields({
    'Learned from': html`${count(model.cases)} outcomes, ${count(model.adverse)} of them bad, up to ${time(model.through)}`,
    'On unseen cases': `AUC ${model.auc.toFixed(2)}, calibration error ${percent(model.calibrationError)}`,
    'In live use': risk?.auc !== undefined && `AUC ${risk.auc.toFixed(2)} on ${count(risk.known)} runs with an outcome`,
    Overruled: overruled && `in ${percent(overruled.rate)} of decisions`,
    Version: model.version,
  });
  return [
    card('Model card', [
      about,
      weights.length > 0 && [
        note('How far each fact moves the risk, on average, in log odds.'),
        bars(weights, [0, weights[0]?.value ?? 1]),
      ],
    ]),
    card('Estimated risk and real outcomes', [
      note('Estimated across, ended badly upwards. Dots on the line were estimated well.'),
      reliabilityChart(risk?.deciles ?? model.deciles),
      note(model.warning),
    ]),
  ];
}

export function unlessOutage(error: unknown): undefined {
  if (!hasCode(error, 'store_unavailable')) throw error;
}

/** One category's report, as charts. A part with nothing measured is left out. */
export async function monitoringCards(visit: Visit, category: string, report: Monitoring): Promise<Content[]> {
  const hasRates = report.periods.some(
    ({ acceptanceRate, adverseRate }) => (acceptanceRate ?? adverseRate) !== undefined,
  );
  return [
    hasRates && card('Decisions and outcomes over time', ratesChart(report.periods)),
    decidersCard(report),
    overrulingsCard(report),
    holdoutCard(report),
    driftCard(report, visit),
    fairnessCard(report),
    ...(await modelCards(visit, category, report)),
  ];
}

export async function monitoring(visit: Visit): Promise<Page> {
  const page = await forOneCategory(visit, async ({ site, tenantId, params }, category) => {
    const report = await site.watch.report(visit.runtime, { tenantId, category, ...dateRange(params) });
    return { body: pair(...(await monitoringCards(visit, category, report))) };
  });
  return { title: 'Monitoring', filters: [categoryInput(visit), dateInputs(visit)], ...page };
}
