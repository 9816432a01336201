import { html } from 'hono/html';
import { listMemories, type MemoryFilter, tagFor } from '../../../analysis/reports/memories.js';
import { searchCases } from '../../../analysis/reports/search/search.js';
import { oneOf, optional } from '../../../core/input/arguments.js';
import { caseTable } from '../cases.js';
import { categoryInput, type Page } from '../layout.js';
import { coverage, cursorOf, dateInputs, dateRange, numberedPager, pager, stretchOf } from '../navigation.js';
import { type Content, card, count, empty, input, type Markup, note } from '../parts.js';
import type { Visit } from '../visit.js';
import { short } from '../writes/form.js';

const PAGE = 25;
const FLAG_NAMES = { '': 'all', flagged: 'flagged by a check', review: 'awaiting review', failed: 'failed runs' };

export function noMemories(visit: Visit): Markup {
  const others = visit.tenants.filter((each) => each !== visit.tenantId);
  const links = others
    .slice(0, 12)
    .map((tenant) => html` <a href="${visit.link(visit.path, { tenant, category: undefined })}">${tenant}</a>`);
  return empty('No cases here yet', [
    'They appear once a flow has decided one, or past cases have been imported.',
    links.length > 0 && [' This store has other tenants:', links],
  ]);
}

function cases(total: number): string {
  return `${count(total)} ${total === 1 ? 'case' : 'cases'}`;
}

async function searched(visit: Visit, filter: MemoryFilter, text: string): Promise<Content> {
  const { runtime, categories, params } = visit;
  const stretch = stretchOf(visit, PAGE);
  const search = { ...filter, text: short('The search', text), categories, userId: params.user };
  const { by, total, isPartial, rows } = await searchCases(runtime, search, stretch, visit.report);
  const whose =
    params.user === undefined
      ? 'Words and facts are looked for in shared cases only. Name a user to add their private ones.'
      : `Words and facts are looked for in shared cases, and in the private ones of ${params.user}.`;
  const title = {
    id: `${cases(total)} with this id`,
    match: `${isPartial ? 'At least ' : ''}${cases(total)} found, newest first`,
    closeness: `No ${isPartial ? 'recent ' : ''}case has all of that. These are the closest`,
  }[by];
  const hint =
    'Try an id, fewer words, or facts between commas, as in “used car, 24 months, declined” or “device=d-17”.';
  return [
    by !== 'id' && note(whose),
    isPartial && note('Not every case could be read. Narrow the search, or set earlier dates, for the rest.'),
    total > 0 ? card(title, caseTable(visit, rows)) : empty('Nothing matches', hint),
    numberedPager(visit, stretch, total),
    coverage(visit),
  ];
}

async function listed(visit: Visit, filter: MemoryFilter): Promise<Content> {
  const { runtime, params } = visit;
  const [page, { records }] = await Promise.all([
    listMemories(runtime.store, { ...filter, limit: PAGE, order: 'newest' }, cursorOf(visit)),
    runtime.store.count({ tag: tagFor(filter), since: filter.since, until: filter.until }),
  ]);
  const whose = params.user && note('The user counts only in a search. This list has the cases of every user.');
  if (page.items.length > 0)
    return [card(`${cases(records)}, newest first`, [whose, caseTable(visit, page.items)]), pager(visit, page)];
  if (!(params.after || params.flag || params.from || params.to)) return noMemories(visit);
  const all = html`Widen the dates, or <a href="${visit.link('/memories')}">clear the filters</a>.`;
  return [empty('No more cases fit these filters', all), pager(visit, page)];
}

export async function memories(visit: Visit): Promise<Page> {
  const { tenantId, category, params } = visit;
  const filter = {
    tenantId,
    category,
    flag: optional('The flag', params.flag, oneOf('flagged', 'review', 'failed')),
    ...dateRange(params),
  };
  const flags = Object.entries(FLAG_NAMES).map(
    ([value, name]) => html`<option value="${value}" ${value === params.flag && 'selected'}>${name}</option>`,
  );
  return {
    title: 'Cases',
    filters: [
      html`<label class="wide">Search<input type="search" name="q" value="${params.q}" placeholder="Any id, or words and facts: used car, 24 months, declined"></label>`,
      categoryInput(visit),
      dateInputs(visit),
      html`<label>Flag<select name="flag">${flags}</select></label>`,
      input('Private cases of user', 'user', params.user),
    ],
    body: await (params.q === undefined ? listed(visit, filter) : searched(visit, filter, params.q)),
  };
}
