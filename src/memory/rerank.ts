import { deviation, mean } from 'd3-array';
import { hasFacts, type Memory, type RecalledMemory } from '../core/domain/memory.js';
import { messageOf } from '../core/errors.js';
import type { OnDegraded } from '../core/ports/store.js';
import type { Runtime } from '../core/runtime.js';
import { within } from '../core/time.js';
import type { CheckedQuery } from './recall-query.js';
import { isFollowUp } from './search/index.js';

const POOL = 24;
/** The reranker's weight in the blend. Both scores are first standardised within the pool. */
const SHARE = 0.65;
const CHARACTERS = { request: 500, text: 1500, before: 160 };

/** How many candidates to rerank. None for a query with facts, which a reranker does not read. */
export function poolFor({ reranker }: Runtime, { limit, facts, request }: CheckedQuery): number | undefined {
  return reranker && limit > 0 && !hasFacts(facts) && request.trim() !== '' ? POOL : undefined;
}

function standardised(scores: readonly number[]): number[] {
  const centre = mean(scores) ?? 0;
  const spread = deviation(scores) ?? 0;
  return scores.map((score) => (spread > 0 ? (score - centre) / spread : 0));
}

/** Orders the pool by a blend of both scores, or leaves it unchanged where the reranker fails or is late. */
export async function reranked(
  { reranker, deadlineMs }: Runtime,
  { request, earlier = [] }: CheckedQuery,
  found: readonly RecalledMemory[],
  before: (memory: RecalledMemory) => Memory | undefined,
  report: OnDegraded,
): Promise<readonly RecalledMemory[]> {
  const pool = found.slice(0, POOL);
  if (!reranker || pool.length < 2) return found;
  const asked = [...(isFollowUp(request) ? earlier.slice(-1) : []), request].map((text) =>
    text.slice(0, CHARACTERS.request),
  );
  // An answer rarely names its subject, so a turn is read with the end of the one before it.
  const texts = pool.map((memory) =>
    [before(memory)?.text.slice(-CHARACTERS.before), memory.text.slice(0, CHARACTERS.text)].filter(Boolean).join('\n'),
  );
  try {
    const answer = await within(deadlineMs, Promise.resolve(reranker.score(asked.join(' '), texts)), () => {
      throw new Error(`It took over ${deadlineMs} ms.`);
    });
    const scores = Array.from(answer ?? []);
    if (scores.length !== pool.length || !scores.every(Number.isFinite))
      throw new Error('It gave no number for each text.');
    const [own, theirs] = [standardised(pool.map(({ score }) => score)), standardised(scores)];
    const [least, most] = [Math.min(...scores), Math.max(...scores)];
    const ordered = pool.map(({ score }) => score).sort((a, b) => b - a);
    // Each place keeps its score, so scores still fall down the list and stay in the ranker's scale.
    const blended = pool
      .map((memory, i) => ({ memory, i, blend: SHARE * (theirs[i] ?? 0) + (1 - SHARE) * (own[i] ?? 0) }))
      .sort((a, b) => b.blend - a.blend)
      .map(({ memory, i }, place) => {
        const reranker = most > least ? ((scores[i] ?? least) - least) / (most - least) : 0;
        return { ...memory, score: ordered[place] ?? memory.score, signals: { ...memory.signals, reranker } };
      });
    return [...blended, ...found.slice(POOL)];
  } catch (error) {
    const reason = `The reranker "${reranker.id}" failed, so the plain order stands. ${messageOf(error)}`;
    report({ part: 'reranker', reason });
    return found;
  }
}
