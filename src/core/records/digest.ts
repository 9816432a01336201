import { hash } from 'node:crypto';

/**
 * 128 bits, in hex, that stand for a list of names. Keys and tags are digests, so that no two lists can collide, any
 * id suits any store, and a tombstone holds none of a person's words.
 */
export function digest(...parts: (string | number | undefined)[]): string {
  return hash('sha256', JSON.stringify(parts)).slice(0, 32);
}
