import type { Rows } from './rows.js';

/** For each row, the first row of its case. Kept, since a report asks several times. */
const firstRows = new WeakMap<Rows, Int32Array>();

/** Sets to 0 the values of all but one run of each case: that of the highest rank, and of those the latest. */
export function oncePerCase(rows: Rows, values: Float64Array, rank: (place: number) => number): void {
  const firsts =
    firstRows.get(rows) ??
    firstWithSame(
      rows.read(({ block }) => block.caseId),
      (id) => id !== 0,
    );
  firstRows.set(rows, firsts);
  const kept = new Map<number, number>();
  let times: Float64Array | undefined;
  for (let place = 0; place < firsts.length; place++) {
    const first = firsts[place]!;
    if (first === place) continue;
    times ??= rows.read(({ block }) => block.at);
    const other = kept.get(first) ?? first;
    const isBetter = (rank(place) - rank(other) || times[place]! - times[other]!) >= 0;
    values[isBetter ? other : place] = 0;
    kept.set(first, isBetter ? place : other);
  }
}

/** For each id, the place of the first that is equal to it. One that is not `shared` stands alone. */
export function firstWithSame(ids: Float64Array, shared: (id: number) => boolean): Int32Array {
  // A hash table of each id's first place, plus 1. A `Map` would be the slowest part of a report.
  const bits = Math.ceil(Math.log2(2 * ids.length + 2));
  const [table, firsts] = [new Int32Array(2 ** bits), new Int32Array(ids.length)];
  for (let place = 0; place < ids.length; place++) {
    firsts[place] = place;
    if (!shared(ids[place]!)) continue;
    let slot = Math.imul(ids[place]!, 0x9e3779b1) >>> (32 - bits);
    while (table[slot] !== 0 && ids[table[slot]! - 1] !== ids[place]) slot = (slot + 1) % table.length;
    table[slot] ||= place + 1;
    firsts[place] = table[slot]! - 1;
  }
  return firsts;
}
