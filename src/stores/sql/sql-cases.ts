import { factKey } from '../../core/input/facts.js';
import type { CaseCount, CaseCountQuery, CaseFilter, CaseQuery, StoredCaseRow } from '../../core/ports/cases.js';
import type { Write } from '../../core/ports/store.js';
import { caseRow } from '../case-row.js';
import { catchingUp } from '../one-off-work.js';
import { toColumn } from './case-columns.js';
import { selectCases } from './case-queries.js';
import { countCases } from './count-cache.js';
import type { SqlDatabase, SqlValue } from './database.js';

const PAGE = 500;
const OF_FACT = 'WHERE category_key = $1 AND fact = $2';

/**
 * Answers exact questions from the tables of SQLite or Postgres. A fact is indexed from the first time that it is asked
 * for or written as a link: by every write from then on, and here for the cases that came before.
 */
export class SqlCases {
  /** By category and fact. */
  private readonly started = new Set<string>();
  private readonly indexing = new Map<string, Promise<void>>();

  constructor(private readonly database: SqlDatabase) {}

  async select(query: CaseQuery): Promise<StoredCaseRow[]> {
    await this.indexFact(query);
    return selectCases(this.database, query);
  }

  async count(query: CaseCountQuery): Promise<CaseCount[]> {
    await this.indexFact(query);
    return countCases(this.database, query);
  }

  /** Called before a batch. A write does not wait for more than a page of earlier cases. */
  async startLinks(writes: readonly Write[]): Promise<void> {
    for (const write of writes) {
      if (!('record' in write) || !write.record.links) continue;
      for (const fact of write.record.links.map((name) => toColumn(factKey(name)))) {
        // Its category is among its tags.
        if (write.record.tags.some((tag) => this.started.has(tag + fact))) continue;
        const row = caseRow(write.record);
        if (row) await this.catchUp(row.category, fact, 1);
      }
    }
  }

  private async indexFact({ category, fact: asked }: CaseFilter): Promise<void> {
    if (!asked) return;
    const fact = toColumn(factKey(asked.name));
    const name = category + fact;
    // A question about an empty category writes nothing.
    if (!this.indexing.has(name) && (await this.page(category, undefined, 1)).length === 0) return;
    const indexing = this.indexing.get(name) ?? this.catchUp(category, fact, Number.POSITIVE_INFINITY);
    this.indexing.set(name, indexing);
    await indexing.catch((error: unknown) => {
      this.indexing.delete(name);
      throw error;
    });
  }

  /** Any number of processes may do this at once, and be killed at any point. */
  private async catchUp(category: string, fact: string, mostPages: number): Promise<void> {
    const { database } = this;
    const table = `${database.dialect.schema}indexed_facts`;
    const key = [category, fact];
    const [state] = await database.select(['done', 'last_case'], `FROM ${table} ${OF_FACT}`, key);
    if (!state)
      await database.run(`INSERT INTO ${table} (category_key, fact) VALUES ($1, $2) ON CONFLICT DO NOTHING`, key);
    this.started.add(category + fact);
    const [done, last] = state ?? [];
    if (done) return;
    const after = typeof last === 'string' ? (JSON.parse(last) as SqlValue[]) : undefined;
    await catchingUp(this.linkEarlierCases(category, fact, mostPages, after));
  }

  private async linkEarlierCases(category: string, fact: string, mostPages: number, from?: SqlValue[]): Promise<void> {
    const { database } = this;
    const save = `UPDATE ${database.dialect.schema}indexed_facts SET done = $3, last_case = $4 ${OF_FACT} AND NOT done`;
    // A write that is under way may not know of the fact.
    await database.awaitWriters?.();
    for (let pages = 0, after = from, done = false; !done && pages < mostPages; pages++) {
      const page = await this.page(category, after, PAGE);
      if (page.length > 0) await database.addLinks(page.map(([key]) => String(key)));
      after = (page.at(-1) ?? []).slice(1) as SqlValue[];
      done = page.length < PAGE;
      await database.run(save, [category, fact, done, JSON.stringify(after)]);
    }
  }

  private page(category: string, after: SqlValue[] | undefined, limit: number): Promise<unknown[][]> {
    const { schema, id } = this.database.dialect;
    return this.database.select(
      ['key', 'at', 'revision', id],
      `FROM ${schema}cases WHERE category_key = $1 ${after ? `AND (at, revision, ${id}) > ($2, $3, $4)` : ''} ORDER BY at, revision, ${id} LIMIT ${limit}`,
      [category, ...(after ?? [])],
    );
  }
}
