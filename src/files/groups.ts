const MOST_ITEMS = 200;
const MOST_CHARACTERS = 4_000_000;

/** Groups a stream, so that each group costs one read of a store and a bounded amount of memory. */
export async function* groupsOf<T>(
  items: AsyncIterable<T>,
  sizeOf: (item: T) => number,
  most = MOST_ITEMS,
): AsyncGenerator<T[]> {
  let group: T[] = [];
  let characters = 0;
  for await (const item of items) {
    characters += sizeOf(item);
    if (group.push(item) < most && characters < MOST_CHARACTERS) continue;
    yield group;
    group = [];
    characters = 0;
  }
  if (group.length > 0) yield group;
}
