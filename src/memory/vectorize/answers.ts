import type { RecallResult } from '@vectorize-io/hindsight-client';
import { ConsecutiveBreaker, circuitBreaker, ExponentialBackoff, handleWhen, isBrokenCircuitError } from 'cockatiel';
import { type HindsightError, hasCode } from '../../core/errors.js';
import { cutTo } from '../../core/input/limits.js';
import type { TextQuery } from '../../core/ports/recall-server.js';
import type { Candidate } from '../../core/ports/search.js';
import type { Store } from '../../core/ports/store.js';
import { strictReader } from '../../core/records/pages.js';
import { isLive, type StoredRecord } from '../../core/records/record.js';
import { type Synthesis, unlinked } from '../assistants/sentences.js';
import { memoryOf } from '../records.js';
import { type Client, checkAddress, type ServerConnection, serverError, statusOf, wrongAddress } from './connection.js';
import { filterTags } from './documents.js';
import type { Queue } from './queue.js';

/** About 375 tokens of English. By default the server takes 500. */
const QUERY_BYTES = 1500;
/** The server fills a budget of tokens, not a count, and one of its chunks has up to 3,000 characters. */
const TOKENS_PER_MEMORY = 1024;
const ANSWER_BYTES = 8000;
/** Someone else may have put documents in a bank, under ids that no store would take as keys. */
const KEY = /^[0-9a-f]{32}$/;
/** Observations and mental models blend documents, so the store could not vouch for them. */
const FACT_TYPES: ('world' | 'experience')[] = ['world', 'experience'];

interface ServerHit {
  document_id?: string | null;
  metadata?: Record<string, string> | null;
}
type AskBank<T> = (client: Client, bank: string, options: Filter & { signal: AbortSignal }) => Promise<T>;
type Filter = { tags?: string[]; tagsMatch?: 'all_strict' };

function stands(
  record: StoredRecord | undefined,
  hit: ServerHit,
  query: TextQuery,
): record is StoredRecord & { body: string } {
  if (!isLive(record) || record.revision !== hit.metadata?.revision || record.key === query.except) return false;
  return query.partitions.includes(record.partition ?? '') && record.at >= (query.since ?? record.at);
}

/** The server's answers, checked against the store. */
export class Answers {
  /** After an outage, calls fail at once, and only now and then does one try the server. */
  private readonly circuit = circuitBreaker(
    handleWhen((error) => hasCode(error, 'store_unavailable')),
    { breaker: new ConsecutiveBreaker(1), halfOpenAfter: new ExponentialBackoff({ initialDelay: 1000 }) },
  );
  private outage?: unknown;

  constructor(
    private readonly store: Store,
    private readonly queue: Queue,
    private readonly connection: ServerConnection,
    private readonly deadlineMs: number,
  ) {
    this.circuit.onFailure(({ reason, handled }) => {
      if (handled && 'error' in reason) this.outage = reason.error;
    });
  }

  async recall(query: TextQuery): Promise<Candidate[]> {
    const { request, limit } = query;
    const asking = (): Promise<RecallResult[][]> =>
      this.askBanks(query, this.deadlineMs, async (client, bank, options) => {
        const maxTokens = Math.max(4, limit) * TOKENS_PER_MEMORY;
        const settings = { ...options, types: FACT_TYPES, maxTokens, includeEntities: false };
        const { results } = await client.recall(bank, cutTo(request, QUERY_BYTES).toWellFormed(), settings);
        if (!Array.isArray(results)) throw wrongAddress();
        return results;
      });
    const banks = await this.circuit.execute(asking).catch((error: unknown) => {
      throw isBrokenCircuitError(error) ? this.outage : error;
    });
    const hits = banks
      .flatMap((results) => results.map((hit, rank) => ({ ...hit, score: hit.scores?.final ?? 1 / (rank + 1) })))
      .filter(({ document_id }) => KEY.test(document_id ?? ''))
      .sort((a, b) => b.score - a.score);
    const found = new Map<string, Candidate>();
    for (let from = 0; from < hits.length && found.size < limit; from += limit) {
      const page = hits.slice(from, from + limit);
      const records = await this.store.get(page.map(({ document_id }) => document_id ?? ''));
      for (const [i, { score, ...hit }] of page.entries()) {
        const record = records[i];
        if (!stands(record, hit, query) || found.has(record.key)) continue;
        found.set(record.key, { key: record.key, score, signals: { server: Math.min(1, Math.max(0, score)) } });
      }
    }
    return [...found.values()].slice(0, limit);
  }

  /** Prose cannot be filtered, so the whole answer is dropped if one source no longer matches the store. */
  async reflect(query: TextQuery, deadlineMs: number): Promise<Synthesis> {
    if (await this.queue.hasErasure()) throw outdated();
    const answers = await this.askBanks(query, deadlineMs, async (client, bank, options) => {
      const settings = { ...options, factTypes: FACT_TYPES, excludeMentalModels: true, includeFacts: true };
      const answer = await client.reflect(bank, cutTo(query.request, QUERY_BYTES).toWellFormed(), settings);
      if (typeof answer.text !== 'string') throw wrongAddress();
      return { text: answer.text, hits: (answer.based_on?.memories ?? []) as ServerHit[] };
    });
    const grounded = answers.filter(({ hits }) => hits.length > 0);
    const hits = grounded.flatMap((answer) => answer.hits);
    if (hits.some(({ document_id }) => document_id === undefined))
      throw serverError(
        'store_misconfigured',
        'did not name the sources of its answer. Upgrade it: version 1.2.0 does.',
      );
    if (hits.some(({ document_id }) => !KEY.test(document_id ?? ''))) throw outdated();
    const keys = hits.map(({ document_id }) => document_id ?? '');
    const records = await strictReader(this.store).get(keys);
    const sources = hits.map((hit, i) => {
      const record = records[i];
      if (!stands(record, hit, query)) throw outdated();
      return memoryOf(record).id;
    });
    const text = grounded.map((answer) => unlinked(cutTo(answer.text, ANSWER_BYTES)).trim()).join('\n\n');
    return { text, sources: [...new Set(sources)] };
  }

  /** One answer from each of the scope's banks that exists. */
  private askBanks<T>({ partitions, where = {} }: TextQuery, deadlineMs: number, ask: AskBank<T>): Promise<T[]> {
    const tags = filterTags(where);
    // The server's default match would let untagged memories through.
    const filter: Filter = tags.length > 0 ? { tags, tagsMatch: 'all_strict' } : {};
    return this.connection.call(deadlineMs, async (client, signal) => {
      const answers = partitions.map(async (partition): Promise<T[]> => {
        try {
          return [await ask(client, this.connection.bankOf(partition), { ...filter, signal })];
        } catch (error) {
          if (statusOf(error) !== 404) throw error;
          await checkAddress(client, signal);
          return [];
        }
      });
      return (await Promise.all(answers)).flat();
    });
  }
}

function outdated(): HindsightError {
  const problem = "may have answered from a memory that is erased, replaced, expired or not this scope's.";
  return serverError('conflict', `${problem} Call flush().`);
}
