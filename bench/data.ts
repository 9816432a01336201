import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import type { Hindsight, Note } from 'genkitx-hindsight';
import { runtimeBehind } from '../src/instance/instance.js';
import { checkNote } from '../src/memory/note.js';
import { retainImported } from '../src/memory/retain.js';

const NOTES_PER_CALL = 5000;

export function readCsv<Row>(folder: string, file: string): Row[] {
  return parse(readFileSync(join(folder, file)), { columns: true, cast: true }) as Row[];
}

export function readJsonLines<Row>(folder: string, file: string): Row[] {
  return readFileSync(join(folder, file), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line) as Row);
}

/** Numbers from 0 to 1 that are the same in every run. */
export function seeded(seed: number): () => number {
  let state = seed;
  return (): number => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

export interface Texts {
  source: string;
  /** The i-th past request; no two are equal. */
  history(i: number): string;
  query(i: number): string;
}

/** Banking77's questions, or without a data folder, made-up words with a natural spread of frequencies. */
export function textsFrom(folder: string | undefined): Texts {
  const random = seeded(7);
  const word = (): string => `w${Math.floor(2000 ** random()).toString(36)}x`;
  const madeUp = (length: number): string[] =>
    Array.from({ length }, () => Array.from({ length: 4 + random() * 5 }, word).join(' '));
  const real = (file: string): string[] => readCsv<{ text: string }>(folder!, file).map(({ text }) => String(text));
  const history = folder ? real('banking77-history.csv') : madeUp(10_000);
  const queries = folder ? real('banking77-queries.csv') : madeUp(1500);
  return {
    source: folder ? 'Banking77' : 'made-up text',
    history: (i: number) => (i < history.length ? history[i]! : `${history[i % history.length]} ref${i.toString(36)}`),
    // The file is sorted by intent; a prime stride spreads a short run over all of them.
    query: (i: number) => queries[(i * 613) % queries.length]!,
  };
}

export async function fill(hindsight: Hindsight, count: number, note: (i: number) => Note, from = 0): Promise<void> {
  const runtime = runtimeBehind(hindsight);
  for (let start = from; start < count; start += NOTES_PER_CALL) {
    const notes = Array.from({ length: Math.min(NOTES_PER_CALL, count - start) }, (_, i) => note(start + i));
    await runtime.keys.whenReady('write', () =>
      retainImported(
        runtime,
        notes.map((each) => checkNote(runtime, each)),
      ),
    );
    await new Promise(setImmediate);
  }
}

/** A text of `Texts.history` without what sets it apart from its original. */
export function withoutReference(text: string): string {
  return text.replace(/ ref[0-9a-z]+$/, '');
}

export interface Request {
  text: string;
  intent: string;
}

export function banking77(folder: string | undefined): { history: Request[]; queries: Request[] } {
  if (!folder) throw new Error('This benchmark needs the public data sets: pass --data (see docs/benchmarks.md).');
  const read = (file: string): Request[] =>
    readCsv<Request>(folder, file).map(({ text, intent }) => ({ text: String(text), intent }));
  return { history: read('banking77-history.csv'), queries: read('banking77-queries.csv') };
}
