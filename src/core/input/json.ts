import { configure } from 'safe-stable-stringify';
import * as v from 'valibot';
import { HindsightError, hasCode, messageOf } from '../errors.js';
import { checkObject } from './arguments.js';
import { inKib, LIMITS, overLimit } from './limits.js';
import { OBJECT, type Schema } from './schema.js';

const stringify = configure({ deterministic: false, maximumDepth: LIMITS.metadataDepth + 1 });

/**
 * Any value as JSON: a cycle becomes "[Circular]" and a bigint its digits. It stops as soon as it passes `bytes`, since
 * a small object that shares its parts can stand for gigabytes.
 */
export function toJson(name: string, value: unknown, bytes: number): string {
  let size = 0;
  const tooLarge = (): Error => overLimit(name, inKib(bytes), 'Keep large data elsewhere, and store its id.');
  // A Buffer becomes a list of numbers before the replacer sees it, so it is measured from its parent.
  const isLargeBuffer = (part: unknown): boolean => ArrayBuffer.isView(part) && part.byteLength > bytes;
  const replacer = function (this: unknown, key: string, part: unknown): unknown {
    size += 1 + (typeof part === 'string' ? part.length : 0) + (Array.isArray(this) ? 0 : key.length);
    if (size > bytes) throw tooLarge();
    if (part instanceof Error) return { name: part.name, message: part.message };
    if (typeof part !== 'object' || part === null) return typeof part === 'bigint' ? String(part) : part;
    const plain = part instanceof Map || part instanceof Set ? [...part] : part;
    const parts = Array.isArray(plain) ? plain : Object.values(plain);
    if (size + parts.length > bytes || parts.some(isLargeBuffer)) throw tooLarge();
    return plain;
  };
  if (isLargeBuffer(value)) throw tooLarge();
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
    json = toJson(name, checkObject(name, value), LIMITS.metadataBytes);
  } catch (cause) {
    if (hasCode(cause, 'limit_exceeded', 'invalid_argument')) throw cause;
    // A getter or a toJSON of the caller's threw. Metadata is never worth a run.
    return { unreadable: messageOf(cause).slice(0, LIMITS.reasonBytes) };
  }
  if (Buffer.byteLength(json) > LIMITS.metadataBytes) {
    throw overLimit(name, inKib(LIMITS.metadataBytes), 'Keep large data elsewhere, and store its id.');
  }
  const copy: unknown = JSON.parse(json);
  if (depthOf(copy) <= LIMITS.metadataDepth) return checkObject(name, copy);
  throw new HindsightError(
    'limit_exceeded',
    `${name} is nested past the limit of ${LIMITS.metadataDepth} levels. Flatten it.`,
  );
}

function depthOf(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  return 1 + Object.values(value).reduce((deepest: number, part) => Math.max(deepest, depthOf(part)), 0);
}
