import { wordHash } from '../memory/search/index.js';

/** Of a longer prompt, so many characters are read at each end. */
const END = 1500;
const STEM = 6;
const TOKEN = /\d+|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{M}]+|\S/gu;

/** What the router knows of a prompt: hashes and numbers. Digits count by their length, so no number is kept. */
export interface Traits {
  /** Hashes of words and of pairs of words, of 32 bits each, in base64. */
  terms: string;
  /** The logarithms of its length, and of its counts of numbers and of symbols. */
  sizes: number[];
  /** An embedding of length 1, as signed bytes in base64, and the id of its embedder. */
  meaning?: { by: string; scale: number; bytes: string };
}

export function traitsOf(prompt: string): Traits {
  const read = prompt.length > 2 * END ? `${prompt.slice(0, END)} ${prompt.slice(-END)}` : prompt;
  const terms = new Set<number>();
  let [numbers, symbols, before] = [0, 0, 0];
  for (const token of read.toLowerCase().match(TOKEN) ?? []) {
    const isNumber = token < ':' && token >= '0';
    if (isNumber) numbers++;
    else if ('+-*/=^<>$%()\\{}'.includes(token)) symbols++;
    const term = wordHash(isNumber ? '0'.repeat(Math.min(token.length, STEM)) : token.slice(0, STEM));
    terms.add(term).add((Math.imul(before, 0x9e3779b1) ^ (term >>> 1)) >>> 0);
    before = term;
  }
  return { terms: toBase64(Uint32Array.from(terms)), sizes: [prompt.length, numbers, symbols].map(Math.log1p) };
}

export function toBase64({ buffer, byteOffset, byteLength }: ArrayBufferView): string {
  return Buffer.from(buffer, byteOffset, byteLength).toString('base64');
}

/** A copy, since a typed array must start at a multiple of its size. */
export function fromBase64(text: string): ArrayBuffer {
  return new Uint8Array(Buffer.from(text, 'base64')).buffer;
}
