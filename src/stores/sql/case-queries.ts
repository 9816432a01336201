import type { CaseCount, CaseCountQuery, CaseGroup, CaseQuery, StoredCaseRow } from '../../core/ports/cases.js';
import { DAY_MS } from '../../core/time.js';
import { keepFacts } from '../case-queries.js';
import { FIELDS, fieldSql, selectNamed } from './case-columns.js';
import { CaseStatement, rangeOf, type TimeRange } from './case-statement.js';
import type { SqlDatabase } from './database.js';

export async function selectCases(database: SqlDatabase, query: CaseQuery): Promise<StoredCaseRow[]> {
  const { dialect } = database;
  const { schema, id } = dialect;
  const { after, limit, withFacts } = query;
  const statement = new CaseStatement(dialect, query);
  const [onwards, direction] = query.order === 'oldest' ? ['>', 'ASC'] : ['<', 'DESC'];
  const range = rangeOf(query);
  if (after && query.order === 'oldest') range.since = Math.max(range.since, after.at);
  else if (after) range.until = Math.min(range.until, after.at);
  const row = statement.path.value ? 'i' : 'c';
  const cursor = after && `(${statement.bind(after.at)}, ${statement.bind(after.revision)})`;
  const later = cursor ? `AND (${row}.at, ${row}.revision) ${onwards} ${cursor}` : '';
  const page = statement.firstRows(row, (one) => `${statement.matching(one, range)} ${later}`, direction, limit);
  const fields = withFacts ? FIELDS : FIELDS.filter((field) => field !== 'facts');
  const rows = await selectNamed<StoredCaseRow>(
    database,
    Object.fromEntries(fields.map((field) => [field, fieldSql(dialect, field)])),
    `FROM (${page}) page CROSS JOIN ${schema}cases c WHERE c.${id} = page.${id}
     ORDER BY page.at ${direction}, page.revision ${direction}`,
    statement.values,
  );
  for (const each of rows) each.outcomes ??= [];
  return Array.isArray(withFacts) ? rows.map((each) => keepFacts(each, withFacts)) : rows;
}

/** Counts the rows in a part of the query's range. A case's representative row may lie in another part. */
export async function countRange(database: SqlDatabase, query: CaseCountQuery, range: TimeRange): Promise<CaseCount[]> {
  const { dialect } = database;
  const statement = new CaseStatement(dialect, query);
  const expression = (name: keyof CaseGroup): string => {
    if (name === 'final') return statement.isFinal();
    if (name === 'label' || name === 'correct') return statement.outcome('c', name);
    if (name === 'day') return `c.at - (CAST(c.at AS bigint) % ${DAY_MS} + ${DAY_MS}) % ${DAY_MS}`;
    return fieldSql(dialect, name);
  };
  const by = Object.fromEntries([...new Set(query.by)].map((name) => [name, expression(name)]));
  // In SQLite this column is a digest of the groups, which is quicker to read than they are.
  const groups = Object.values(by.groups ? { ...by, groups: 'c.monitored' } : by);
  return selectNamed<CaseCount>(
    database,
    { ...by, rows: 'count(*)', cases: `count(*) FILTER (WHERE ${statement.stands()})` },
    `FROM ${statement.matching(statement.path, range)} ${groups.length > 0 ? `GROUP BY ${groups}` : ''}`,
    statement.values,
  );
}
