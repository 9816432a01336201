import type { Case } from '../cases/case.js';
import type { ReadRow } from '../cases/case-reader.js';
import { type CheckedScope, memoryKey } from '../core/domain/scope.js';
import { hasCode } from '../core/errors.js';
import type { Store } from '../core/ports/store.js';
import { whole } from '../core/records/pages.js';
import type { StoredRecord } from '../core/records/record.js';
import type { Entry } from './case-note.js';

/** What release 0.1.0 made of a row that is now read otherwise, and the record that it left, if the row needs it. */
export type Former = { entry: Entry; record?: StoredRecord };

/**
 * A row without an id is named by its content, so another reading names it anew. Such rows, and those that are now
 * refused, are looked up as they were. Any other finds its record by its id.
 */
export async function formerEntries(
  store: Store,
  scope: CheckedScope,
  rows: readonly ReadRow[],
  entryOf: (row: Case) => Entry,
): Promise<Map<ReadRow, Former>> {
  const formers = new Map<ReadRow, Former>();
  const sought: { key: string; former: Former }[] = [];
  for (const row of rows) {
    if (!row.former) continue;
    try {
      const former: Former = { entry: entryOf(row.former) };
      formers.set(row, former);
      if ('note' in former.entry && (row.former.id === undefined || 'error' in row)) {
        sought.push({ key: memoryKey(scope, former.entry.note.id), former });
      }
    } catch (error) {
      if (!hasCode(error, 'invalid_row')) throw error; // That release refused the row, and stored nothing.
    }
  }
  const records = sought.length > 0 ? await whole(store).get(sought.map(({ key }) => key)) : [];
  for (const [i, { former }] of sought.entries()) former.record = records[i];
  return formers;
}
