export function bitsSet(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** The first place from `low` to `high` whose value is not below the wanted one. */
export function lowerBound(sorted: Uint16Array | Uint32Array, wanted: number, low: number, high: number): number {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle]! < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}

type View<T> = new (buffer: ArrayBuffer, offset: number, length: number) => T;

/** Lays typed arrays over a buffer, one after another from `offset`. Take the widest elements first. */
export function viewAllocator(
  buffer: ArrayBuffer,
  offset: number,
): <T extends ArrayBufferView>(type: View<T>, length: number) => T {
  let next = offset;
  return <T extends ArrayBufferView>(type: View<T>, length: number): T => {
    const view = new type(buffer, next, length);
    next += view.byteLength;
    return view;
  };
}
