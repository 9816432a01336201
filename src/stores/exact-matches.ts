import type { CandidateQuery, Unseen } from '../core/ports/search.js';
import type { IndexRow } from '../memory/search/index/block.js';
import type { Bounds, PartitionIndex } from '../memory/search/index/partition-index.js';
import { DECIDED, outcomeLabel, PINNED } from '../memory/search/text/features.js';
import {
  distinctRows,
  isTextQuery,
  type LookUp,
  type Lookup,
  oldestTime,
  pinnedRoom,
  requiredTerms,
  selectRows,
} from './working-set.js';

/** How many old rows are fetched for a label, a rare word and a rare value. */
const ROWS = { label: 12, word: 12, value: 6 };
/** A term in more rows of a working set than this is not rare. */
const RARE = 3;
/** The most terms that Firestore takes in one query, and the most that get a query each. */
const TERMS = { together: 30, apart: 6 };
const MOST_PERIODS = 2;

/** The rows of a working set that have one term of each list and lie in a span of time. Replaced rows count too. */
function countRows(
  { blocks }: PartitionIndex,
  { terms = [], since = -Infinity, until = Infinity }: Partial<Lookup>,
): number {
  let count = 0;
  for (const block of blocks) {
    const { earliest, latest } = block.totals;
    if (terms.length === 0 && earliest >= since && latest <= until) count += block.size;
    else {
      const [first = [...block.at.keys()], ...others] = terms.map((list) =>
        list.flatMap((term) => [...block.rowsWith(term)]),
      );
      const sets = others.map((rows) => new Set(rows));
      for (const row of first) {
        const at = block.at[row] ?? NaN;
        count += Number(at >= since && at <= until && sets.every((set) => set.has(row)));
      }
    }
  }
  return count;
}

function frequency({ blocks }: PartitionIndex, term: number): number {
  return blocks.reduce((sum, block) => sum + block.rowsWith(term).length, 0);
}

function rarestFirst(index: PartitionIndex, terms: readonly number[], most: number): number[] {
  return terms
    .map((term) => ({ term, rows: frequency(index, term) }))
    .filter(({ rows }) => rows <= most)
    .sort((a, b) => a.rows - b.rows)
    .slice(0, TERMS.together)
    .map(({ term }) => term);
}

/**
 * The rows that a query points to, whatever their age: those that pass its filters or lie in its span of time, those
 * with its labels, and those with its rare words and values. They come with the bounds that hold once they are added.
 * A filter or a span of time brings at `most` so many.
 */
export async function exactMatches(
  index: PartitionIndex,
  bounds: Bounds,
  query: CandidateQuery,
  lookUp: LookUp,
  most: number,
): Promise<{ rows: IndexRow[]; bounds: Bounds }> {
  const { since, until = Infinity, sameFacts, facts, words, periods, limit } = query;
  const older = { since, until: Math.min(until, bounds.after) };
  const filter = requiredTerms(query).sort(
    (a, b) => countRows(index, { terms: [a] }) - countRows(index, { terms: [b] }),
  );
  const recent = (terms: number[][]): number => countRows(index, { terms, since: bounds.after, until });

  /** One lookup serves all the terms, unless one of them may have crowded out another. */
  const withAny = async (terms: number[], within: number[][], rows: number, apart: number): Promise<IndexRow[]> => {
    const find = (list: number[]): Promise<IndexRow[]> => lookUp({ ...older, terms: [list, ...within], limit: rows });
    const found = terms.length > 0 ? await find(terms) : [];
    if (found.length < rows || terms.length === 1) return found;
    const crowded = terms
      .slice(0, apart)
      .filter((term) => selectRows(found, { terms: [[term]], limit: rows }).length < rows);
    return [found, ...(await Promise.all(crowded.map((term) => find([term]))))].flat();
  };

  const labels = [...new Set([sameFacts ?? [], query.labels ?? []].flat())].filter((label) => {
    if (label === PINNED) return pinnedRoom(bounds.size) < ROWS.label || until !== Infinity;
    // One row shows that a scope has decisions.
    return label === DECIDED ? frequency(index, label) === 0 : recent([[label]]) < ROWS.label;
  });
  const telling = words.filter(({ telling }) => telling !== 'no').map(({ feature }) => feature);
  const values = facts.filter(({ value }) => value === undefined).map(({ feature }) => feature);
  const outcome = query.outcome === undefined ? undefined : outcomeLabel(query.outcome);
  // Words and a meaning find their own matches.
  const needsScope = filter.length + facts.length > 0 || until !== Infinity || !isTextQuery(query);
  const [inScope, ...others] = await Promise.all([
    needsScope && recent(filter) <= bounds.size / 4 ? lookUp({ ...older, terms: filter, limit: most }) : undefined,
    outcome === undefined ? [] : lookUp({ ...older, terms: filter, outcome, limit: most }),
    withAny(labels.slice(0, TERMS.together), [], ROWS.label, TERMS.together),
    facts.length > 0
      ? withAny(rarestFirst(index, values, RARE), filter, ROWS.value, 0)
      : withAny(rarestFirst(index, telling, RARE), filter, Math.max(ROWS.word, limit), TERMS.apart),
    facts.length > 0 ? withAny(rarestFirst(index, telling, 0), filter, ROWS.value, 0) : [],
    ...periods
      .slice(0, MOST_PERIODS)
      .filter(({ from }) => from <= older.until)
      .map(({ from, to }) => lookUp({ terms: filter, since: from, until: Math.min(to - 1, older.until), limit: most })),
  ]);
  const after = !inScope ? bounds.after : inScope.length < most ? -Infinity : oldestTime(inScope);
  return { rows: distinctRows([inScope ?? [], ...others].flat()), bounds: { ...bounds, after } };
}

/** What a whole partition has of a query's words, taking the rows that are left out to be like those of the working set. */
export function estimateTotals(index: PartitionIndex, { leftOut }: Bounds, { words }: CandidateQuery): Unseen {
  const scale = 1 + leftOut / Math.max(1, index.size);
  return {
    rows: index.size + leftOut,
    length: wordCount(index) * scale,
    frequencies: new Map(words.map(({ feature }) => [feature, frequency(index, feature) * scale])),
  };
}

/** The part of a partition's totals that an index lacks. */
export function unseenPart(index: PartitionIndex, { rows, length, frequencies }: Unseen): Unseen {
  return {
    rows: Math.max(0, rows - index.size),
    length: Math.max(0, length - wordCount(index)),
    frequencies: new Map([...frequencies].map(([term, all]) => [term, Math.max(0, all - frequency(index, term))])),
  };
}

function wordCount({ blocks }: PartitionIndex): number {
  return blocks.reduce((sum, { totals }) => sum + totals.length, 0);
}
