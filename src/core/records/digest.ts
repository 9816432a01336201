import { hash } from 'node:crypto';

/**
 * 128 bits, in hex, that stand for a list of names. Keys and tags are digests, so that no two lists can collide, any
 * id suits any store, and a tombstone holds none of a person's words.
 */
export function digest(...parts: (string | number | undefined)[]): string {
  return hash('sha256', JSON.stringify(parts)).slice(0, 32);
}

const common = new Map<string, string>();

/** The same, remembered, for the few that nearly every record has. Never for a person's id. */
export function commonDigest(...parts: (string | undefined)[]): string {
  const name = JSON.stringify(parts);
  if (common.size > 1000) common.clear();
  const known = common.get(name) ?? digest(...parts);
  common.set(name, known);
  return known;
}
