import { type ScaleTime, scaleLinear, scaleSqrt, scaleUtc } from 'd3-scale';
import { html } from 'hono/html';
import { DAY_MS } from '../../../core/time.js';
import { percent } from '../format.js';
import { type Content, type Markup, note, table } from '../parts.js';

const [WIDTH, HEIGHT] = [480, 220];
const ACROSS = [48, WIDTH - 40];
const y = scaleLinear([0, 1], [HEIGHT - 28, 12]);

type Dot = { predicted: number; observed: number; cases?: number };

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

/** A line of shares over `times` for each series, whose name is its class. */
export function timeChart(
  label: string,
  times: readonly number[],
  series: Record<string, readonly (number | undefined)[]>,
  figures: Markup,
): Markup {
  const x = scaleUtc([times[0] ?? 0, times.at(-1) ?? 0], ACROSS);
  const lines = Object.entries(series).map(([name, shares]) => {
    const points = shares.flatMap((share, i) => (share === undefined ? [] : [[x(times[i] ?? 0), y(share)]]));
    const dots = points.map(([cx, cy]) => html`<circle cx="${cx}" cy="${cy}" r="3.5"/>`);
    return html`<g class="${name}"><polyline class="line" points="${points.join(' ')}"/>${dots}</g>`;
  });
  return chart(label, timeTicks(x), lines, figures);
}

/** Predicted against observed shares. Where the dots have `cases`, their sizes show how many. */
export function diagonalChart(label: string, dots: readonly Dot[], figures: Markup): Markup {
  const x = scaleLinear([0, 1], ACROSS);
  const radius = scaleSqrt([0, Math.max(...dots.map(({ cases = 0 }) => cases))], [2.5, 11]);
  const marks = dots.map(
    ({ predicted, observed, cases }) =>
      html`<circle cx="${x(predicted)}" cy="${y(observed)}" r="${cases ? radius(cases) : 4.5}"/>`,
  );
  const ticks = x.ticks(5).map((at): [number, string] => [x(at), percent(at)]);
  const ideal = html`<line class="ideal" x1="${x(0)}" y1="${y(0)}" x2="${x(1)}" y2="${y(1)}"/>`;
  return chart(label, ticks, [ideal, marks], figures);
}

export function reliabilityChart(deciles: readonly Dot[]): Content {
  const label = 'The share that ended badly, against the estimated risk, for ten groups of cases';
  const rows = deciles.map(({ predicted, observed }) => [percent(predicted), percent(observed)]);
  return [
    note('Estimated across, ended badly upwards. Dots on the line were estimated well.'),
    diagonalChart(label, deciles, table(['Estimated', 'Ended badly'], rows)),
  ];
}
