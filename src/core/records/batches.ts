import type { Write } from '../ports/store.js';

/** Well within Firestore's limits for one commit. */
const MOST_WRITES = 200;
const MOST_CHARACTERS = 1_000_000;

function charactersOf(write: Write): number {
  if (!('record' in write)) return 'event' in write ? write.event.body.length : 0;
  const { body, entry, quotes = [], events = [] } = write.record;
  const quoted = quotes.reduce((sum, quote) => sum + (quote.text?.length ?? 0), 0);
  const outcomes = events.reduce((sum, event) => sum + event.body.length, 0);
  return (body?.length ?? 0) + quoted + outcomes + (entry?.features.length ?? 0) * 4;
}

/** Groups items, in order, so that each group's writes suit one call of `Store.apply`. */
export function* inBatches<T>(
  items: Iterable<T>,
  writesOf: (item: T) => readonly Write[],
  most = MOST_WRITES,
): Generator<T[]> {
  let batch: T[] = [];
  let writes = 0;
  let characters = 0;
  for (const item of items) {
    const own = writesOf(item);
    const size = own.reduce((sum, write) => sum + charactersOf(write), 0);
    if (batch.length > 0 && (writes + own.length > most || characters + size > MOST_CHARACTERS)) {
      yield batch;
      batch = [];
      writes = 0;
      characters = 0;
    }
    batch.push(item);
    writes += own.length;
    characters += size;
  }
  if (batch.length > 0) yield batch;
}
