import { LRUCache } from 'lru-cache';
import { HindsightError, messageOf } from '../../core/errors.js';
import { cutTo } from '../../core/input/limits.js';
import type { Embedder, Embedding, Embeddings, TenantText } from '../../core/ports/embedder.js';
import type { OnDegraded, Store } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import { dropTenant, tenantKey } from '../../core/tenant-cache.js';
import { within } from '../../core/time.js';
import { type Attempted, GuardedEmbedder } from './guarded-embedder.js';

const TEXTS_PER_CALL = 32;
const CACHED_TEXTS = 2000;
/** Hosted models refuse a long text, and small ones read only its start. */
const EMBEDDED_BYTES = 8192;
/** After this share of a deadline, the embedder is suspected to be down. */
const SUSPICIOUS = 0.25;

/** Embeds in batches, and each text once. */
export class CachedEmbeddings implements Embeddings {
  private readonly closing = new AbortController();
  private readonly guarded: GuardedEmbedder;
  /** Promises, so that equal texts share a call, and a call that ends after `clear` leaves nothing behind. */
  private readonly cache = new LRUCache<string, Promise<Attempted>>({ max: CACHED_TEXTS });

  constructor(
    private readonly embedder: Embedder,
    private readonly deadlineMs: number,
    private readonly store: Store,
  ) {
    this.guarded = new GuardedEmbedder(embedder, deadlineMs, this.closing.signal);
  }

  ofTexts(texts: readonly TenantText[], report: OnDegraded): Promise<(Embedding | undefined)[]> {
    return this.watchingStore(this.embed(texts, report));
  }

  ofRequest(
    text: TenantText,
    report: OnDegraded,
    keep?: (embedding?: Embedding) => void,
  ): Promise<Embedding | undefined> {
    let waiting = true;
    const one = async (asQuery: boolean): Promise<Embedding | undefined> =>
      (await this.embed([text], (degradation) => waiting && report(degradation), asQuery))[0];
    const differs = this.embedder.embedQueries !== undefined;
    const query = one(differs);
    const work = keep ? (differs ? one(false) : query).then(keep).then(() => query) : query;
    const timely = within(this.deadlineMs, work, (): undefined => {
      waiting = false;
      const reason = `The embedder "${this.embedder.id}" did not answer in ${this.deadlineMs} ms, so only words counted. Check that it is loaded and can be reached, or raise deadlineMs.`;
      report({ part: 'embedder', reason });
    });
    return this.watchingStore(timely);
  }

  async sample(): Promise<Embedding> {
    try {
      return this.embeddingOf(await this.guarded.probe());
    } catch (cause) {
      const message = `The embedder "${this.embedder.id}" failed. ${messageOf(cause)}`;
      throw new HindsightError('embedder_failed', message, { cause });
    }
  }

  clear(tenantId: string): void {
    dropTenant(this.cache, tenantId);
  }

  close(): void {
    this.cache.clear();
    this.closing.abort();
  }

  private async embed(
    texts: readonly TenantText[],
    report: OnDegraded,
    asQuery = false,
  ): Promise<(Embedding | undefined)[]> {
    const attempts = await Promise.all(this.attemptsAt(texts, asQuery));
    const failures = attempts.filter((attempt) => attempt instanceof Error);
    if (failures[0]) {
      const which = texts.length === 1 ? 'a text' : `${failures.length} of ${texts.length} texts`;
      const reason = `The embedder "${this.embedder.id}" failed on ${which}, so only words count there; reembed() mends stored ones. ${cutTo(failures[0].message, 500)}`;
      report({ part: 'embedder', reason });
    }
    return attempts.map((attempt) => (attempt instanceof Float32Array ? this.embeddingOf(attempt) : undefined));
  }

  private embeddingOf(vector: Float32Array): Embedding {
    return { embedderId: this.embedder.id, baseline: this.embedder.baseline ?? 0, vector };
  }

  private attemptsAt(texts: readonly TenantText[], asQuery: boolean): (Promise<Attempted> | undefined)[] {
    let batch: string[] = [];
    let answers: Promise<Attempted[]> = Promise.resolve([]);
    // A batch may take several deadlines, so one text first probes an embedder that may be down.
    let size = this.guarded.lively ? TEXTS_PER_CALL : 1;
    return texts.map(({ tenantId, text: whole }) => {
      const text = cutTo(whole, EMBEDDED_BYTES);
      if (text.trim() === '') return undefined;
      const key = tenantKey(tenantId, digest(text, String(asQuery)));
      const cached = this.cache.get(key);
      if (cached) return cached;
      if (batch.length === 0) {
        const next = batch;
        answers = answers.then(() => this.guarded.embed(next, asQuery));
      }
      const place = batch.push(text) - 1;
      const attempt = answers.then((vectors): Attempted => {
        if (vectors[place] instanceof Error && this.cache.peek(key) === attempt) this.cache.delete(key);
        return vectors[place] as Attempted;
      });
      this.cache.set(key, attempt);
      if (batch.length === size) [batch, size] = [[], TEXTS_PER_CALL];
      return attempt;
    });
  }

  /** A read beside a slow embedder starts the store's own deadline, so that two outages overlap and do not add up. */
  private async watchingStore<T>(work: Promise<T>): Promise<T> {
    const read = async (): Promise<unknown> => this.store.get([digest('probe')]);
    let reading: Promise<unknown> | undefined;
    const timer = setTimeout(() => {
      reading = Promise.allSettled([read()]);
    }, this.deadlineMs * SUSPICIOUS);
    try {
      return await work;
    } finally {
      clearTimeout(timer);
      // A call that began before the store's circuit opened would wait a whole deadline of its own.
      await reading;
    }
  }
}
