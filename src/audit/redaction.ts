import { createHmac } from 'node:crypto';
import * as v from 'valibot';
import { HindsightError } from '../core/errors.js';
import { invalid, parse } from '../core/input/schema.js';
import type { Keys } from '../core/ports/keys.js';
import type { Redactor } from '../core/runtime.js';
import { compact, DETECTORS, type Detector, mayHoldNumber } from './sensitive-numbers.js';

/** Returns the text with each sensitive value replaced by `token(kind, value)`. It runs after the built-in redaction. */
export type RedactionHook = (text: string, token: (kind: string, value: string) => string) => string;

type Token = Parameters<RedactionHook>[1];

export const TOKEN = /\[[A-Z\d]*[\da-f]{16}\]/g;

/** How much of what comes before a number is read for its label. */
const LABEL_LENGTH = 40;
/** A smaller number has fewer digits than any that is redacted. */
const LEAST_NUMBER = 1e8;
const UNCHANGED: Redactor = <T>(value: T): T => value;

function replaced(text: string, label: string, { kind, pattern, read }: Detector, token: Token): string {
  let result = '';
  let copied = 0;
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const { index } = match;
    const found = read(match[0], index === 0 ? `${label} ` : text.slice(Math.max(0, index - LABEL_LENGTH), index));
    pattern.lastIndex = index + (found?.length ?? 1);
    if (found === undefined) continue;
    result += text.slice(copied, index) + token(kind, compact(found));
    copied = pattern.lastIndex;
  }
  return result + text.slice(copied);
}

function hooked(hook: RedactionHook, text: string, token: Token): string {
  let result: unknown;
  try {
    result = hook(text, token);
  } catch (cause) {
    // Its message may quote the very text that was to be hidden.
    throw new HindsightError('invalid_argument', 'The redact hook threw, so the text was not used. See "cause".', {
      cause,
    });
  }
  if (typeof result !== 'string') throw invalid('What the redact hook returns', 'a string', result);
  return result;
}

/** Makes each tenant's redactor, which replaces sensitive numbers in a text or a JSON value. */
export function redactors(
  keys: Pick<Keys, 'token'>,
  setting: boolean | RedactionHook = true,
): (tenantId: string) => Redactor {
  if (typeof setting !== 'function' && !parse('redact', v.boolean(), setting)) return (): Redactor => UNCHANGED;
  return (tenantId: string): Redactor => {
    // One word to search, so that a card has no word in common with another.
    const token: Token = (kind, value) =>
      keys.token((key) => {
        const keyed = createHmac('sha256', key).update(JSON.stringify(['token', tenantId, kind, value]));
        return `[${compact(kind)}${keyed.digest('hex').slice(0, 16)}]`;
      });
    const inText = (given: string, label: string): string => {
      const detectors = mayHoldNumber(given) ? DETECTORS : [];
      const text = detectors.reduce((so: string, detector) => replaced(so, label, detector, token), given);
      return typeof setting === 'function' ? hooked(setting, text, token) : text;
    };
    const inValue = (value: unknown, label: string): unknown => {
      if (typeof value === 'string') return inText(value, label);
      if (Number.isInteger(value) && Number(value) >= LEAST_NUMBER) {
        const text = inText(String(value), label);
        return text === String(value) ? value : text;
      }
      if (typeof value !== 'object' || value === null) return value;
      if (Array.isArray(value)) return value.map((item) => inValue(item, label));
      return Object.fromEntries(
        Object.entries(value).map(([name, part]) => [
          /\d{3}/.test(name) ? inText(name, '') : name,
          inValue(part, name),
        ]),
      );
    };
    return <T>(value: T): T => inValue(value, '') as T;
  };
}
