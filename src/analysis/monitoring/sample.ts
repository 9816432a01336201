import type { CaseFilter, StoredCaseRow } from '../../core/ports/cases.js';
import { isRemote } from '../../core/ports/forwarding.js';
import type { Store } from '../../core/ports/store.js';

/** A sample is drawn from about this many stretches of time. */
const STRETCHES = 20;

/** The most rows that one question reads. A remote store may bill for each. */
export function sampleSize(store: Store): number {
  return isRemote(store) ? 2000 : 10_000;
}

export async function countRows(store: Store, filter: CaseFilter): Promise<number> {
  return (await store.countCases(filter))[0]?.rows ?? 0;
}

/** All the rows with their facts, or a sample of about `sampleSize` in which each stretch of time has its share. */
export async function sampleRows(store: Store, filter: CaseFilter, total: number): Promise<StoredCaseRow[]> {
  const size = sampleSize(store);
  const draw = async (range: CaseFilter, rows: number): Promise<StoredCaseRow[]> => {
    const limit = Math.round(rows * Math.min(1, size / total));
    const firstRows = (): Promise<StoredCaseRow[]> =>
      store.cases({ ...range, order: 'oldest', limit, withFacts: true });
    if (limit === 0) return [];
    if (limit === rows || limit <= (2 * size) / STRETCHES) return firstRows();
    const [[first], [last]] = await Promise.all([
      store.cases({ ...range, order: 'oldest', limit: 1 }),
      store.cases({ ...range, order: 'newest', limit: 1 }),
    ]);
    if (!first || !last || first.at === last.at) return firstRows();
    const width = Math.ceil((last.at + 1 - first.at) / Math.ceil((limit * STRETCHES) / size));
    const drawn: Promise<StoredCaseRow[]>[] = [];
    for (let since = first.at; since <= last.at; since += width) {
      const stretch = { ...range, since, until: Math.min(last.at, since + width - 1) };
      drawn.push(countRows(store, stretch).then((count) => draw(stretch, count)));
    }
    return (await Promise.all(drawn)).flat();
  };
  return draw(filter, total);
}
