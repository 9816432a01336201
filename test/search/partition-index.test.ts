import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { BLOCK_ROWS, Block, type IndexRow } from '../../src/memory/search/index/block.js';
import { PartitionIndex } from '../../src/memory/search/index/partition-index.js';
import { rank } from '../../src/memory/search/rank.js';
import { NOW, query, searchable } from '../../src/testing/contract/samples.js';

const words = fc.array(fc.constantFrom('boat', 'house', 'loan', 'the', 'late', 'income', '900', '94,000'), {
  maxLength: 6,
});
const text = words.map((list) => list.join(' '));
const facts = fc.record(
  { amount: fc.integer({ min: -10, max: 9000 }), country: fc.constantFrom('DE', 'US') },
  { requiredKeys: [] },
);

/** Writes to `keys` keys, so that some replace others. One in five removes its key. */
function histories(keys: number, minLength: number, maxLength: number) {
  const write = fc.record({ key: fc.nat(keys), text, facts, age: fc.nat(5), removes: fc.nat(4), thread: fc.nat(5) });
  return fc.array(write, { minLength, maxLength, size: 'max' }).map((writes) =>
    writes.map(({ key, text, facts, age, removes, thread }): IndexRow => {
      const about = { facts, threadId: thread < 2 ? `thread ${thread}` : undefined };
      const row = searchable(`key ${key}`, text, { at: NOW - age * 1e9 }, about);
      return removes === 0 ? { ...row, entry: undefined } : row;
    }),
  );
}

const queries = fc
  .record({
    text,
    facts,
    limit: fc.integer({ min: 1, max: 12 }),
    copies: fc.integer({ min: 1, max: 3 }),
    age: fc.nat(2),
  })
  .map(({ text, age, ...rest }) => query(`loan ${text}`, { ...rest, until: NOW - age * 1e9 }));

function fed(rows: IndexRow[], sizes = [rows.length], index = new PartitionIndex()) {
  for (let from = 0, i = 0; from < rows.length; i++) {
    const size = sizes[i % sizes.length] ?? 1;
    index.add(rows.slice(from, from + size));
    from += size;
  }
  return index;
}

describe.each([
  ['a small partition', histories(30, 1, 60), 9, 150],
  ['a partition of several blocks', histories(3000, 2 * BLOCK_ROWS, 2 * BLOCK_ROWS + 99), BLOCK_ROWS + 99, 3],
])('%s', (_name, history, largestBatch, numRuns) => {
  const seeded = { seed: 1, numRuns, endOnFailure: true };
  const batchSizes = fc.array(fc.integer({ min: 1, max: largestBatch }), { minLength: 1 });

  it('ranks alike in whatever batches it was fed', () => {
    const property = fc.property(history, batchSizes, queries, (rows, sizes, asked) => {
      expect(rank([fed(rows, sizes)], asked)).toEqual(rank([fed(rows)], asked));
    });
    fc.assert(property, seeded);
  });

  it('ranks alike when its start comes from stored bytes, at any alignment', () => {
    const property = fc.property(history, fc.nat(), queries, (rows, cut, asked) => {
      const kept = cut % (rows.length + 1);
      const stored = Block.of(rows.slice(0, kept)).map((block) =>
        Buffer.concat([Buffer.of(0), block.bytes()]).subarray(1),
      );
      const loaded = fed(rows.slice(kept), [7], new PartitionIndex(stored.map((bytes) => Block.fromBytes(bytes))));
      expect(rank([loaded], asked)).toEqual(rank([fed(rows)], asked));
    });
    fc.assert(property, seeded);
  });

  it('ranks as if replaced, removed and later rows had never been written', () => {
    const property = fc.property(history, queries, (rows, asked) => {
      const latest = new Set(new Map(rows.map((row) => [row.key, row])).values());
      const standing = rows.filter((row) => latest.has(row) && row.entry && row.at <= (asked.until ?? NOW));
      expect(rank([fed(rows)], asked)).toEqual(rank([fed(standing)], asked));
    });
    fc.assert(property, seeded);
  });

  it('gives under a limit the start of what it gives under a larger one', () => {
    const property = fc.property(history, queries, (rows, asked) => {
      const index = fed(rows);
      expect(rank([index], asked).candidates).toEqual(
        rank([index], { ...asked, limit: 1000 }).candidates.slice(0, asked.limit),
      );
    });
    fc.assert(property, seeded);
  });
});
