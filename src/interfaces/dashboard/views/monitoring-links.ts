import { html } from 'hono/html';
import type { Monitoring } from '../../../analysis/monitoring/report.js';
import { type ListAddress, listLink } from '../list-address.js';
import { type Content, count, type Markup } from '../parts.js';
import type { Visit } from '../visit.js';

/** A category's report, as one visitor asked for it. */
export interface Reported {
  visit: Visit;
  category: string;
  report: Monitoring;
}

export const dayOf = (iso: string): string => iso.slice(0, 10);

/** Opens those of the report's runs that meet `only`. */
export function casesLink({ visit, category }: Reported, text: Content, only: ListAddress = {}): Markup {
  const { from, to } = visit.params;
  return html`<a href="${listLink(visit, { category, from, to, kind: 'run', ...only })}">${text}</a>`;
}

export function countLink(reported: Reported, cases: number, only: ListAddress): Content {
  return cases > 0 ? casesLink(reported, count(cases), only) : '0';
}

/** One of the report's periods. The first and the last stop where the report does. */
export function periodFrom({ visit: { params }, report: { periods } }: Reported, start: string): ListAddress {
  const next = periods.find(({ from }) => from > start);
  return {
    from: start === periods[0]?.from ? params.from : dayOf(start),
    to: next ? dayOf(new Date(Date.parse(next.from) - 1).toISOString()) : params.to,
  };
}

/** The id of the part of the page that has a warning's evidence. */
export function anchorOf(part: string, fact: string): string {
  return `${part}-${Buffer.from(fact).toString('hex')}`;
}

export function part(id: string, title: Content, body: Content): Markup {
  return html`<section class="card" id="${id}"><h2>${title}</h2>${body}</section>`;
}
