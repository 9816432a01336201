import { html } from 'hono/html';
import type { Memory } from '../../core/domain/memory.js';
import { invalid, optional } from '../../core/input/arguments.js';
import { checkCursor } from '../../core/records/pages.js';
import { listMemories, MATCHES, type MemoryFilter, searchMemories } from '../../reports/memories.js';
import { categoryInput, type Page } from '../layout.js';
import {
  badge,
  type Content,
  card,
  coverage,
  dateInputs,
  dateRange,
  empty,
  input,
  type Markup,
  memoryLink,
  NONE,
  note,
  outcome,
  pager,
  share,
  table,
  time,
  words,
} from '../parts.js';
import type { Visit } from '../visit.js';

const PAGE = 25;
const FLAG_NAMES = { '': 'any', flagged: 'has a reflection', review: 'awaiting review' };

export function memoryTable(visit: Visit, rows: readonly Memory[]): Markup {
  return table(
    ['Request', 'Time', 'Category', 'Decision', 'Confidence', 'Flags', 'Outcome'],
    rows.map((memory) => [
      memoryLink(visit, memory, memory.request ?? memory.text),
      time(memory.at),
      [memory.category, ' ', memory.userId !== undefined && badge('private')],
      memory.decision ?? NONE,
      share(memory.confidenceScore),
      memory.reflection?.issues.map(({ code }) => badge(words(code), 'warn')),
      outcome(memory.outcome),
    ]),
  );
}

export function noMemories(visit: Visit): Markup {
  const others = [...new Set(visit.places.map(({ tenantId }) => tenantId))].filter((each) => each !== visit.tenantId);
  const links = others
    .slice(0, 12)
    .map((tenant) => html` <a href="${visit.link(visit.path, { tenant, category: undefined })}">${tenant}</a>`);
  return empty('No memories here yet', [
    html`Check the names above, wrap a call in <code>runWithHindsight</code>, or bring in past cases with <code>genkitx-hindsight import</code>.`,
    links.length > 0 && [' This store has other tenants:', links],
  ]);
}

function checkFlag(name: string, value: unknown): MemoryFilter['flag'] {
  if (value === 'flagged' || value === 'review') return value;
  throw invalid(name, '"flagged" or "review"', value);
}

async function searched(visit: Visit, filter: MemoryFilter, request: string): Promise<Content> {
  const {
    runtime,
    categories,
    params: { user: userId },
  } = visit;
  const found = await searchMemories(runtime, { ...filter, request, categories, userId }, visit.report);
  const whose =
    userId === undefined
      ? 'shared memories only. Name a user to add their private ones'
      : `shared memories and the private ones of ${userId}`;
  return card('Best matches', [
    note(
      `Search covers ${whose}. It shows up to ${MATCHES} matches${filter.flag ? ', narrowed by the flag' : ''}, and leaves out expired memories and many copies of one.`,
    ),
    coverage(visit),
    found.length > 0 ? memoryTable(visit, found) : empty('Nothing matches', 'Try other whole words, or fewer filters.'),
  ]);
}

async function listed(visit: Visit, filter: MemoryFilter): Promise<Content> {
  const { runtime, category, params } = visit;
  const after = optional('The page', params.after, checkCursor);
  const { memories: rows, next } = await listMemories(runtime, { ...filter, category, after, limit: PAGE });
  const whose = params.user && note('The user counts only in a search. This list has the memories of every user.');
  if (rows.length > 0) return [card('Newest first', [whose, memoryTable(visit, rows)]), pager(visit, next)];
  if (!(after || params.flag || params.from || params.to)) return noMemories(visit);
  const all = html`Widen the dates, or <a href="${visit.link('/memories')}">clear the filters</a>.`;
  return [empty('No more memories fit these filters', all), pager(visit, next)];
}

export async function memories(visit: Visit): Promise<Page> {
  const { tenantId, params } = visit;
  const filter = { tenantId, flag: optional('The flag', params.flag, checkFlag), ...dateRange(params) };
  const flags = Object.entries(FLAG_NAMES).map(
    ([value, name]) => html`<option value="${value}" ${value === params.flag && 'selected'}>${name}</option>`,
  );
  return {
    title: 'Memories',
    filters: [
      categoryInput(visit),
      dateInputs(visit),
      html`<label>Flag<select name="flag">${flags}</select></label>`,
      input('Search requests', 'q', params.q, 'search'),
      input('Search as user', 'user', params.user),
    ],
    body: await (params.q === undefined ? listed(visit, filter) : searched(visit, filter, params.q)),
  };
}
