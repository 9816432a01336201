import { scaleLinear } from 'd3-scale';
import { html } from 'hono/html';
import { count } from '../format.js';
import type { Content, Markup } from '../parts.js';

export interface Bar {
  name: Content;
  /** The bar runs from 0 to here. */
  value: number;
  interval?: [low: number, high: number];
  text: Content;
  adverse?: boolean;
}

/** `effect` is on the log of the odds. */
export function effectBar(name: Content, effect: number): Bar {
  const times = Math.exp(effect).toFixed(2);
  const way = effect > 0 ? 'raises' : 'lowers';
  return { name, value: effect, text: `× ${times} ${times === '1.00' ? '' : way}`, adverse: effect > 0 };
}

/** Bars to both sides of 0, which reach as far as the longest of them, or as `least`. */
export function signedBars(rows: readonly Bar[], least = 0.1): Markup {
  const widest = Math.max(least, ...rows.flatMap(({ value, interval = [] }) => [value, ...interval].map(Math.abs)));
  return bars(rows, [-widest, widest]);
}

/** Names and figures are text beside the drawing, so that they wrap, print and are read out. `mark` gets a dashed line. */
export function bars(rows: readonly Bar[], domain: [number, number], mark = 0): Markup {
  const x = scaleLinear(domain, [1, 99]).clamp(true);
  const at = (value: number): string => `${x(value).toFixed(1)}%`;
  const drawing = ({
    value,
    interval,
    adverse,
  }: Bar): Markup => html`<svg aria-hidden="true" class="${adverse && 'adverse'}">
    <rect x="${at(Math.min(0, value))}" y="3" width="${Math.abs(x(value) - x(0)).toFixed(1)}%" height="14" rx="2"/>
    ${interval && html`<line class="interval" x1="${at(interval[0])}" x2="${at(interval[1])}" y1="10" y2="10"/>`}
    <line class="ideal" x1="${at(mark)}" x2="${at(mark)}" y1="0" y2="20"/></svg>`;
  return html`<dl class="bars">${rows.map((row) => html`<dt>${row.name}</dt><dd>${drawing(row)}</dd><dd>${row.text}</dd>`)}</dl>`;
}

export function withCount(name: Content, cases: number, unit = 'cases'): Markup {
  return html`${name} <span class="note">(${count(cases)}&nbsp;${unit})</span>`;
}
