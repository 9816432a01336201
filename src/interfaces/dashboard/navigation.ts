import { html } from 'hono/html';
import { MOST_CATEGORIES } from '../../analysis/reports/directory.js';
import type { Cursor, Paged } from '../../analysis/reports/paging.js';
import { CURSOR } from '../../core/input/paging.js';
import { TIME } from '../../core/input/schema.js';
import { DAY_MS } from '../../core/time.js';
import { count } from './format.js';
import { input, refusal } from './forms.js';
import type { Page } from './parts.js';
import { type Content, empty, note } from './parts.js';
import type { Params, Visit } from './visit.js';

const isExactTime = (text?: string): boolean => text?.includes(':') ?? false;

export function dateInputs({ params }: Visit): Content {
  const field = (label: string, name: string): Content =>
    input(label, name, params[name], isExactTime(params[name]) ? 'text' : 'date');
  return [field('From', 'from'), field('To', 'to')];
}

/** Both days, or both exact times, are included. */
export function dateRange(visit: Visit): { since?: number; until?: number } {
  const [since, lastDay] = [visit.optional('from', '"From"', TIME), visit.optional('to', '"To"', TIME)];
  if (since !== undefined && lastDay !== undefined && since > lastDay)
    throw refusal('"From" is later than "To". Swap the two dates.');
  return { since, until: lastDay === undefined || isExactTime(visit.params.to) ? lastDay : lastDay + DAY_MS - 1 };
}

export function requestedCursor(visit: Visit): Cursor {
  return { after: visit.optional('after', 'The page', CURSOR), before: visit.optional('before', 'The page', CURSOR) };
}

/** The index of a numbered page's first row, and of the row after its last. */
export function requestedRows({ params: { page = '1' } }: Visit, size: number): [number, number] {
  if (!/^[1-9]\d{0,6}$/.test(page)) throw refusal('The page must be a number from 1.');
  return [(Number(page) - 1) * size, Number(page) * size];
}

function links(visit: Visit, previous?: Params, next?: Params, place?: string): Content {
  if (!previous && !next) return undefined;
  return html`<nav class="pager" aria-label="Pages">${place && html`<span class="note">${place}</span>`}
    ${previous && html`<a href="${visit.again()}">First page</a><a rel="prev" href="${visit.again(previous)}">Previous page</a>`}
    ${next && html`<a rel="next" href="${visit.again(next)}">Next page</a>`}</nav>`;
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

/** A note for views that read category by category, where there may be more categories than were read. */
export function coverage({ category, categories }: Visit): Content {
  if (category !== undefined || categories.length < MOST_CATEGORIES) return undefined;
  return note(`This covers ${categories.length} categories, and there may be more. For another, type its name above.`);
}

/** For a view of one category. Where none is chosen, it takes the largest that decides cases, and links to the others. */
export async function forOneCategory(
  visit: Visit,
  view: (visit: Visit, category: string) => Promise<Omit<Page, 'title'>>,
): Promise<Omit<Page, 'title'>> {
  const { categories, runtime, path } = visit;
  const shown = categories.find((each) => runtime.category(each).adverseOutcomes?.length) ?? categories[0];
  if (shown === undefined)
    return { body: empty('No cases to show', 'This page fills as cases are decided or imported.') };
  const page = await view(visit, shown);
  const others = visit.knownCategories
    .filter((each) => each !== shown)
    .map((category) => html` <a class="fact" href="${visit.datedLink(path, { category })}">${category}</a>`);
  const choice = others.length > 0 && note(html`This is <strong>${shown}</strong>. Other categories:${others}`);
  return { ...page, body: [choice, page.body, coverage(visit)] };
}
