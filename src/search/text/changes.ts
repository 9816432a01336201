import { analyse, type Word } from './analyse.js';

/** The words with which people tell of a change. */
export const CHANGES = new Set(
  analyse(`now moved changed new raise raised anymore longer actually instead switched quit left started stopped sold bought
  married divorced lost promoted retired correction update updated recently increased dropped`).words.map(
    ({ term }) => term,
  ),
);

export function tellsOfChange(words: readonly Word[]): boolean {
  return words.some(({ term }) => CHANGES.has(term));
}
