import { stem } from 'porter2';
import { fold } from './fold.js';
import { STOP_WORDS } from './stop-words.js';

export interface Word {
  term: string;
  /** False for a stop word. */
  telling: boolean;
}

export interface Analysis {
  words: Word[];
  /** Each with the term that names it: "income" in "income of 94,000" and in "$94,000 income". */
  numbers: { name: string; value: number }[];
}

const LONGEST_TERM = 64;
const MOST_NUMBERS = 16;
// Every repeat is bounded or cannot backtrack, so the time is linear in any text.
const NUMBER = String.raw`\d{1,3}(?:[,.']\d{2,3}){0,4}[,.']\d{3}(?:[.,]\d{1,2})?|\d{1,15}(?:[.,]\d{1,6})?`;
const DATE = String.raw`\d{4}-\d\d-\d\d(?!\d)`;
const CURRENCY = '(?:usd|eur|gbp|chf|jpy|inr|cad|aud|kr)';
/** A minus that starts a word, perhaps before a currency sign, and not the hyphen of "3-5". */
const MINUS = /(?:^|[\s(:=])[-−]\p{Sc}?$/u;
const TOKEN = new RegExp(
  String.raw`${DATE}|(${NUMBER})(k|m|bn| ?(?:thousand|million|billion))?(?=${CURRENCY}?(?![\p{L}\p{N}])|\p{sc=Han})|[\p{L}\p{N}][\p{L}\p{N}\p{M}]{0,255}`,
  'gu',
);
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const MULTIPLIERS: Record<string, number> = { k: 1e3, m: 1e6, bn: 1e9, thousand: 1e3, million: 1e6, billion: 1e9 };

let segmenter: Intl.Segmenter | undefined;

/** Splits a text into the terms and the numbers by which it is found. */
export function analyse(text: string): Analysis {
  const folded = fold(text);
  const words: Word[] = [];
  const numbers: Analysis['numbers'] = [];
  let name = '';
  for (const { 0: token, 1: digits, 2: multiplier, index } of folded.matchAll(TOKEN)) {
    if (digits === undefined) {
      for (const part of breakWords(token)) {
        const word = toWord(part);
        words.push(word);
        if (!word.telling) continue;
        const last = numbers.at(-1);
        name = last?.name === '' ? '' : word.term;
        if (last?.name === '') last.name = word.term;
      }
      continue;
    }
    const isIdentifier = folded[index - 1] === '#' || /^0\d/.test(digits);
    const value = numberFrom(digits) * (MULTIPLIERS[multiplier?.trim() ?? ''] ?? 1);
    words.push({ term: isIdentifier ? token : String(value), telling: true });
    if (!isIdentifier && numbers.length < MOST_NUMBERS) {
      const sign = MINUS.test(folded.slice(Math.max(0, index - 3), index)) ? -1 : 1;
      numbers.push({ name, value: sign * value });
    }
    name = '';
  }
  return { words, numbers };
}

/** `Intl.Segmenter` is slow, so it gets only the scripts that are written without spaces. */
function breakWords(token: string): string[] {
  // Korean joins particles to a word, and most of its stems have two syllables.
  if (/^[가-힣]{3}/.test(token)) return [token, token.slice(0, 2)];
  if (!UNSPACED.test(token)) return [token];
  segmenter ??= new Intl.Segmenter('und', { granularity: 'word' });
  return Array.from(segmenter.segment(token), ({ segment }) => segment);
}

function toWord(token: string): Word {
  if (STOP_WORDS.has(token)) return { term: token, telling: false };
  const isPlainWord = token.length <= LONGEST_TERM && /^[a-z]+$/.test(token);
  return { term: isPlainWord ? stem(token) : token, telling: true };
}

/** Reads "94,000", "1.234,56" and "0.125". Before three digits, a comma groups, and a lone full stop does so only in "95.000". */
function numberFrom(digits: string): number {
  const groups = digits.split(/[,.']/);
  const last = groups.at(-1)!;
  const loneStop = groups.length === 2 && digits.includes('.') && !last.endsWith('00');
  const lastMark = digits.at(-last.length - 1);
  const otherMark = lastMark !== "'" && lastMark !== digits[groups[0]!.length];
  const hasFraction = groups.length > 1 && (last.length !== 3 || loneStop || otherMark || groups[0] === '0');
  return Number(hasFraction ? `${groups.slice(0, -1).join('')}.${last}` : groups.join(''));
}
