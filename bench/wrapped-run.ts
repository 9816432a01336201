import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { createHindsight, type Facts, type Finalized, type Hindsight } from 'genkitx-hindsight';
import Database from 'libsql';
import { STOP_WORDS } from '../src/memory/search/text/stop-words.js';
import { fill, type Texts, textsFrom } from './data.js';
import { type BenchOptions, cpuMillisecondsOf, inScratchFolder, mean, median, printTable, race } from './measure.js';

const MEMORIES = 10_000;
const ROUNDS = 1000;

/** Facts, outcomes, lessons, calibration, consistency, a signed trail and retention. An embedder's time is its model's. */
async function withEverything(path: string, texts: Texts): Promise<[Hindsight, (i: number) => Promise<unknown>]> {
  const hindsight = createHindsight({
    store: path,
    secret: randomBytes(32).toString('hex'),
    categories: {
      support: {
        adverseOutcomes: ['reopened'],
        goodOutcomes: ['solved'],
        acceptDecisions: ['answer'],
        retainForDays: 730,
        requireReasons: true,
      },
    },
  });
  const scope = { category: 'support', tenantId: 'shop' };
  const factsOf = (i: number): Facts => ({ amount: (i * 37) % 900, orders: i % 23, channel: `channel ${i % 5}` });
  await fill(hindsight, MEMORIES, (i) => ({
    ...scope,
    text: texts.history(i),
    facts: factsOf(i),
    decision: 'answer',
    outcome: i % 2 ? undefined : { label: i % 7 ? 'solved' : 'reopened', correct: i % 7 > 0 },
  }));
  let runs = 0;
  const run = (i: number): Promise<unknown> => {
    const n = MEMORIES + runs++;
    return hindsight.run(
      { ...scope, request: texts.query(i), facts: factsOf(n), subjectId: `s${n}`, caseId: `c${n}`, policyVersion: '1' },
      async () => 'Sent to the team.',
      (response) => ({ response, decision: 'answer', confidenceScore: n % 10 ? 0.9 : 0.4 }),
    );
  };
  return [hindsight, run];
}

/** A whole wrapped run on the local store, beside the least that SQLite alone needs to store and to search. */
export async function wrappedRun({ data }: BenchOptions): Promise<void> {
  const texts = textsFrom(data);
  await inScratchFolder(async (folder) => {
    const hindsight = createHindsight({ store: join(folder, 'hindsight.db') });
    await fill(hindsight, MEMORIES, (i) => ({ category: 'support', text: texts.history(i) }));
    const [full, everything] = await withEverything(join(folder, 'everything.db'), texts);

    const bare = new Database(join(folder, 'bare.db'));
    bare.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
      CREATE TABLE plain (text TEXT); CREATE VIRTUAL TABLE searched USING fts5(text, tokenize = 'porter unicode61')`);
    const index = bare.prepare('INSERT INTO searched VALUES (?)');
    bare.transaction(() => {
      for (let i = 0; i < MEMORIES; i++) index.run([texts.history(i)]);
    })();
    const insert = bare.prepare('INSERT INTO plain VALUES (?)');
    const search = bare.prepare('SELECT text FROM searched WHERE searched MATCH ? ORDER BY rank LIMIT 4');
    const matches = Array.from({ length: ROUNDS }, (_, i) => {
      const words =
        texts
          .query(i)
          .toLowerCase()
          .match(/[a-z0-9]+/g) ?? [];
      return (
        words
          .filter((word) => !STOP_WORDS.has(word))
          .map((word) => `"${word}"`)
          .join(' OR ') || '""'
      );
    });

    const finalize = (response: string): Finalized => ({ response, confidenceScore: 0.9, decision: 'answer' });
    const contenders = {
      insert: (i: number) => insert.run([texts.query(i)]),
      query: (i: number) => search.all([matches[i]]),
      run: (i: number) =>
        hindsight.run({ category: 'support', request: texts.query(i) }, async () => 'Sent to the team.', finalize),
      everything,
    };
    const wall = await race(ROUNDS, contenders);
    const busy = await race(ROUNDS / 4, contenders, cpuMillisecondsOf);
    const row = (
      name: string,
      times: typeof wall,
      of: (values: number[]) => number,
    ): Record<string, string | number> => ({
      ms: name,
      'bare insert': of(times.insert),
      'bare FTS5 query': of(times.query),
      'wrapped run': of(times.run),
      ratio: of(times.run) / (of(times.insert) + of(times.query)),
      'with everything on': of(times.everything),
      'its ratio': of(times.everything) / (of(times.insert) + of(times.query)),
    });
    printTable(`A wrapped run over 10,000 memories (${texts.source})`, [
      row('median', wall, median),
      row('mean', wall, mean),
      row('median CPU time', busy, median),
    ]);
    bare.close();
    await Promise.all([hindsight.close(), full.close()]);
  });
}
