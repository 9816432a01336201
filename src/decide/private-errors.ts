import { types } from 'node:util';

const LEFT_OUT = '(past cases left out)';
/** A whole context or its start, however often it has been escaped. */
export const CONTEXT = /<hindsight>(?:\s*\n|\\+n).*?(?:<\/hindsight>|$)/gs;
/** An escape, which is no part of a word, or a word. Where a script has no spaces, each character is one. */
const WORD = /\\+(?:u[\da-f]{4}|[nrt])?|([\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|[\p{L}\p{M}\p{N}]+)/gu;
/** So many words in a row that are also in a briefing are a quotation of it. */
const QUOTATION_WORDS = 4;
const DEEPEST = 32;

function* phrasesIn(text: string): Generator<{ phrase: string; start: number; end: number }> {
  const words: { word: string; start: number }[] = [];
  for (const { 1: word, index } of text.matchAll(WORD)) {
    if (word === undefined || words.push({ word, start: index }) < QUOTATION_WORDS) continue;
    const phrase = words.map((each) => each.word).join(' ');
    yield { phrase, start: words.shift()?.start ?? index, end: index + word.length };
  }
}

function withoutQuotations(whole: string, phrases: Set<string>): string {
  const text = whole.replace(CONTEXT, LEFT_OUT);
  if (phrases.size === 0) return text;
  let [kept, from] = ['', 0];
  for (const { phrase, start, end } of phrasesIn(text)) {
    if (!phrases.has(phrase)) continue;
    if (start >= from) kept += text.slice(from, start) + LEFT_OUT;
    from = end;
  }
  return kept + text.slice(from);
}

/**
 * The same error, without any briefing in its message, stack, detail or causes. A web framework sends an error to the
 * caller, and a record stores its message where no erasure looks.
 */
export function withoutBriefings(thrown: unknown, shown: readonly string[] = []): unknown {
  const phrases = new Set(shown.flatMap((text) => [...phrasesIn(text)].map(({ phrase }) => phrase)));
  const seen = new Map<object, object>();

  const cleaned = (value: unknown, depth: number): unknown => {
    if (typeof value === 'string') return withoutQuotations(value, phrases);
    if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value) || depth > DEEPEST) return value;
    if (seen.has(value)) return seen.get(value);
    seen.set(value, value);
    const isError = types.isNativeError(value) || value instanceof Error;
    const fields: PropertyDescriptorMap = Object.getOwnPropertyDescriptors(value);
    const changes: PropertyDescriptorMap = {};
    for (const name of new Set([...Object.keys(fields), ...(isError ? ['message', 'stack'] : [])])) {
      // The executor's result, which `audit_failed` carries, is never altered.
      if (isError && name === 'result' && Object(value).code === 'audit_failed') continue;
      const old = isError && (name === 'message' || name === 'stack') ? Object(value)[name] : fields[name]?.value;
      // Genkit attaches the whole request, in which a prompt may have other people's cases in any wording.
      const isRequest = name === 'request' && Array.isArray(old?.messages);
      const now = cleaned(isRequest ? { ...old, messages: [], docs: undefined } : old, depth + 1);
      if (Object.is(now, old)) continue;
      changes[name] = { value: now, enumerable: fields[name]?.enumerable, writable: true, configurable: true };
    }
    if (Object.keys(changes).length === 0) return value;
    if (isError && Object.isExtensible(value)) return Object.defineProperties(value, changes);
    // A copy, since the original may still be in use, as a chat's history is.
    const blank = Array.isArray(value) ? [] : Object.create(Object.getPrototypeOf(value));
    seen.set(value, Object.defineProperties(blank, { ...fields, ...changes }));
    return blank;
  };

  try {
    return cleaned(thrown, 0);
  } catch {
    // Reading it throws, so nothing can serialise it either.
    return thrown;
  }
}
