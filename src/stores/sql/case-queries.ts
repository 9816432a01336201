import type { CaseCount, CaseCountQuery, CaseGroup, CaseQuery, CaseRow } from '../../core/ports/cases.js';
import { DAY_MS } from '../../core/time.js';
import { keepFacts } from '../case-queries.js';
import { readColumns, selectedColumns } from './case-columns.js';
import { CaseStatement, type IndexPath, indexPath, rangeOf, type TimeRange } from './case-statement.js';
import type { SqlDatabase } from './database.js';

const MOST_BRANCHES = 16;

/** An index is in order of time only under one value, so each gets a search of its own that stops at the limit. */
function branchesOf(path: IndexPath): IndexPath[] {
  const count = Object.values(path).reduce((product, list) => product * list.length, 1);
  if (count === 0 || count > MOST_BRANCHES) return [path];
  return Object.entries(path).reduce<IndexPath[]>(
    (branches, [column, list]) => branches.flatMap((branch) => list.map((value) => ({ ...branch, [column]: [value] }))),
    [{}],
  );
}

export async function selectCases(database: SqlDatabase, query: CaseQuery): Promise<CaseRow[]> {
  const { dialect } = database;
  const { schema, id } = dialect;
  const { after, limit, withFacts } = query;
  const statement = new CaseStatement(dialect, query);
  const [onwards, direction] = query.order === 'oldest' ? ['>', 'ASC'] : ['<', 'DESC'];
  const range = rangeOf(query);
  if (after && query.order === 'oldest') range.since = Math.max(range.since, after.at);
  else if (after) range.until = Math.min(range.until, after.at);
  const most = statement.bind(limit);
  const page = (row: string): string => `ORDER BY ${row}.at ${direction}, ${row}.revision ${direction} LIMIT ${most}`;
  const branches = branchesOf(indexPath(query)).map((path) => {
    const row = path.value ? 'i' : 'c';
    const later =
      after &&
      `AND (${row}.at, ${row}.revision) ${onwards} (${statement.bind(after.at)}, ${statement.bind(after.revision)})`;
    return `SELECT * FROM (SELECT c.${id}, c.at, c.revision FROM ${statement.matching(path, range)} ${later ?? ''} ${page(row)}) branch`;
  });
  const selected = await database.select(
    selectedColumns(dialect, Boolean(withFacts)),
    `FROM (SELECT * FROM (${branches.join(' UNION ')}) found ${page('found')}) page
     CROSS JOIN ${schema}cases c WHERE c.${id} = page.${id} ${page('page')}`,
    statement.values,
  );
  return selected.map((columns) =>
    keepFacts({ outcomes: [], ...readColumns<Omit<CaseRow, 'outcomes'>>(columns) }, withFacts),
  );
}

/** Counts the rows in a part of the query's range. A row of the same case in another part may stand for one of them. */
export async function countRange(database: SqlDatabase, query: CaseCountQuery, range: TimeRange): Promise<CaseCount[]> {
  const { dialect } = database;
  const statement = new CaseStatement(dialect, query);
  const expressions: Record<keyof CaseGroup, () => string> = {
    kind: () => 'c.kind',
    decision: () => 'c.decision',
    decidedBy: () => 'c.decided_by',
    decider: () => dialect.decider,
    overruled: () => 'c.overruled',
    triageWould: () => 'c.triage_would',
    final: () => statement.isFinal(),
    policy: () => 'c.policy',
    heldOut: () => 'c.held_out',
    groups: () => 'c.monitored',
    label: () => statement.outcome('c', 'label'),
    correct: () => statement.outcome('c', 'correct'),
    day: () => `c.at - (CAST(c.at AS bigint) % ${DAY_MS} + ${DAY_MS}) % ${DAY_MS}`,
  };
  const by = [...new Set(query.by)].map((name) => [name, expressions[name]()] as const);
  const selected = await database.select(
    {
      ...Object.fromEntries(by.map(([name, expression]) => [name, name === 'groups' ? dialect.groups : expression])),
      rows: 'count(*)',
      cases: `count(*) FILTER (WHERE ${statement.stands()})`,
    },
    `FROM ${statement.matching(indexPath(query), range)} ${by.length > 0 ? `GROUP BY ${by.map(([, expression]) => expression)}` : ''}`,
    statement.values,
  );
  return selected.map((columns) => readColumns<CaseCount>(columns));
}
