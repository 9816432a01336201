import { HindsightError } from '../../core/errors.js';
import { sizeOfJson } from '../../core/input/json-size.js';
import { overLimit } from '../../core/input/limits.js';

export const REQUEST_BYTES = 512 * 1024;
const REQUEST_VALUES = 10_000;
const REQUEST_DEPTH = 32;
const ANSWER_BYTES = 4 * 2 ** 20;

export function requestTooLarge(): HindsightError {
  return overLimit('The request', '512 KiB', 'Send a summary, or split it.');
}

/** Every server reads a request's JSON through this, so that no schema sees one that is past the limits. */
export function parseRequest(json: string, what = 'The body'): unknown {
  const { values, depth } = sizeOfJson(json);
  if (values > REQUEST_VALUES) throw overLimit('The request', `${REQUEST_VALUES} JSON values`, 'Send shorter lists.');
  if (depth > REQUEST_DEPTH) throw overLimit('The request', `${REQUEST_DEPTH} levels`, 'Flatten it.');
  try {
    return JSON.parse(json);
  } catch (cause) {
    throw new HindsightError('invalid_argument', `${what} is not JSON.`, { cause });
  }
}

/** The answer as JSON. It stops as soon as the texts in it pass the limit. */
export function answerJson(answer: object): string {
  let bytes = 0;
  return JSON.stringify(answer, (key: string, part: unknown): unknown => {
    bytes += key.length + (typeof part === 'string' ? Buffer.byteLength(part) : 1);
    if (bytes > ANSWER_BYTES) throw overLimit('The answer', '4 MiB', 'Ask for fewer memories, with a smaller limit.');
    return part;
  });
}
