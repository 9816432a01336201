import type { SearchEntry } from '../../../core/records/record.js';

const POSTING_SPAN = 2 ** 20;

export interface Inversion {
  features: number[];
  starts: number[];
  rows: Uint16Array;
  values: Float32Array;
}

/** From the features of each row to the rows of each feature, both in ascending order. */
export function invert(entries: readonly (SearchEntry | undefined)[]): Inversion {
  const postings = entries.reduce((sum, entry) => sum + (entry?.features.length ?? 0), 0);
  // A feature and a posting's number share one double, so that the engine's own numeric sort does the work.
  const sorted = new Float64Array(postings);
  const rowOf = new Uint16Array(postings);
  const posted = new Float32Array(postings);
  let posting = 0;
  entries.forEach((entry, row) => {
    if (!entry) return;
    for (let i = 0; i < entry.features.length; i++, posting++) {
      sorted[posting] = entry.features[i]! * POSTING_SPAN + posting;
      rowOf[posting] = row;
      posted[posting] = entry.values[i]!;
    }
  });
  sorted.sort();
  const inversion: Inversion = {
    features: [],
    starts: [],
    rows: new Uint16Array(postings),
    values: new Float32Array(postings),
  };
  let last = -1;
  for (let i = 0; i < postings; i++) {
    const feature = Math.floor(sorted[i]! / POSTING_SPAN);
    const source = sorted[i]! - feature * POSTING_SPAN;
    inversion.rows[i] = rowOf[source]!;
    inversion.values[i] = posted[source]!;
    if (feature === last) continue;
    last = feature;
    inversion.features.push(feature);
    inversion.starts.push(i);
  }
  inversion.starts.push(postings);
  return inversion;
}
