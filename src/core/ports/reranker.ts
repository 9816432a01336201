import { callback, having, ID, type Schema } from '../input/schema.js';

/** Reads a request beside each candidate, which orders them better than words or embeddings can. */
export interface Reranker {
  id: string;
  /** A number for each text, in any scale. Higher is more relevant. */
  score(request: string, texts: string[]): Promise<ArrayLike<number>>;
}

export const RERANKER: Schema<Reranker> = having('an object', { id: ID, score: callback() });
