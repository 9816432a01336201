// An after-rule needs the facts as they were given, and excluded ones may not be stored. So between a run's two steps
// the client carries them, encrypted inside the briefing's id, and the store holds only the key.

import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { deserialize, serialize } from 'node:v8';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { RuleInput } from '../core/domain/decision.js';
import { inKib, overLimit } from '../core/input/limits.js';
import type { Gathered } from './gather.js';

export interface Carried {
  input: RuleInput;
  absent: Gathered['absent'];
}

/** It needs no tag, since a briefing is found by the digest of its whole id. Each key is used once. */
const CIPHER = 'aes-256-ctr';
const COUNTER = Buffer.alloc(16);
/** Half of a request, so that the answer fits beside it. */
const MOST_BYTES = 256 * 1024;

export function packed(carried: Carried): { text: string; key: string } {
  const key = randomBytes(32);
  const bytes = createCipheriv(CIPHER, key, COUNTER).update(deflateRawSync(serialize(carried)));
  const text = bytes.toString('base64url');
  if (text.length > MOST_BYTES)
    throw overLimit('What the after-rules are given', inKib(MOST_BYTES), 'Send a shorter request, or a smaller limit.');
  return { text, key: key.toString('base64url') };
}

export function unpacked(text: string, key: string): Carried {
  const decipher = createDecipheriv(CIPHER, Buffer.from(key, 'base64url'), COUNTER);
  return deserialize(inflateRawSync(decipher.update(text, 'base64url')));
}
