import { html } from 'hono/html';
import { latestRows } from '../../../analysis/reports/directory.js';
import { isNarrowed } from '../../../analysis/reports/list-filter.js';
import { type CaseListQuery, type Listing, listCases } from '../../../analysis/reports/listing.js';
import { listMemories, type Row, readRows, tagFor } from '../../../analysis/reports/memories.js';
import { outcomeAt } from '../../../core/records/case-row.js';
import { caseTable, tellingFacts } from '../case-table.js';
import { count } from '../format.js';
import { listFilters, listQuery, sortName } from '../list-query.js';
import { coverage, numberedPager, pager, requestedCursor, requestedRows } from '../navigation.js';
import type { Page } from '../parts.js';
import { type Content, card, empty, type Markup, note } from '../parts.js';
import type { Visit } from '../visit.js';

const PAGE = 25;
const FACTS_TO_SORT_BY = 12;
const SEARCH_HINT =
  'Try a whole id, fewer words, or facts between commas, as in “used car, 24 months, declined”, “device=d-17” or “amount>10000”.';

interface ShownList {
  title: string;
  rows: Row[];
  isPartial?: boolean;
  notes: Content;
  pages: Content;
}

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

function listTitle({ by, hits, total, isPartial, older }: Listing, { sort, after }: CaseListQuery): string {
  const loose = hits.filter(({ isLoose }) => isLoose).length;
  const certain = `${isPartial ? 'At least ' : ''}${cases(hits.length - loose)}`;
  if (by === 'id') return `${certain} with this id`;
  if (by === 'start') return `${certain} with an id that starts so`;
  if (by === 'closeness') return `No case ${isPartial ? 'that was read ' : ''}has all of that. These are the closest`;
  if (by === 'match') {
    // Few texts are read where the facts have given matches.
    const mentions = loose > 0 ? `, and at least ${count(loose)} with the words only in their text` : '';
    return `${certain} found, ${sortName(sort)}${mentions}`;
  }
  if (!older && !after) return `${cases(hits.length)}, ${sortName(sort)}`;
  const part = after ? `${count(hits.length)} earlier` : `The latest ${count(hits.length)}`;
  return `${part} ${total === undefined ? 'cases' : `of ${cases(total)}`}, ${sortName(sort)}`;
}

async function found(visit: Visit, query: CaseListQuery): Promise<ShownList> {
  const { runtime, params, report } = visit;
  const stretch = requestedRows(visit, PAGE);
  const listing = await listCases(runtime, query, report);
  const { by, hits, isPartial, older } = listing;
  const whose =
    params.user === undefined
      ? 'Words and facts are looked for in shared cases only. Name a user to add their private ones.'
      : `Words and facts are looked for in shared cases, and in the private ones of ${params.user}.`;
  return {
    title: listTitle(listing, query),
    rows: (await readRows(runtime.store, hits.slice(...stretch)).next()).value ?? [],
    isPartial,
    notes: [
      (by === 'match' || by === 'closeness') && note(whose),
      isPartial &&
        note(
          'Not every case was read, so there may be more. To reach them, sort the list, narrow the search or set earlier dates.',
        ),
      older &&
        note(
          html`A list reads only so many cases at once, and is sorted among those. An export has them all. <a href="${visit.again({ older })}">Go on to earlier cases</a>`,
        ),
      coverage(visit),
    ],
    pages: numberedPager(visit, stretch, hits.length),
  };
}

/** A list in time order with no filter on the cases' contents, which the store can page through in full. */
async function listed(visit: Visit, query: CaseListQuery): Promise<ShownList> {
  const { store } = visit.runtime;
  const [page, { records }] = await Promise.all([
    listMemories(store, { ...query, limit: PAGE, order: query.sort ? 'oldest' : 'newest' }, requestedCursor(visit)),
    store.count({ tag: tagFor(query), since: query.since, until: query.until }),
  ]);
  const title = `${cases(records)}, ${sortName(query.sort)}`;
  return { title, rows: page.items, notes: undefined, pages: pager(visit, page) };
}

function nothing(visit: Visit, isPartial = false): Markup {
  const { tenant: _tenant, category: _category, q, ...filters } = visit.params;
  if (q !== undefined)
    return empty(isPartial ? 'No match in the cases that were read' : 'Nothing matches', SEARCH_HINT);
  if (Object.keys(filters).length === 0) return noMemories(visit);
  const all = html`Widen the dates, or <a href="${visit.link('/memories')}">clear the filters</a>.`;
  return empty('No more cases fit these filters', all);
}

export async function memories(visit: Visit): Promise<Page> {
  const { params } = visit;
  const query = listQuery(visit);
  const isPlain = query.text === undefined && !isNarrowed(query) && (query.sort?.by ?? 'time') === 'time';
  const { title, rows, isPartial, notes, pages } = await (isPlain ? listed : found)(visit, query);
  const latest = await latestRows(visit.runtime.store, query);
  const sorted = params.sort ?? (query.text === undefined ? '-time' : '');
  const file = html`<a class="export" href="${visit.again({}, '/memories.csv')}">Export as CSV</a>`;
  return {
    title: 'Cases',
    filters: listFilters(visit, {
      decisions: [...rows, ...latest].flatMap(({ decision }) => decision ?? []),
      outcomes: [...rows.map(({ outcome }) => outcome), ...latest.map((row) => outcomeAt(row))].flatMap(
        (each) => each?.label ?? [],
      ),
      facts: tellingFacts(visit, rows).slice(0, FACTS_TO_SORT_BY),
    }),
    body: [
      notes,
      params.user && !params.q && note('The user counts only in a search. This list has the cases of every user.'),
      rows.length > 0 ? card(title, [file, caseTable(visit, rows, sorted)]) : nothing(visit, isPartial),
      pages,
    ],
  };
}
