import type { Found, Wanted } from '../../core/ports/search.js';
import type { Corpus, Row } from './index/corpus.js';
import { keyOf, newestFirst } from './shortlist.js';
import { CHANGE, EXTRACTED, PINNED, STATEMENT } from './text/features.js';

const MOST = { pinned: 12, extracted: 12, statements: 8, changes: 8 };

/** The newest `most` rows with a label, of those that are 1 in `among`. */
export function newestWith(corpus: Corpus, label: number, most: number, among = corpus.known): Row[] {
  const newest: Row[] = [];
  for (const { base, block, from, to } of corpus.postings(label).reverse()) {
    for (let i = to - 1; i >= from; i--) {
      const row = block.rows[i]!;
      if (among[base + row] !== 1) continue;
      const next = { position: base + row, block, row };
      if (newest.length === most && newestFirst(next, newest[most - 1]!) >= 0) continue;
      newest.push(next);
      newest.sort(newestFirst).splice(most);
    }
  }
  return newest;
}

/** The memories that a context shows whatever the request. `passing` is 1 where a row passes the query's filters. */
export function listWanted(corpus: Corpus, passing: Uint8Array, wants: Wanted): Found['lists'] {
  const { pinned, extracted, statements, history = 0 } = wants;
  const own = (label: number, most: number): Row[] =>
    newestWith(corpus, label, most, passing.subarray(0, corpus.sharedFrom));
  const all = history > 0 ? ownRows(corpus, passing, history) : [];
  return {
    ...(pinned && { pinned: newestWith(corpus, PINNED, MOST.pinned).map(keyOf) }),
    ...(extracted && { extracted: own(EXTRACTED, MOST.extracted).map(keyOf) }),
    ...(all.length > 0 && { history: all.map(keyOf) }),
    ...(statements &&
      all.length === 0 && {
        statements: [...own(STATEMENT, MOST.statements), ...own(CHANGE, MOST.changes)].map(keyOf),
      }),
  };
}

/** All the user's own rows apart from extracted facts, or none where they are more than `most`. */
function ownRows(corpus: Corpus, passing: Uint8Array, most: number): Row[] {
  const rows: Row[] = [];
  for (const { block, base } of corpus.parts.filter(({ base }) => base < corpus.sharedFrom)) {
    const facts = new Set(block.rowsWith(EXTRACTED));
    for (let row = 0; row < block.size; row++)
      if (passing[base + row] === 1 && !facts.has(row)) rows.push({ block, row, position: base + row });
    if (rows.length > most) return [];
  }
  return rows;
}
