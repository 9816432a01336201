import { hash } from 'node:crypto';

/**
 * A 128-bit hex digest of a list of names. Keys and tags are digests, so that no two lists collide, any id suits any
 * store, and a tombstone holds no personal data.
 */
export function digest(...parts: (string | number | undefined)[]): string {
  return hash('sha256', JSON.stringify(parts)).slice(0, 32);
}
