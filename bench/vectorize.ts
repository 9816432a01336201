import { join } from 'node:path';
import { HindsightClient } from '@vectorize-io/hindsight-client';
import { createHindsight, type Hindsight } from 'genkitx-hindsight';
import { localEmbedder, localReranker } from 'genkitx-hindsight/embedders';
import { startVectorize } from '../scripts/vectorize-server.js';
import { readJsonLines } from './data.js';
import { type BenchOptions, inScratchFolder, mean, median, millisecondsOf, printTable } from './measure.js';

/** A conversation that had no part in choosing the ranking's weights. */
const userId = '30';
const category = 'bench';
const ASKED = 40;
const TURNS_PER_CALL = 50;
const WARM_UP = 'What did they talk about first?';

type Turn = { id: string; userId: string; threadId: string; at: string; text: string };
type Question = { userId: string; question: string; evidence: string[] };
/** The ids of the best matches. */
type Search = (question: string) => Promise<string[]>;

async function compare(systems: Record<string, Search>, questions: readonly Question[]): Promise<void> {
  const answers = Object.entries(systems).map(([system, search]) => ({
    system,
    search,
    times: [] as number[],
    found: [] as string[][],
  }));
  for (const { search } of answers) await search(WARM_UP);
  for (const [i, { question }] of questions.entries()) {
    for (const { search, times, found } of answers) {
      times.push(await millisecondsOf(async () => found.push(await search(question))));
    }
    console.error(
      `${i + 1} of ${questions.length}: ${answers.map(({ times }) => Math.round(times[i]!)).join(', ')} ms`,
    );
  }
  const share = (found: string[][], top: number): number =>
    mean(
      questions.map(
        ({ evidence }, i) => evidence.filter((id) => found[i]!.slice(0, top).includes(id)).length / evidence.length,
      ),
    );
  printTable(
    `LoCoMo conversation ${userId}, ${questions.length} questions`,
    answers.map(({ system, times, found }) => ({
      system,
      'median ms': median(times),
      'times as long': median(times) / median(answers[0]!.times),
      'top 4': share(found, 4),
      'top 10': share(found, 10),
    })),
  );
}

/** Recall from this package and from Vectorize's Hindsight server, in turns. Embedding the question is timed too. */
export async function vectorize({ data }: BenchOptions): Promise<void> {
  if (!data) throw new Error('This benchmark needs --data. See docs/benchmarks.md.');
  const turns = readJsonLines<Turn>(data, 'locomo-turns.jsonl').filter((turn) => turn.userId === userId);
  const all = readJsonLines<Question>(data, 'locomo-questions.jsonl').filter((each) => each.userId === userId);
  const questions = Array.from({ length: ASKED }, (_, i) => all[Math.floor((i * all.length) / ASKED)]!);
  const embedder = localEmbedder();
  await embedder.load();
  const server = await startVectorize();
  try {
    const client = new HindsightClient(server);
    const peer = async (bank: string, enableReranking: boolean): Promise<Search> => {
      await client.createBank(bank, { enableReranking });
      for (let from = 0; from < turns.length; from += TURNS_PER_CALL) {
        const batch = turns.slice(from, from + TURNS_PER_CALL);
        await client.retainBatch(
          bank,
          batch.map(({ id, text, at }) => ({ document_id: id, content: text, timestamp: at })),
        );
        console.error(`${bank}: ${from + batch.length} of ${turns.length} turns`);
      }
      return async (question) => [
        ...new Set((await client.recall(bank, question)).results.flatMap(({ document_id }) => document_id ?? [])),
      ];
    };
    await inScratchFolder(async (folder) => {
      // A long deadline, so that a slow embedding is waited for and counted.
      const hindsight = createHindsight({ store: join(folder, 'hindsight.db'), embedder, deadlineMs: 600_000 });
      await hindsight.retainMany(turns.map((turn) => ({ ...turn, category })));
      const byWords = createHindsight({ store: hindsight.store });
      const ours =
        (instance: Hindsight): Search =>
        async (request: string): Promise<string[]> =>
          (await instance.recall({ category, userId, request, limit: 10 })).map(({ id }) => id);
      const systems = {
        'this package, MiniLM and reranker': ours(
          createHindsight({ store: hindsight.store, embedder, reranker: localReranker(), deadlineMs: 600_000 }),
        ),
        'this package, MiniLM': ours(hindsight),
        'this package, no embedder': ours(byWords),
        'server, defaults': await peer('defaults', true),
        'server, no reranker': await peer('no-reranker', false),
      };
      await compare(systems, questions).finally(() => hindsight.close());
    });
  } finally {
    await server.stop();
  }
}
