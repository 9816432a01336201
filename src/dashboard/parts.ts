import { html } from 'hono/html';
import type { Memory, Outcome } from '../core/domain/memory.js';
import { checkTime, optional } from '../core/input/arguments.js';
import type { Params, Visit } from './visit.js';

/** Made only by the `html` template, which escapes every string that is put in. */
export type Markup = ReturnType<typeof html>;
export type Content = Markup | string | number | false | undefined | Content[];

export const NONE = '–';

export const count = (value: number): string => value.toLocaleString('en');
export const percent = (share?: number | null): string => (share == null ? NONE : `${Math.round(share * 100)}%`);
export const words = (code: string): string => code.replaceAll('_', ' ');
export const shortened = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;

export function dollars(amount?: number): string {
  const digits = Math.abs(amount ?? 0) < 1 ? { maximumSignificantDigits: 3 } : {};
  return amount?.toLocaleString('en', { style: 'currency', currency: 'USD', ...digits }) ?? NONE;
}

export function time(iso: string): Markup {
  return html`<time datetime="${iso}">${iso.slice(0, 16).replace('T', ' ')}</time>`;
}

export function badge(text: string, tone: 'good' | 'bad' | 'warn' | 'plain' = 'plain'): Markup {
  return html`<span class="badge ${tone}">${text}</span> `;
}

export function share(value?: number): Content {
  if (value === undefined) return NONE;
  return html`<span class="share"><svg viewBox="0 0 40 6" aria-hidden="true"><rect width="40" height="6"/><rect class="fill" width="${40 * value}" height="6"/></svg>${percent(value)}</span>`;
}

export function outcome({ label, correct }: Outcome = {}): Content {
  return [correct !== undefined && badge(correct ? 'right' : 'wrong', correct ? 'good' : 'bad'), label];
}

export function card(title: string, body: Content): Markup {
  return html`<section class="card"><h2>${title}</h2>${body}</section>`;
}

export function note(text: Content): Markup {
  return html`<p class="note">${text}</p>`;
}

export function empty(title: string, next: Content): Markup {
  return html`<div class="empty"><p><strong>${title}</strong></p><p>${next}</p></div>`;
}

export function figures(items: [name: string, value: Content, detail?: Content][]): Markup {
  const each = items.map(
    ([name, value, detail]) =>
      html`<div class="card"><dt>${name}</dt><dd class="figure">${value}</dd><dd class="note">${detail}</dd></div>`,
  );
  return html`<dl class="figures">${each}</dl>`;
}

/** Leaves out the fields that have no value. */
export function fields(values: Record<string, Content>): Markup {
  const given = Object.entries(values).filter(([, value]) => value !== undefined && value !== false);
  return html`<dl class="fields">${given.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

/** On a narrow screen each row becomes a block, and a cell shows its `data-label`. */
export function table(head: string[], rows: Content[][]): Markup {
  const row = (cells: Content[]): Markup =>
    html`<tr>${cells.map((cell, i) => html`<td data-label="${head[i]}"><div>${cell}</div></td>`)}</tr>`;
  return html`<table><thead><tr>${head.map((name) => html`<th scope="col">${name}</th>`)}</tr></thead><tbody>${rows.map(row)}</tbody></table>`;
}

export function input(label: string, name: string, value?: string, type = 'text'): Markup {
  return html`<label>${label}<input type="${type}" name="${name}" value="${value}"></label>`;
}

export function dateInputs({ params }: Visit): Content {
  return [input('From', 'from', params.from, 'date'), input('To', 'to', params.to, 'date')];
}

/** Both days are included. */
export function dateRange({ from, to }: Params): { since?: number; until?: number } {
  const lastDay = optional('"To"', to, checkTime);
  return {
    since: optional('"From"', from, checkTime),
    until: lastDay === undefined ? undefined : lastDay + 86_399_999,
  };
}

export function memoryLink(visit: Visit, to: Pick<Memory, 'id' | 'category' | 'userId'>, text: string): Markup {
  const href = visit.link('/decision', { category: to.category, user: to.userId, id: to.id });
  return html`<a href="${href}">${shortened(text.trim() || to.id, 140)}</a>`;
}

export function pager(visit: Visit, next?: string): Content {
  const { tenant: _tenant, saved: _saved, after, ...kept } = visit.params;
  if (!after && !next) return undefined;
  return html`<nav class="pager" aria-label="Pages">
    ${after && html`<a href="${visit.link(visit.path, kept)}">First page</a>`}
    ${next && html`<a rel="next" href="${visit.link(visit.path, { ...kept, after: next })}">Next page</a>`}</nav>`;
}

/** For the views that read category by category, and so cannot promise to have met them all. */
export function coverage({ category, categories }: Visit): Content {
  if (category !== undefined) return undefined;
  const covered = categories.length > 0 ? `Covers ${categories.join(', ')}.` : 'No category was found.';
  return note(`${covered} For another category, type its name above.`);
}
