import { join } from 'node:path';
import type { Reranker } from 'genkitx-hindsight';
import { createHindsight, type HindsightOptions } from 'genkitx-hindsight';
import { localReranker } from 'genkitx-hindsight/embedders';
import { STOP_WORDS } from '../src/memory/search/text/stop-words.js';
import { bm25 } from './bm25.js';
import { banking77, readJsonLines } from './data.js';
import { precomputedMiniLm } from './embeddings.js';
import { type BenchOptions, inScratchFolder, mean, printTable } from './measure.js';

/** The conversations that had no part in choosing the ranking's weights. */
const HELD_OUT = ['30', '42'];

interface Text {
  text: string;
  userId?: string;
  threadId?: string;
  at?: string;
}
type Turn = Text & { id: string };
type Question = { userId: string; question: string; evidence: string[] };
/** The places, among the stored texts, of the best matches. */
type Search = (request: string, limit: number, userId?: string) => Promise<number[]>;
type Method = (texts: readonly Text[], use: (search: Search) => Promise<void>) => Promise<void>;

function bm25Without(ignored: ReadonlySet<string>): Method {
  return (texts, use) => {
    const users = new Map(
      [...new Set(texts.map(({ userId }) => userId))].map((userId) => {
        const rows = [...texts.keys()].filter((row) => texts[row]!.userId === userId);
        return [
          userId,
          {
            rows,
            search: bm25(
              rows.map((row) => texts[row]!.text),
              ignored,
            ),
          },
        ];
      }),
    );
    return use(async (request, limit, userId) => {
      const { rows, search } = users.get(userId)!;
      return search(request, limit).map((i) => rows[i]!);
    });
  };
}

function hindsightWith(options: HindsightOptions): Method {
  const category = 'bench';
  return (texts, use) =>
    inScratchFolder(async (folder) => {
      const hindsight = createHindsight({ ...options, store: join(folder, 'hindsight.db') });
      for (let from = 0; from < texts.length; from += 5000) {
        const batch = texts.slice(from, from + 5000);
        await hindsight.retainMany(
          batch.map(({ text, userId, threadId, at }, i) => ({
            category,
            id: `${from + i}`,
            text,
            userId,
            threadId,
            at,
          })),
        );
      }
      await use(async (request, limit, userId) =>
        (await hindsight.recall({ category, request, limit, userId })).map(({ id }) => Number(id)),
      );
      await hindsight.close();
    });
}

/** Scores each pair once, however many columns ask for it. */
function remembering({ id, score }: Reranker): Reranker {
  const known = new Map<string, number>();
  return {
    id,
    async score(request: string, texts: string[]): Promise<number[]> {
      const fresh = texts.filter((text) => !known.has(`${request}\0${text}`));
      for (const [i, each] of Array.from(await score(request, fresh)).entries())
        known.set(`${request}\0${fresh[i]}`, each);
      return texts.map((text) => known.get(`${request}\0${text}`)!);
    },
  };
}

/** Whether recall finds the right memories, through the public interface with default settings. */
export async function quality({ data }: BenchOptions): Promise<void> {
  const { history, queries } = banking77(data);
  const turns = readJsonLines<Turn>(data!, 'locomo-turns.jsonl');
  const questions = readJsonLines<Question>(data!, 'locomo-questions.jsonl');
  const embedder = await precomputedMiniLm([
    ...[...history, ...queries, ...turns].map(({ text }) => text),
    ...questions.map(({ question }) => question),
  ]);
  const reranker = remembering(localReranker());
  const methods = {
    BM25: bm25Without(new Set()),
    'BM25, no stop words': bm25Without(STOP_WORDS),
    'no embedder': hindsightWith({}),
    MiniLM: hindsightWith({ embedder }),
    reranker: hindsightWith({ reranker, deadlineMs: 600_000 }),
    'MiniLM and reranker': hindsightWith({ embedder, reranker, deadlineMs: 600_000 }),
  };
  const rows: Record<string, Record<string, string>> = {};
  for (const [name, method] of Object.entries(methods)) {
    const note = (measure: string, shares: number[]): void => {
      rows[measure] = { measure, ...rows[measure], [name]: mean(shares).toFixed(3) };
    };
    // A cross-encoder takes long on a CPU, so it gets the held-out questions, and every tenth like request.
    const isSlow = name.includes('reranker');
    const asked = questions.filter(({ userId }) => !isSlow || HELD_OUT.includes(userId));
    await method(turns, async (search) => {
      for (const limit of [4, 10]) {
        const shares: number[] = [];
        for (const { question, userId, evidence } of asked) {
          const ids = (await search(question, limit, userId)).map((row) => turns[row]!.id);
          shares.push(evidence.filter((id) => ids.includes(id)).length / evidence.length);
        }
        if (!isSlow) note(`conversation recall, top ${limit}`, shares);
        const heldOut = shares.filter((_, i) => HELD_OUT.includes(asked[i]!.userId));
        note(`top ${limit}, held-out conversations only`, heldOut);
      }
    });
    await method(history, async (search) => {
      const shares: number[] = [];
      for (const { text, intent } of queries.filter((_, i) => !isSlow || i % 10 === 0)) {
        shares.push((await search(text, 4)).filter((row) => history[row]!.intent === intent).length / 4);
      }
      if (!isSlow) note('like requests, top 4', shares);
      note('the same, every tenth', isSlow ? shares : shares.filter((_, i) => i % 10 === 0));
    });
  }
  printTable('Recall quality (LoCoMo and Banking77)', Object.values(rows));
}
