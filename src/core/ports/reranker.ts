import { checkFunction, checkId, checkObject } from '../input/arguments.js';

/** Reads a request beside each candidate, which orders them better than words or embeddings can. */
export interface Reranker {
  id: string;
  /** A number for each text, in any scale. Higher is more relevant. */
  score(request: string, texts: string[]): Promise<ArrayLike<number>>;
}

export function checkReranker(name: string, value: unknown): Reranker {
  const { id, score } = checkObject(name, value);
  checkId(`${name}.id`, id);
  checkFunction(`${name}.score`, score);
  return value as Reranker;
}
