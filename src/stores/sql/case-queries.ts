import type { CaseCount, CaseCountQuery, CaseGroup, CaseQuery, CaseRow } from '../../core/ports/cases.js';
import { DAY_MS } from '../../core/time.js';
import { keepFacts } from '../case-queries.js';
import { selectedColumns, selectNamed } from './case-columns.js';
import { CaseStatement, indexPath, rangeOf, type TimeRange } from './case-statement.js';
import type { SqlDatabase } from './database.js';

export async function selectCases(database: SqlDatabase, query: CaseQuery): Promise<CaseRow[]> {
  const { dialect } = database;
  const { schema, id } = dialect;
  const { after, limit, withFacts } = query;
  const statement = new CaseStatement(dialect, query);
  const [onwards, direction] = query.order === 'oldest' ? ['>', 'ASC'] : ['<', 'DESC'];
  const range = rangeOf(query);
  if (after && query.order === 'oldest') range.since = Math.max(range.since, after.at);
  else if (after) range.until = Math.min(range.until, after.at);
  const path = indexPath(query);
  const row = path.value ? 'i' : 'c';
  const cursor = after && `(${statement.bind(after.at)}, ${statement.bind(after.revision)})`;
  const later = cursor ? `AND (${row}.at, ${row}.revision) ${onwards} ${cursor}` : '';
  const page = statement.firstRows(path, row, (one) => `${statement.matching(one, range)} ${later}`, direction, limit);
  const rows = await selectNamed<CaseRow>(
    database,
    selectedColumns(dialect, Boolean(withFacts)),
    `FROM (${page}) page CROSS JOIN ${schema}cases c WHERE c.${id} = page.${id}
     ORDER BY page.at ${direction}, page.revision ${direction}`,
    statement.values,
  );
  return Array.isArray(withFacts) ? rows.map((each) => keepFacts(each, withFacts)) : rows;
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
  return selectNamed<CaseCount>(
    database,
    {
      ...Object.fromEntries(by.map(([name, expression]) => [name, name === 'groups' ? dialect.groups : expression])),
      rows: 'count(*)',
      cases: `count(*) FILTER (WHERE ${statement.stands()})`,
    },
    `FROM ${statement.matching(indexPath(query), range)} ${by.length > 0 ? `GROUP BY ${by.map(([, expression]) => expression)}` : ''}`,
    statement.values,
  );
}
