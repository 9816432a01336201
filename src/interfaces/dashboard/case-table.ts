import { html } from 'hono/html';
import { type Row, withPresumedOutcome } from '../../analysis/reports/memories.js';
import { hasFacts, NO_TEXT } from '../../core/domain/memory.js';
import { caseLink, caseName, decisionBadge, factList, readableName, readableValue, whoDecided } from './cases.js';
import { NONE, outcome, share, shortened, shown, time, words } from './format.js';
import { badge, type Content, type Markup, note } from './parts.js';
import type { Visit } from './visit.js';

const FACTS_IN_A_ROW = 4;
const AMOUNT = /amount|price|total/i;
const FLAG_NAMES = new Map([
  ['hedging', 'unsure wording'],
  ['inconsistent', 'unlike an earlier decision'],
  ['excluded_attribute', 'names a forbidden fact'],
  ['finalize_failed', 'answer not readable'],
]);

interface TableColumn {
  name: string;
  /** Its name in a URL's `sort` parameter. */
  sort?: string;
  isNumber?: boolean;
  cell(row: Row): Content;
}

function splitWords(text = ''): string[] {
  return text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** The facts that were sorted by or searched for come first, then amounts, then those that tell the rows apart. */
export function tellingFacts({ params }: Visit, rows: readonly Row[]): string[] {
  const asked = new Set(splitWords(params.q));
  const weightOf = (name: string): number => {
    const values = rows.flatMap(({ facts }) => facts?.[name] ?? []).map(shown);
    const isAsked = (text: string): boolean => splitWords(text).some((word) => asked.has(word));
    if (params.sort?.replace(/^-/, '') === `fact:${name}`) return 4;
    if (isAsked(name) || values.filter(isAsked).length > rows.length / 2) return 3;
    return AMOUNT.test(name) ? 2 : Number(new Set(values).size > 1);
  };
  return [...new Set(rows.flatMap(({ facts = {} }) => Object.keys(facts).filter((name) => facts[name] !== null)))]
    .map((name) => ({ name, weight: weightOf(name) }))
    .sort((a, b) => b.weight - a.weight)
    .map(({ name }) => name);
}

function decisionCell(visit: Visit, row: Row): Content {
  const { error, reflection } = row;
  const said = decisionBadge(visit, row.category, row.decision);
  const who = whoDecided(row);
  const flags = reflection?.issues.map(({ code }) => FLAG_NAMES.get(code) ?? words(code)).join(', ');
  return [error === undefined ? (said ?? NONE) : badge('failed', 'bad'), who && note(who), flags && note(`⚑ ${flags}`)];
}

function caseColumns(visit: Visit, rows: readonly Row[]): TableColumn[] {
  const facts = tellingFacts(visit, rows);
  // Several categories have too few facts in common for columns.
  const isMixed = new Set(rows.map(({ category }) => category)).size > 1;
  const caseCell = (row: Row): Content => {
    const said = row.request ?? row.text;
    const isFiller =
      said === NO_TEXT ||
      (hasFacts(row.facts) && rows.some((other) => other !== row && (other.request ?? other.text) === said));
    const own = facts.flatMap((name): [string, unknown][] =>
      row.facts?.[name] == null ? [] : [[name, row.facts[name]]],
    );
    return [
      [caseLink(visit, row), ' ', row.userId !== undefined && badge('private'), row.isLoose && badge('loose match')],
      !isFiller && said.trim() !== caseName(row) && note(shortened(said, 140)),
      isMixed && factList(own, FACTS_IN_A_ROW),
    ];
  };
  const factColumn = (name: string): TableColumn => ({
    name: readableName(name),
    sort: `fact:${name}`,
    isNumber: rows.every((row) => typeof (row.facts?.[name] ?? 0) === 'number'),
    cell: (row: Row) => shortened(readableValue(name, row.facts?.[name] ?? NONE), 40),
  });
  const risk = { name: 'Risk', sort: 'risk', cell: (row: Row): Content => share(row.risk) };
  const confidence = { name: 'Confidence', cell: (row: Row): Content => share(row.confidenceScore) };
  const hasRisk = rows.some((row) => row.risk !== undefined);
  const ending = (row: Row): Content => [outcome(row.outcome), row.outcome?.presumed && note('presumed: no news')];
  return [
    { name: 'Case', cell: caseCell },
    { name: 'Time', sort: 'time', cell: ({ at }: Row) => time(at) },
    ...(isMixed
      ? [{ name: 'Category', cell: (row: Row) => row.category }]
      : facts.slice(0, FACTS_IN_A_ROW).map(factColumn)),
    { name: 'Decision', cell: (row: Row) => decisionCell(visit, row) },
    ...(hasRisk ? [risk] : rows.some((row) => row.confidenceScore) ? [confidence] : []),
    { name: 'Outcome', cell: (row: Row) => ending(withPresumedOutcome(visit.runtime, row)) },
  ];
}

/** With `sorted`, the order that the rows are in, each heading is a link that sorts by it. */
export function caseTable(visit: Visit, rows: readonly Row[], sorted?: string): Markup {
  const columns = caseColumns(visit, rows);
  const heading = ({ name, sort, isNumber }: TableColumn): Markup => {
    const order = sort && (sorted === sort ? 'ascending' : sorted === `-${sort}` && 'descending');
    const address = visit.again({ sort: order === 'descending' ? sort : `-${sort}` });
    const text = sort && sorted !== undefined ? html`<a href="${address}">${name}</a>` : name;
    return html`<th scope="col" class="${isNumber && 'number'}" aria-sort="${order || 'none'}">${text}</th>`;
  };
  const cells = (row: Row): Markup[] =>
    columns.map(
      ({ name, isNumber, cell }) =>
        html`<td data-label="${name}" class="${isNumber && 'number'}"><div>${cell(row)}</div></td>`,
    );
  return html`<div class="cases"><table><thead><tr>${columns.map(heading)}</tr></thead><tbody>${rows.map((row) => html`<tr>${cells(row)}</tr>`)}</tbody></table></div>`;
}
