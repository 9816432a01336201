import type { StoredRecord } from '../../src/core/records/record.js';
import { emulatorFirestore } from '../../test/support/emulator.js';
import { projectId } from '../faults/servers.js';
import { marksIn } from './jobs.js';
import type { Traffic } from './traffic.js';

/** What the instances acknowledged and the database lacks, but for erased customers' runs. */
export function lostRecords({ runs, erased }: Traffic, records: readonly StoredRecord[]): string[] {
  const found = new Set<string>();
  for (const { type, body, events = [] } of records) {
    const id = /Payment (run-\d+)/.exec(body ?? '')?.[1];
    if (id) found.add(`the ${type} of ${id}`);
    if (id && type === 'memory' && events.length > 0) found.add(`the outcome of ${id}`);
  }
  return runs
    .filter(({ reply, facts }) => reply?.stored && reply.stored !== 'none' && !erased.has(facts.customer))
    .flatMap(({ id, hasOutcome }) =>
      ['memory', 'decision', ...(hasOutcome ? ['outcome'] : [])].map((what) => `the ${what} of ${id}`),
    )
    .filter((expected) => !found.has(expected));
}

/** Where a document of any of the store's collections still names an erased customer. */
export async function erasedInDocuments(host: string, erased: ReadonlySet<string>): Promise<string[]> {
  const firestore = emulatorFirestore({ projectId, host });
  const found: string[] = [];
  for (const collection of await firestore.doc('hindsight/store').listCollections()) {
    for (const doc of (await collection.get()).docs) {
      const marks = marksIn(textOf(doc.data())).filter((mark) => erased.has(mark));
      found.push(...marks.map((mark) => `${mark} is in ${doc.ref.path}`));
    }
  }
  await firestore.terminate();
  return found;
}

function textOf(value: unknown): string {
  if (Buffer.isBuffer(value)) return value.toString('latin1');
  return value && typeof value === 'object' ? Object.entries(value).flat().map(textOf).join(' ') : String(value);
}
