import { html } from 'hono/html';
import { ACCEPTED, ANY, BAD, type ListFilter, NOT_YET } from '../../analysis/reports/list-filter.js';
import type { ListingQuery, Sort } from '../../analysis/reports/listing.js';
import { normalizeWord } from '../../core/domain/vocabulary.js';
import { checkId, invalid, oneOf, optional } from '../../core/input/arguments.js';
import { checkCursor } from '../../core/records/pages.js';
import { readableName } from './cases.js';
import { categoryInput } from './layout.js';
import { dateInputs, dateRange } from './navigation.js';
import { type Content, input, type Markup } from './parts.js';
import type { Visit } from './visit.js';
import { short } from './writes/form.js';

const KINDS = { run: 'decided here', case: 'imported, or notes' };
const DECIDERS = { person: 'a person', rule: 'a rule', estimate: 'the risk estimate', model: 'the model' };
const FLAGS = { flagged: 'flagged by a check', review: 'awaiting review', failed: 'failed runs' };
const DECISIONS = { [ANY]: 'decided', [ACCEPTED]: 'accepted', [NOT_YET]: 'no decision' };
const OUTCOMES = { [ANY]: 'known', [BAD]: 'ended badly', [NOT_YET]: 'not known yet' };
const SORTS = { time: 'oldest first', '-risk': 'highest risk first', risk: 'lowest risk first' };
const RARER_FILTERS = ['kind', 'decidedBy', 'by', 'overruling', 'policy', 'group', 'matured', 'user'];

/** `time`, `risk` or `fact:name`, with a minus before it for the largest first. */
function checkSort(name: string, value: unknown): Sort {
  const [, minus, by, fact] = /^(-?)(time|risk|fact:(.+))$/s.exec(String(value)) ?? [];
  if (by === undefined) throw invalid(name, '"time", "risk" or "fact:" and its name', value);
  return { by: fact === undefined ? (by as 'time' | 'risk') : { fact }, descending: minus === '-' };
}

function checkGroup(name: string, given: unknown): ListFilter['group'] {
  const [, fact, value] = /^([^:]+):(.+)$/s.exec(String(given)) ?? [];
  if (!fact || !value) throw invalid(name, 'a fact and its value, such as "region:north"', given);
  return { fact: fact.trim(), value: value.trim().toLowerCase() };
}

/** What a list's address asks for. */
export function listQuery({ tenantId, category, categories, params }: Visit): ListingQuery {
  const word = (name: string, value: unknown): string => normalizeWord(checkId(name, value));
  return {
    tenantId,
    category,
    categories,
    ...dateRange(params),
    userId: params.user,
    text: params.q && short('The search', params.q),
    flag: optional('The flag', params.flag, oneOf('flagged', 'review', 'failed')),
    decision: optional('The decision', params.decision, word),
    outcome: optional('The outcome', params.outcome, word),
    decidedBy: optional('"Decided by"', params.decidedBy, oneOf('rule', 'estimate', 'model', 'person')),
    kind: optional('The source', params.kind, oneOf('run', 'case')),
    by: params.by,
    overruling: params.overruling,
    policy: params.policy,
    group: optional('The group', params.group, checkGroup),
    matured: params.matured !== undefined,
    sort: params.sort === '-time' ? undefined : optional('The order', params.sort, checkSort),
    after: optional('The page', params.older, checkCursor),
  };
}

export function sortName({ by, descending }: Sort = { by: 'time', descending: true }): string {
  if (by === 'time') return descending ? 'newest first' : 'oldest first';
  return `${descending ? 'highest' : 'lowest'} ${by === 'risk' ? by : readableName(by.fact).toLowerCase()} first`;
}

/** A value from the address is kept, even where it is not among the choices. */
function choice({ params }: Visit, label: string, name: string, names: Record<string, string>, none = 'all'): Markup {
  const chosen = params[name] ?? '';
  const options = [...new Map([['', none], [chosen, chosen || none], ...Object.entries(names)] as [string, string][])];
  const each = options.map(
    ([value, text]) => html`<option value="${value}" ${value === chosen && 'selected'}>${text}</option>`,
  );
  return html`<label>${label}<select name="${name}">${each}</select></label>`;
}

/** The choices are the words that the categories declare, and those of the rows on the page. */
export function listFilters(visit: Visit, seen: Record<'decisions' | 'outcomes' | 'facts', string[]>): Content {
  const { params, runtime, categories } = visit;
  const declared = categories.map((name) => runtime.category(name));
  const named = (words: (string | undefined)[]): Record<string, string> =>
    Object.fromEntries(words.flatMap((word) => (word ? [[normalizeWord(word), word]] : [])).sort());
  const decisions = declared.flatMap((each) => [each.acceptDecisions, each.referDecisions, each.adverseDecisions]);
  const outcomes = declared.flatMap((each) => [each.adverseOutcomes, each.goodOutcomes, each.openOutcomes]);
  const byFact = seen.facts.flatMap((fact) =>
    [true, false].map((descending) => [`${descending ? '-' : ''}fact:${fact}`, sortName({ by: { fact }, descending })]),
  );
  return [
    html`<label class="wide">Search<input type="search" name="q" value="${params.q}" placeholder="Any id, or words and facts: used car, 24 months, amount>10000"></label>`,
    categoryInput(visit),
    choice(visit, 'Decision', 'decision', { ...DECISIONS, ...named([...decisions.flat(), ...seen.decisions]) }),
    choice(visit, 'Outcome', 'outcome', { ...OUTCOMES, ...named([...outcomes.flat(), ...seen.outcomes]) }),
    choice(visit, 'Flag', 'flag', FLAGS),
    dateInputs(visit),
    choice(visit, 'Order', 'sort', { ...SORTS, ...Object.fromEntries(byFact) }, 'newest first'),
    html`<details class="more" ${RARER_FILTERS.some((name) => params[name]) && 'open'}><summary>More filters</summary><div class="row">${[
      choice(visit, 'Decided by', 'decidedBy', DECIDERS, 'anyone'),
      input('Person or rule', 'by', params.by),
      params.overruling && choice(visit, 'Overruling', 'overruling', {}),
      choice(visit, 'Source', 'kind', KINDS),
      choice(visit, 'Age of the case', 'matured', { 1: 'old enough to have ended' }, 'any'),
      input('Policy version', 'policy', params.policy),
      input('Group, as fact:value', 'group', params.group),
      input('Private cases of user', 'user', params.user),
    ]}</div></details>`,
  ];
}
