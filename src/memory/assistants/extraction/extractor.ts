import type { Memory } from '../../../core/domain/memory.js';
import { hasCode, messageOf } from '../../../core/errors.js';
import { reporter } from '../../../core/events.js';
import type { Write } from '../../../core/ports/store.js';
import { pagesOf, strictReader } from '../../../core/records/pages.js';
import { bodyOf, isLive, type StoredRecord } from '../../../core/records/record.js';
import { justAfter } from '../../../core/records/revision.js';
import type { Extraction, Runtime } from '../../../core/runtime.js';
import { DAY_MS } from '../../../core/time.js';
import { memoryOf, withEmbedding } from '../../records.js';
import { replacedWrites } from '../../replace.js';
import { askModel, type TextModel } from '../synthesis.js';
import { extractionPrompt, parseFactChanges } from './prompt.js';
import { factRecord, factsTag, JOBS, type Job, jobRecord } from './records.js';

const MODEL_WAIT_MS = 60_000;
/** Another process's job is taken over once it is this old, and such jobs are looked for this often. */
const ABANDONED_MS = 120_000;
const GIVEN_UP_MS = 7 * DAY_MS;
const KNOWN = { read: 120, shown: 40 };
/** Jobs run in this many queues. One user's always use the same, which keeps their order. */
const LANES = 4;

/** A job is stored with its run, and ends in the same write as its facts, so a restart neither loses nor repeats one. */
export class Extractor implements Extraction {
  private readonly lanes = Array.from({ length: LANES }, (): Promise<void> => Promise.resolve());
  private readonly queued = new Set<string>();
  /** Users with a job that failed. Their later ones wait for the next sweep too, or an old fact could follow a new one. */
  private readonly waiting = new Set<string>();
  private sweptAt?: number;
  private sweeping?: Promise<void>;
  private done = 0;
  private failure?: string;
  private closed = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly model: TextModel,
  ) {}

  jobFor(run: Memory): Write[] {
    const isWanted = run.userId !== undefined && run.request?.trim() && this.runtime.category(run.category).extract;
    return isWanted ? [{ op: 'put', record: jobRecord(run) }] : [];
  }

  start(jobs: readonly Write[]): void {
    if (jobs.length === 0 || this.runtime.shortLived) return;
    const now = this.runtime.now();
    if (now - (this.sweptAt ?? Number.NEGATIVE_INFINITY) >= ABANDONED_MS) {
      // A new process runs all pending jobs, since what a user said earlier should be read first.
      this.sweeping = this.sweep(this.sweptAt === undefined ? undefined : now - ABANDONED_MS);
      this.sweptAt = now;
    }
    this.sweeping = this.sweeping?.then(() => {
      for (const job of jobs) if ('record' in job) this.enqueue(job.record);
    });
  }

  async flush(): ReturnType<Extraction['flush']> {
    const before = this.done;
    await this.sweeping;
    await Promise.all(this.lanes);
    await this.sweep();
    await Promise.all(this.lanes);
    return { done: this.done - before, failure: this.failure };
  }

  close(): void {
    this.closed = true;
  }

  private async sweep(until?: number): Promise<void> {
    this.waiting.clear();
    this.failure = undefined;
    try {
      for await (const page of pagesOf(this.runtime.store, { tag: JOBS, until, limit: 100, order: 'oldest' }))
        for (const job of page.filter(isLive))
          if (this.runtime.category(bodyOf<Job>(job).category).extract) this.enqueue(job);
    } catch (error) {
      this.failure = messageOf(error);
      this.tell(this.failure);
    }
  }

  private enqueue({ key, owners: [user = '0'] }: StoredRecord): void {
    if (this.queued.has(key)) return;
    this.queued.add(key);
    const lane = Number.parseInt(user.slice(0, 2), 16) % LANES;
    this.lanes[lane] = Promise.resolve(this.lanes[lane])
      .then(() => new Promise(setImmediate))
      .then(() => (this.closed || this.waiting.has(user) ? undefined : this.work(key)))
      .catch((error: unknown): void => {
        if (hasCode(error, 'conflict')) return;
        this.waiting.add(user);
        this.failure = `It will be tried again. ${messageOf(error)}`;
        this.tell(this.failure);
      })
      .finally(() => this.queued.delete(key));
  }

  private async work(key: string): Promise<void> {
    const { store, now } = this.runtime;
    const [job] = await strictReader(store).get([key]);
    if (!isLive(job)) return;
    const [source] = await strictReader(store).get([bodyOf<Job>(job).memory]);
    const isStale = now() - job.at > GIVEN_UP_MS;
    const drawing = isLive(source) ? this.writesFrom(memoryOf(source)) : Promise.resolve([]);
    const writes = await drawing.catch((error: unknown): Write[] => {
      if (!isStale) throw error;
      this.tell(`A week-old exchange is given up. ${messageOf(error)}`);
      return [];
    });
    // An erasure, a removal or another process has changed the job's revision, and then nothing here is written.
    const ended = { ...job, revision: justAfter(justAfter(job.revision)) };
    if (this.closed) return;
    await store.apply([{ op: 'put', record: ended, ifRevision: job.revision }, ...writes, { op: 'drop', key }]);
    this.done++;
  }

  private async writesFrom(run: Memory): Promise<Write[]> {
    const { store, embeddings, redactor, keys } = this.runtime;
    await keys.whenReady('write', () => undefined);
    const until = Date.parse(run.at);
    const stored = await strictReader(store).list({ tag: factsTag(run), until, limit: KNOWN.read, order: 'newest' });
    const records = new Map(stored.filter(isLive).map((record) => [memoryOf(record), record]));
    const known = [...records.keys()]
      .filter(({ replacedAt }) => replacedAt === undefined)
      .slice(0, KNOWN.shown)
      .reverse();
    const said = this.runtime.category(run.category).scrub(run.request ?? '');
    const reply = await askModel(this.model, extractionPrompt(said, run.at, known), MODEL_WAIT_MS);
    const { changes, dropped } = parseFactChanges(reply, said, known);
    if (dropped.length > 0) this.tell(`Some of the model's output was dropped: ${dropped.join('; ')}.`, run.id);
    const drawn = changes.flatMap(({ text, from }) =>
      text ? factRecord(run, redactor(run.tenantId)(text), from) : [],
    );
    // A retry of the run must not bring back a fact that was removed.
    const before = await strictReader(store).get(drawn.map(({ key }) => key));
    const facts = drawn.filter((_, i) => before[i] === undefined);
    const vectors = await embeddings?.ofTexts(
      facts.map((fact) => memoryOf(fact)),
      reporter(this.runtime),
    );
    return [
      ...facts.map((fact, i): Write => ({ op: 'put', record: withEmbedding(fact, vectors?.[i]) })),
      ...changes.flatMap(({ older }) => replacedWrites(older && records.get(older), run.at)),
    ];
  }

  private tell(reason: string, runId?: string): void {
    if (!this.closed) this.runtime.emit({ type: 'degraded', part: 'extraction', runId, reason });
  }
}
