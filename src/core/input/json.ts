import { configure } from 'safe-stable-stringify';
import * as v from 'valibot';
import { hasCode, messageOf } from '../errors.js';
import { inKib, LIMITS, overLimit } from './limits.js';
import { OBJECT, parse, type Schema } from './schema.js';

const stringify = configure({ deterministic: false, maximumDepth: LIMITS.metadataDepth + 1 });

/**
 * Any value as JSON: a cycle becomes "[Circular]" and a bigint its digits. It stops as soon as it passes `bytes`, since
 * a small object with shared references can expand to gigabytes.
 */
export function toJson(name: string, value: unknown, bytes: number): string {
  let size = 0;
  // A Buffer becomes a list of numbers before the replacer sees it, so it is measured from its parent.
  const isLargeBuffer = (part: unknown): boolean => ArrayBuffer.isView(part) && part.byteLength > bytes;
  const replacer = function (this: unknown, key: string, part: unknown): unknown {
    size += 1 + (typeof part === 'string' ? part.length : 0) + (Array.isArray(this) ? 0 : key.length);
    if (size > bytes) throw tooLarge(name, bytes);
    if (part instanceof Error) return { name: part.name, message: part.message };
    if (typeof part !== 'object' || part === null) return typeof part === 'bigint' ? String(part) : part;
    const plain = part instanceof Map || part instanceof Set ? [...part] : part;
    const parts = Array.isArray(plain) ? plain : Object.values(plain);
    if (size + parts.length > bytes || parts.some(isLargeBuffer)) throw tooLarge(name, bytes);
    return plain;
  };
  if (isLargeBuffer(value)) throw tooLarge(name, bytes);
  return stringify(value, replacer) ?? 'null';
}

export const METADATA: Schema<Record<string, unknown>> = v.pipe(
  OBJECT,
  v.transform((given) => checkMetadata('metadata', given)),
);

/** A plain copy that every store can keep. */
export function checkMetadata(name: string, value: unknown): Record<string, unknown> {
  let json: string;
  try {
    json = toJson(name, parse(name, OBJECT, value), LIMITS.metadataBytes);
  } catch (cause) {
    if (hasCode(cause, 'limit_exceeded', 'invalid_argument')) throw cause;
    // The caller's getter or toJSON threw. Bad metadata must not fail a run.
    return { unreadable: messageOf(cause).slice(0, LIMITS.reasonBytes) };
  }
  if (Buffer.byteLength(json) > LIMITS.metadataBytes) throw tooLarge(name, LIMITS.metadataBytes);
  const copy: unknown = JSON.parse(json);
  if (depthOf(copy) <= LIMITS.metadataDepth) return parse(name, OBJECT, copy);
  throw overLimit(name, `${LIMITS.metadataDepth} levels`, 'Flatten it.');
}

function tooLarge(name: string, bytes: number): Error {
  return overLimit(name, inKib(bytes), 'Keep large data elsewhere, and store its id.');
}

function depthOf(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  return 1 + Object.values(value).reduce((deepest: number, part) => Math.max(deepest, depthOf(part)), 0);
}
