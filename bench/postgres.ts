import { createHindsight, type Hindsight } from 'genkitx-hindsight';
import { postgresStore } from 'genkitx-hindsight/postgres';
import { memoryStore } from 'genkitx-hindsight/testing';
import pg from 'pg';
import { startPostgres } from '../scripts/postgres.js';
import { fill, type Texts, textsFrom } from './data.js';
import { type BenchOptions, mean, median, millisecondsOf, printTable, race } from './measure.js';

const MEMORIES = 10_000;
const TENANTS = Number(process.env.BENCH_TENANTS ?? 100);
const ROUNDS = 300;
const category = 'support';

/** Copies of the tenant's rows under other keys, partitions and terms. Recall reads no tags, so they get none. */
async function crowd(pool: pg.Pool): Promise<void> {
  await pool.query(`DROP INDEX crowded.records_by_term;
    INSERT INTO crowded.records (key, head, body, at, part, terms, words)
    SELECT md5(key || n), head, body, at, md5(part || n), ARRAY(SELECT term # hashint4(n) FROM unnest(terms) term), words
    FROM alone.records, generate_series(2, ${TENANTS}) n;
    SET maintenance_work_mem = '1GB';
    CREATE INDEX records_by_term ON crowded.records USING gin (terms) WHERE terms IS NOT NULL`);
}

async function costOfRuns(pool: pg.Pool, hindsight: Hindsight, texts: Texts): Promise<void> {
  const position = async (): Promise<number> =>
    Number((await pool.query("SELECT pg_current_wal_lsn() - '0/0' AS at")).rows[0].at);
  const run = (i: number): Promise<unknown> =>
    hindsight.run({ category, request: texts.query(i), subjectId: `s${i}` }, async () => 'Sent to the team.');
  // The first change to a page after a checkpoint logs all of it.
  for (let i = 0; i < ROUNDS; i++) await run(i);
  let borrowed = 0;
  const start = await position();
  pool.on('acquire', () => borrowed++);
  const cpu = process.cpuUsage();
  const times = await race(ROUNDS, { run: (i: number) => run(ROUNDS + i) });
  const { user, system } = process.cpuUsage(cpu);
  const row = { transactions: borrowed / ROUNDS, 'bytes of log': ((await position()) - start) / ROUNDS };
  printTable('A wrapped run', [
    { ...row, 'median ms': median(times.run), "ms of the process's CPU": (user + system) / 1000 / ROUNDS },
  ]);
}

export async function postgres({ data }: BenchOptions): Promise<void> {
  const texts = textsFrom(data);
  const server = await startPostgres();
  const pool = new pg.Pool({ connectionString: server.url });
  const open = (schema: string, cachedMemories?: number): Hindsight =>
    createHindsight({
      store: postgresStore({ pool, schema, cachedMemories }),
      secret: 'the secret of this benchmark',
      deadlineMs: 60_000,
    });
  const idsFrom =
    (hindsight: Hindsight) =>
    async (i: number): Promise<string[]> =>
      (await hindsight.recall({ category, request: texts.query(i) })).map(({ id }) => id);
  try {
    const local = createHindsight({ store: memoryStore() });
    const at = Date.now();
    for (const each of [local, open('alone'), open('crowded')]) {
      await fill(each, MEMORIES, (i) => ({
        category,
        id: `${i}`,
        text: texts.history(i),
        at: new Date(at - i * 1000),
      }));
    }
    await crowd(pool);
    await pool.query(`CREATE TABLE alone.bare AS SELECT text, to_tsvector('english', text) AS words
      FROM (SELECT body::json ->> 'text' AS text FROM alone.records) texts; CREATE INDEX ON alone.bare USING gin (words)`);
    await pool.query('VACUUM ANALYZE alone.records, alone.bare, crowded.records');
    const bare = `SELECT text FROM alone.bare, (SELECT replace(plainto_tsquery('english', $1)::text, '&', '|')::tsquery AS query) q
      WHERE words @@ query ORDER BY ts_rank(words, query) DESC LIMIT 4`;
    const rows = [];
    for (const [ranked, cached] of [
      ['whole, in the process', undefined],
      ["from Postgres's candidates", 0],
    ] as const) {
      const [alone, crowded] = [idsFrom(open('alone', cached)), idsFrom(open('crowded', cached))];
      const first = await millisecondsOf(() => crowded(0));
      const times = await race(ROUNDS, { alone, crowded, bare: (i: number) => pool.query(bare, [texts.query(i)]) });
      const overlaps: number[] = [];
      for (let i = 0; i < ROUNDS; i++) {
        const [theirs, ours] = [await idsFrom(local)(i), await crowded(i)];
        overlaps.push(...theirs.map((id) => Number(ours.includes(id))));
      }
      rows.push({
        ranked,
        overlap: mean(overlaps),
        'first ms': first,
        'median ms': median(times.crowded),
        'over alone': median(times.crowded) / median(times.alone),
        'over bare full-text': median(times.crowded) / median(times.bare),
      });
    }
    printTable(`A tenant of 10,000 among ${(TENANTS * MEMORIES).toLocaleString('en')} rows (${texts.source})`, rows);
    await costOfRuns(pool, open('crowded'), texts);
  } finally {
    await pool.end();
    await server.stop();
  }
}
