import { setMaxListeners } from 'node:events';
import { Circuit } from '../../core/circuit.js';
import { messageOf } from '../../core/errors.js';
import type { Embedder } from '../../core/ports/embedder.js';
import { within } from '../../core/time.js';

const PROBE_TEXT = 'hello';
const TEXTS_PER_DEADLINE = 4;
/** A load may take this many deadlines, and so may a call while the embedder answers others. */
const LONGEST_WAIT_IN_DEADLINES = 60;
const MOST_DIMENSIONS = 4096;
const WAITING = Symbol('waiting');

/** A text's vector, or why it has none. */
export type Attempted = Float32Array | Error;

class Silence extends Error {}

/** An embedder that never throws, hangs or gives a malformed vector. */
export class GuardedEmbedder {
  private readonly circuit = new Circuit(
    () => this.probe(),
    () => true,
  );
  private loading?: Promise<void>;
  private dimensions?: number;
  private answeredAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly embedder: Embedder,
    private readonly deadlineMs: number,
    private readonly closing: AbortSignal,
  ) {
    setMaxListeners(0, closing);
  }

  /** True when it has answered within the last deadline. */
  get lively(): boolean {
    return performance.now() - this.answeredAt < this.deadlineMs;
  }

  /** A batch that fails while the embedder is up is halved, until the failing texts are isolated. */
  async embed(texts: string[], asQuery: boolean): Promise<Attempted[]> {
    if (!this.circuit.up) {
      this.circuit.probeWhenDue();
      const outage = new Error(messageOf(this.circuit.outage));
      return texts.map(() => outage);
    }
    try {
      return (await this.call(texts, asQuery)).map((vector) => this.checked(vector));
    } catch (cause) {
      const failure = new Error(messageOf(cause));
      const [probed] = await Promise.allSettled([
        this.circuit.run(() => (cause instanceof Silence ? Promise.reject(cause) : this.probe())),
      ]);
      if (probed.status === 'rejected' || texts.length === 1) return texts.map(() => failure);
      const half = Math.ceil(texts.length / 2);
      return [...(await this.embed(texts.slice(0, half), asQuery)), ...(await this.embed(texts.slice(half), asQuery))];
    }
  }

  async probe(): Promise<Float32Array> {
    const vector = this.checked((await this.call([PROBE_TEXT]))[0]);
    if (vector instanceof Error) throw vector;
    return vector;
  }

  private async call(texts: string[], asQuery = false): Promise<unknown[]> {
    if (this.embedder.load) await this.loaded();
    const work = this.answer(texts, asQuery);
    const allowed = this.deadlineMs * Math.ceil(texts.length / TEXTS_PER_DEADLINE);
    for (let waited = 0; waited < LONGEST_WAIT_IN_DEADLINES; waited++) {
      const before = this.answeredAt;
      const ms = waited === 0 ? allowed : this.deadlineMs;
      const vectors = await within<unknown[] | typeof WAITING>(ms, work, () => WAITING, this.closing);
      if (vectors !== WAITING) return vectors;
      // While other calls are answered, this one is in a queue.
      if (this.answeredAt === before || this.closing.aborted) break;
    }
    throw new Silence(`It did not answer in ${allowed} ms. Check that it can be reached, or raise deadlineMs.`);
  }

  private async answer(texts: string[], asQuery: boolean): Promise<unknown[]> {
    const vectors: unknown = await this.embedder[asQuery ? 'embedQueries' : 'embed']?.([...texts]);
    if (!Array.isArray(vectors) || vectors.length !== texts.length) {
      throw new Error(`It must return an array of one vector for each text, ${texts.length} here.`);
    }
    this.answeredAt = performance.now();
    // An answer, however late, ends an outage.
    this.circuit.reset();
    return Array.from(vectors);
  }

  private loaded(): Promise<void> {
    const ms = this.deadlineMs * LONGEST_WAIT_IN_DEADLINES;
    const late = (): never => {
      throw new Error(`Its model did not load in ${ms} ms. Await its load() first, or raise deadlineMs.`);
    };
    const load = async (): Promise<void> => this.embedder.load?.();
    this.loading ??= within(ms, load(), late, this.closing).catch((cause: unknown) => {
      this.loading = undefined;
      throw new Silence(messageOf(cause));
    });
    return this.loading;
  }

  private checked(given: unknown): Attempted {
    const { length = 0 } = (Array.isArray(given) || ArrayBuffer.isView(given) ? given : []) as { length?: number };
    if (length > MOST_DIMENSIONS) {
      return new Error(`It gave ${length} dimensions, and the limit is ${MOST_DIMENSIONS}. Ask the model for fewer.`);
    }
    const vector = new Float32Array(length > 0 ? (given as ArrayLike<number>) : []);
    if (!vector.every(Number.isFinite) || !vector.some(Boolean)) {
      return new Error('It gave a vector that is empty, all zeros, or not all finite numbers.');
    }
    this.dimensions ??= length;
    if (length === this.dimensions) return vector;
    return new Error(`It gave ${length} dimensions after ${this.dimensions}. Give each model an id of its own.`);
  }
}
