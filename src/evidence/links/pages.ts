import type { Counted } from '../../memory/search/census.js';
import type { Block } from '../../memory/search/index/block.js';
import type { PartitionIndex } from '../../memory/search/index/partition-index.js';
import { columnFeature, identityOf, SUBJECT_COLUMN, sizeFeature, UNDATED } from '../../memory/search/text/features.js';

/** A block with how its rows stood. `gone` is 1 for a row that a later one has replaced. */
export interface Page extends Pick<Counted, 'block' | 'outcomes'> {
  gone: Uint8Array;
}

/** Every block of the indexes, without the row at each one's position in `without`. They last until an index changes. */
export function pagesIn(
  indexes: readonly PartitionIndex[],
  census: readonly Counted[][],
  without: number[] = [],
): Page[] {
  return census.flatMap((blocks, i) =>
    blocks.map(({ block, outcomes, offset }) => {
      const [gone, row] = [indexes[i]!.replaced.subarray(offset, offset + block.size), (without[i] ?? -1) - offset];
      return { block, outcomes, gone: row >= 0 && row < block.size ? gone.with(row, 1) : gone };
    }),
  );
}

/** A block's values of the facts that links read, by row. A missing one is NaN. */
export interface Columns {
  /** 1 in a row whose date is only that of its import. */
  undated?: Uint8Array;
  /** The `sizeOf` each amount. */
  amounts?: Float32Array;
  /** For each link, and for the subject: the `identityOf` its value. */
  identities: Map<string, Float32Array>;
}

type Named = { links: readonly string[]; amountFact?: string };

/** The usual placeholders that an index can hold: -1 as a number, and any in an entry of an earlier release. */
const NO_IDS = new Set(
  [-1, 'unknown', 'n/a', 'none', 'null', '-', '0.0.0.0', '00000000-0000-0000-0000-000000000000'].map(identityOf),
);

const kept = new WeakMap<Block, Named & { columns: Columns }>();

export function columnsOf(block: Block, { links, amountFact }: Named): Columns {
  const known = kept.get(block);
  if (known?.links === links && known.amountFact === amountFact) return known.columns;
  const identitiesOf = (fact: string): Float32Array =>
    valuesIn(block, sizeFeature(fact), columnFeature(fact)).map((identity) =>
      NO_IDS.has(identity) ? Number.NaN : identity,
    );
  const columns = {
    undated: block.rowsWith(UNDATED).length > 0 ? Uint8Array.from(valuesIn(block, UNDATED)) : undefined,
    amounts: amountFact === undefined ? undefined : valuesIn(block, sizeFeature(amountFact)),
    identities: new Map([...links, SUBJECT_COLUMN].map((fact) => [fact, identitiesOf(fact)])),
  };
  kept.set(block, { links, amountFact, columns });
  return columns;
}

/** Where a row has several of the features, the last counts. */
function valuesIn(block: Block, ...features: number[]): Float32Array {
  const values = new Float32Array(block.size).fill(Number.NaN);
  for (const feature of features) {
    const f = block.seek(feature);
    if (block.features[f] !== feature) continue;
    for (let i = block.starts[f]!; i < block.starts[f + 1]!; i++) values[block.rows[i]!] = block.values[i]!;
  }
  return values;
}
