import { html } from 'hono/html';
import { MOST_CATEGORIES } from '../../analysis/reports/directory.js';
import type { Cursor, Paged } from '../../analysis/reports/paging.js';
import { HindsightError } from '../../core/errors.js';
import { checkTime, optional } from '../../core/input/arguments.js';
import { checkCursor } from '../../core/records/pages.js';
import { DAY_MS } from '../../core/time.js';
import { type Content, count, input, note } from './parts.js';
import type { Params, Visit } from './visit.js';

const isExactTime = (text?: string): boolean => text?.includes(':') ?? false;

export function dateInputs({ params }: Visit): Content {
  const field = (label: string, name: string): Content =>
    input(label, name, params[name], isExactTime(params[name]) ? 'text' : 'date');
  return [field('From', 'from'), field('To', 'to')];
}

/** Both days, or both exact times, are included. */
export function dateRange({ from, to }: Params): { since?: number; until?: number } {
  const [since, lastDay] = [optional('"From"', from, checkTime), optional('"To"', to, checkTime)];
  if (since !== undefined && lastDay !== undefined && since > lastDay)
    throw new HindsightError('invalid_argument', '"From" is later than "To". Swap the two dates.');
  return { since, until: lastDay === undefined || isExactTime(to) ? lastDay : lastDay + DAY_MS - 1 };
}

export function cursorOf({ params }: Visit): Cursor {
  return {
    after: optional('The page', params.after, checkCursor),
    before: optional('The page', params.before, checkCursor),
  };
}

/** The places of the first row of a numbered page, and of the row after its last. */
export function stretchOf({ params: { page = '1' } }: Visit, size: number): [number, number] {
  if (!/^[1-9]\d{0,6}$/.test(page)) throw new HindsightError('invalid_argument', 'The page must be a number from 1.');
  return [(Number(page) - 1) * size, Number(page) * size];
}

/** The address of this view, or of another, with the same filters. */
export function again(visit: Visit, changed: Params = {}, path = visit.path): string {
  const { tenant: _tenant, category: _category, saved: _saved, done: _done, ...kept } = visit.params;
  return visit.link(path, { ...kept, after: undefined, before: undefined, page: undefined, ...changed });
}

function links(visit: Visit, previous?: Params, next?: Params, place?: string): Content {
  if (!previous && !next) return undefined;
  return html`<nav class="pager" aria-label="Pages">${place && html`<span class="note">${place}</span>`}
    ${previous && html`<a href="${again(visit)}">First page</a><a rel="prev" href="${again(visit, previous)}">Previous page</a>`}
    ${next && html`<a rel="next" href="${again(visit, next)}">Next page</a>`}</nav>`;
}

export function pager(visit: Visit, { previous, next }: Omit<Paged<never>, 'items'>): Content {
  return links(visit, previous ? { before: previous } : undefined, next ? { after: next } : undefined);
}

export function numberedPager(visit: Visit, [from, to]: [number, number], total: number): Content {
  const [page, pages] = [to / (to - from), Math.ceil(total / (to - from))];
  const at = (number: number): Params | undefined =>
    number >= 1 && number <= pages ? { page: String(number) } : undefined;
  return links(visit, at(Math.min(page - 1, pages)), at(page + 1), `Page ${count(page)} of ${count(pages)}`);
}

/** For the views that read category by category. */
export function coverage({ category, categories }: Visit): Content {
  const isCut = category === undefined && categories.length >= MOST_CATEGORIES;
  return (
    isCut &&
    note(`This covers ${categories.length} categories, and there may be more. For another, type its name above.`)
  );
}
