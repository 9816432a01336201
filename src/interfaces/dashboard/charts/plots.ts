import { type ScaleTime, scaleLinear, scaleSqrt, scaleUtc } from 'd3-scale';
import { area, line } from 'd3-shape';
import { html } from 'hono/html';
import type { Monitoring } from '../../../analysis/monitoring/report.js';
import type { Period } from '../../../analysis/reports/trend.js';
import { DAY_MS } from '../../../core/time.js';
import type { CalibrationBin } from '../../../memory/learning/calibration.js';
import { type Content, count, type Markup, percent, table, time } from '../parts.js';

const [WIDTH, HEIGHT] = [480, 220];
const ACROSS = [48, WIDTH - 40];
const y = scaleLinear([0, 1], [HEIGHT - 28, 12]);

/** The table gives the same figures to a screen reader, and exact ones to anybody. */
function chart(label: string, ticks: [x: number, text: string][], marks: Content, figures: Markup): Markup {
  const grid = [0, 0.25, 0.5, 0.75, 1].map(
    (at) => html`<line x1="${ACROSS[0]}" x2="${ACROSS[1]}" y1="${y(at)}" y2="${y(at)}"/>
      <text x="40" y="${y(at) + 4}" text-anchor="end">${percent(at)}</text>`,
  );
  const names = ticks.map(([x, text]) => html`<text x="${x}" y="${HEIGHT - 6}" text-anchor="middle">${text}</text>`);
  return html`<svg class="chart" viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${label}">${grid}${names}${marks}</svg>
    <details><summary>Show as a table</summary>${figures}</details>`;
}

/** All in one form: days, or where the chart spans less than two, the time of day. */
function timeTicks(x: ScaleTime<number, number>): [number, string][] {
  const [from = 0, to = 0] = x.domain().map(Number);
  const isShort = to - from < 2 * DAY_MS;
  const whole = x.ticks(4).filter((at) => Number(at) % (isShort ? 60_000 : DAY_MS) === 0);
  const named = whole.filter((_, i) => i % Math.ceil(whole.length / 4) === 0);
  return (named.length > 0 ? named : [new Date(from)]).map((at) => [
    x(at),
    at.toISOString().slice(...(isShort ? [11, 16] : [0, 10])),
  ]);
}

export function ratesChart(periods: Monitoring['periods'], figures: Markup): Markup {
  const x = scaleUtc(
    [periods[0], periods.at(-1)].map((each) => Date.parse(each?.from ?? '')),
    ACROSS,
  );
  const series = (rate: 'acceptanceRate' | 'adverseRate', tone: string): Markup => {
    const points = periods.flatMap((each): [number, number][] =>
      each[rate] === undefined ? [] : [[x(Date.parse(each.from)), y(each[rate])]],
    );
    return html`<g class="${tone}"><path class="line" d="${line()(points)}"/>${points.map(([cx, cy]) => html`<circle cx="${cx}" cy="${cy}" r="3.5"/>`)}</g>`;
  };
  return html`<p class="note"><span class="key"></span> accepted <span class="key adverse"></span> ended badly, of those with an outcome</p>
    ${chart('The share of cases that were accepted, and that ended badly, by when they were decided', timeTicks(x), [series('acceptanceRate', ''), series('adverseRate', 'adverse')], figures)}`;
}

export function reliabilityChart(deciles: readonly { predicted: number; observed: number }[]): Markup {
  const x = scaleLinear([0, 1], ACROSS);
  return chart(
    'The share that ended badly, against the estimated risk, for ten groups of cases',
    x.ticks(5).map((at) => [x(at), percent(at)]),
    html`<line class="ideal" x1="${x(0)}" y1="${y(0)}" x2="${x(1)}" y2="${y(1)}"/>${deciles.map(({ predicted, observed }) => html`<circle cx="${x(predicted)}" cy="${y(observed)}" r="4.5"/>`)}`,
    table(
      ['Estimated', 'Ended badly'],
      deciles.map(({ predicted, observed }) => [percent(predicted), percent(observed)]),
    ),
  );
}

export function trendChart(periods: readonly Period[]): Markup {
  const x = scaleUtc([periods[0]?.since ?? 0, periods.at(-1)?.since ?? 0], ACROSS);
  const stated = periods.filter(({ confidence }) => confidence !== undefined);
  const points = stated.map(({ since, confidence = 0 }): [number, number] => [x(since), y(confidence)]);
  const marks = html`<path class="area" d="${area()
    .y0(y(0))
    .y1(([, top]) => top)(points)}"/><path class="line" d="${line()(points)}"/>
    ${points.map(([cx, cy]) => html`<circle cx="${cx}" cy="${cy}" r="3.5"/>`)}`;
  const rows = periods.map((each) => [
    time(new Date(each.since).toISOString()),
    count(each.memories),
    percent(each.confidence),
  ]);
  return chart(
    `Mean confidence went from ${percent(stated[0]?.confidence)} to ${percent(stated.at(-1)?.confidence)}`,
    timeTicks(x),
    marks,
    table(['From', 'Memories', 'Mean confidence'], rows),
  );
}

export function calibrationChart(bins: readonly Omit<CalibrationBin, 'accuracy'>[]): Markup {
  const x = scaleLinear([0, 1], ACROSS);
  const radius = scaleSqrt([0, Math.max(...bins.map(({ verdicts }) => verdicts))], [2.5, 11]);
  const dots = bins.map(
    ({ from, to, right, verdicts }) =>
      html`<circle cx="${x((from + to) / 2)}" cy="${y(right / verdicts)}" r="${radius(verdicts)}"/>`,
  );
  const rows = bins.map(({ from, to, right, verdicts }) => [
    `${percent(from)} to ${percent(to)}`,
    count(verdicts),
    percent(right / verdicts),
  ]);
  return chart(
    'The share of answers that proved right, for each band of stated confidence',
    x.ticks(5).map((at) => [x(at), percent(at)]),
    html`<line class="ideal" x1="${x(0)}" y1="${y(0)}" x2="${x(1)}" y2="${y(1)}"/>${dots}`,
    table(['Stated', 'Verdicts', 'Proved right'], rows),
  );
}
