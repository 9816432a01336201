import { setImmediate as nextTurn } from 'node:timers/promises';

const MOST_CHARACTERS = 1_000_000;

/** Groups a stream, so that each group costs one read of a store, bounded memory, and one turn of the event loop. */
export async function* inGroups<T>(items: Iterable<T>, sizeOf: (item: T) => number, most = 200): AsyncGenerator<T[]> {
  let group: T[] = [];
  let characters = 0;
  for (const item of items) {
    characters += sizeOf(item);
    if (group.push(item) < most && characters < MOST_CHARACTERS) continue;
    yield group;
    await nextTurn();
    group = [];
    characters = 0;
  }
  if (group.length > 0) yield group;
}
