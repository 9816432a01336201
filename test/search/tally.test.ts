import fc from 'fast-check';
import { expect, it } from 'vitest';
import { digest } from '../../src/core/records/digest.js';
import { PartitionIndex } from '../../src/memory/search/index/partition-index.js';
import { tally } from '../../src/memory/search/index/tally.js';

const upTo = (max) => fc.integer({ min: 0, max });
const step = fc.record({
  key: upTo(8),
  at: upTo(20),
  until: upTo(22),
  features: fc.uniqueArray(upTo(5)),
  gone: fc.boolean(),
});
const sieve = (feature, sumOf) => sumOf(feature | 1) >= 2;
const sorted = (tallies) => tallies.toSorted((a, b) => a.feature - b.feature);

it.each([undefined, sieve])(
  'keeps sums up to date as rows come, go and fall due, just as a fresh count has them',
  (sieve) => {
    const check = (steps) => {
      const [followed, rows] = [new PartitionIndex(), []];
      for (const [i, { key, at, until, features, gone }] of steps.entries()) {
        const entry = { features, values: features.map(() => 1), length: 0, signature: 0, stance: 0, sketch: [] };
        rows.push({
          key: digest(key),
          at,
          revision: String(i).padStart(11, '0'),
          entry: gone && i % 2 ? undefined : entry,
        });
        followed.add(rows.slice(-1));
        const fresh = new PartitionIndex();
        fresh.add([...new Map(rows.map((row) => [row.key, row])).values()]);
        expect(sorted(tally(followed, { until, sieve }))).toEqual(sorted(tally(fresh, { until, sieve })));
      }
    };
    fc.assert(fc.property(fc.array(step, { maxLength: 40, size: 'max' }), check), { seed: 1, numRuns: 60 });
  },
);
