import { html } from 'hono/html';
import * as v from 'valibot';
import { ACCEPTED, ANY, BAD, type ListFilter, NOT_YET } from '../../analysis/reports/list-filter.js';
import type { CaseListQuery, Sort } from '../../analysis/reports/listing.js';
import { normalizeWord } from '../../core/domain/vocabulary.js';
import { CURSOR } from '../../core/input/paging.js';
import { ID, mustBe } from '../../core/input/schema.js';
import { readableName } from './cases.js';
import { input, select, short } from './forms.js';
import { categoryInput } from './layout.js';
import { dateInputs, dateRange } from './navigation.js';
import type { Content } from './parts.js';
import type { Visit } from './visit.js';

const KINDS = { run: 'decided here', case: 'imported, or notes' };
const DECIDERS = { person: 'a person', rule: 'a rule', estimate: 'the risk estimate', model: 'the model' };
const FLAGS = { flagged: 'flagged by a check', review: 'awaiting review', failed: 'failed runs' };
const DECISIONS = { [ANY]: 'decided', [ACCEPTED]: 'accepted', [NOT_YET]: 'no decision' };
const OUTCOMES = { [ANY]: 'known', [BAD]: 'ended badly', [NOT_YET]: 'not known yet' };
const SORTS = { time: 'oldest first', '-risk': 'highest risk first', risk: 'lowest risk first' };
const RARER_FILTERS = ['kind', 'decidedBy', 'by', 'overruling', 'policy', 'group', 'matured', 'user'];

/** `time`, `risk` or `fact:name`, with a minus before it for the largest first. */
const SORT = v.pipe(
  v.string(),
  v.regex(/^-?(time|risk|fact:.+)$/s, mustBe('"time", "risk" or "fact:" and its name')),
  v.transform((text): Sort => {
    const by = text.replace(/^-/, '');
    return { by: by === 'time' || by === 'risk' ? by : { fact: by.slice('fact:'.length) }, descending: by !== text };
  }),
);
/** A monitored fact and its value or band, as a report names them: `age:under 25`. */
const GROUP = v.pipe(
  v.string(),
  v.regex(/^[^:]+:./s, mustBe('a fact and its value, such as "region:north"')),
  v.transform((text) => {
    const [fact = '', ...value] = text.split(':');
    return { fact: fact.trim(), value: normalizeWord(value.join(':')) };
  }),
);
const WORD = v.pipe(ID, v.transform(normalizeWord));

/** The parameters that choose a list's cases. */
export type ListAddress = Partial<Record<keyof ListFilter | 'from' | 'to', string>>;

/** Parses a list's URL parameters. */
export function listQuery(visit: Visit): CaseListQuery {
  const { tenantId, category, categories, params } = visit;
  return {
    tenantId,
    category,
    categories,
    ...dateRange(visit),
    userId: params.user,
    text: params.q && short('The search', params.q),
    flag: visit.optional('flag', 'The flag', v.picklist(['flagged', 'review', 'failed'])),
    decision: visit.optional('decision', 'The decision', WORD),
    outcome: visit.optional('outcome', 'The outcome', WORD),
    decidedBy: visit.optional('decidedBy', '"Decided by"', v.picklist(['rule', 'estimate', 'model', 'person'])),
    kind: visit.optional('kind', 'The source', v.picklist(['run', 'case'])),
    by: params.by,
    overruling: params.overruling,
    policy: params.policy,
    group: visit.optional('group', 'The group', GROUP),
    matured: params.matured !== undefined,
    sort: params.sort === '-time' ? undefined : visit.optional('sort', 'The order', SORT),
    after: visit.optional('older', 'The page', CURSOR),
  };
}

export function sortName({ by, descending }: Sort = { by: 'time', descending: true }): string {
  if (by === 'time') return descending ? 'newest first' : 'oldest first';
  return `${descending ? 'highest' : 'lowest'} ${by === 'risk' ? by : readableName(by.fact).toLowerCase()} first`;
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
    select(visit, 'Decision', 'decision', 'all', { ...DECISIONS, ...named([...decisions.flat(), ...seen.decisions]) }),
    select(visit, 'Outcome', 'outcome', 'all', { ...OUTCOMES, ...named([...outcomes.flat(), ...seen.outcomes]) }),
    select(visit, 'Flag', 'flag', 'all', FLAGS),
    dateInputs(visit),
    select(visit, 'Order', 'sort', 'newest first', { ...SORTS, ...Object.fromEntries(byFact) }),
    html`<details class="more" ${RARER_FILTERS.some((name) => params[name]) && 'open'}><summary>More filters</summary><div class="row">${[
      select(visit, 'Decided by', 'decidedBy', 'anyone', DECIDERS),
      input('Person or rule', 'by', params.by),
      params.overruling && select(visit, 'Overruling', 'overruling', 'all', {}),
      select(visit, 'Source', 'kind', 'all', KINDS),
      select(visit, 'Age of the case', 'matured', 'any', { 1: 'old enough to have ended' }),
      input('Policy version', 'policy', params.policy),
      input('Group, as fact:value', 'group', params.group),
      input('Private cases of user', 'user', params.user),
    ]}</div></details>`,
  ];
}
