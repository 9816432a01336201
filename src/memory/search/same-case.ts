import type { Block } from './index/block.js';
import type { Corpus, Row } from './index/corpus.js';

/** How many rows, up to two, have a case key that starts with each number. It spares most rows a look at the whole key. */
const starts = new Uint8Array(2 ** 18);

function startOf({ caseKeys }: Block, row: number): number {
  return caseKeys[row * 4]! % starts.length;
}

function forEachKeyed({ parts, counted }: Corpus, visit: (block: Block, row: number, position: number) => void): void {
  for (const { block, base } of parts) {
    for (let row = 0; row < block.size; row++)
      if (counted[base + row] === 1 && block.hasCaseKey(row)) visit(block, row, base + row);
  }
}

/** The rows of each case that has more than one. */
export function casesWithSeveralRows(corpus: Corpus): Row[][] {
  starts.fill(0);
  forEachKeyed(corpus, (block, row) => {
    if (starts[startOf(block, row)]! < 2) starts[startOf(block, row)]!++;
  });
  const cases = new Map<string, Row[]>();
  forEachKeyed(corpus, (block, row, position) => {
    if (starts[startOf(block, row)]! < 2) return;
    const key = block.caseAt(row);
    if (!cases.has(key)) cases.set(key, []);
    cases.get(key)!.push({ block, row, position });
  });
  return [...cases.values()].filter((rows) => rows.length > 1);
}

export function rowsOfCase(corpus: Corpus, caseKey: string): Row[] {
  const [start, rows] = [Buffer.from(caseKey, 'hex').readUInt32LE(), [] as Row[]];
  forEachKeyed(corpus, (block, row, position) => {
    if (block.caseKeys[row * 4] === start && block.caseAt(row) === caseKey) rows.push({ block, row, position });
  });
  return rows;
}
