import * as v from 'valibot';
import { callback, having, ID, type Schema, satisfying } from '../input/schema.js';
import type { OnDegraded } from './store.js';

export interface Embedder {
  /** Names the model and its settings. Vectors are compared only under one id. */
  id: string;
  /** One vector for each text, in order. */
  embed(texts: string[]): Promise<Float32Array[]>;
  /** For a model that embeds what is searched for differently from what is stored. `embed` when absent. */
  embedQueries?(texts: string[]): Promise<Float32Array[]>;
  /** The cosine of unrelated texts, from 0 to below 1. 0 when absent. */
  baseline?: number;
  /** Loads the model. This time does not count towards `embed`'s deadline. */
  load?(): Promise<void>;
}

export interface Embedding {
  embedderId: string;
  baseline: number;
  vector: Float32Array;
}

export interface TenantText {
  tenantId: string;
  text: string;
}

/** An embedder, as features use it. A text that is blank, or that failed and was reported, has no embedding. */
export interface Embeddings {
  /** For texts to be stored. It waits for a model to load. */
  ofTexts(texts: readonly TenantText[], report: OnDegraded): Promise<(Embedding | undefined)[]>;
  /** Embeds a request, waiting one deadline at most. `keep` gets the embedding to store, even if it comes late. */
  ofRequest(
    text: TenantText,
    report: OnDegraded,
    keep?: (embedding?: Embedding) => void,
  ): Promise<Embedding | undefined>;
  /** Embeds a probe text, even during an outage. Throws `embedder_failed`. */
  sample(): Promise<Embedding>;
  /** Drops whatever was derived from a tenant's earlier texts. */
  clear(tenantId: string): void;
  /** Stops waiting for the embedder. */
  close(): void;
}

export const EMBEDDER: Schema<Embedder> = having('an object with an id and embed()', {
  id: ID,
  embed: callback(),
  embedQueries: v.optional(callback()),
  load: v.optional(callback()),
  baseline: v.optional(
    satisfying<number>('a number from 0 to below 1', (it) => Number.isFinite(it) && it >= 0 && it < 1),
  ),
});
