import type { Page } from '../../evidence/links/pages.js';

/** A choice of an index's rows, numbered from 0, whose columns can be read as plain arrays. */
export class Rows {
  readonly length: number = 0;
  /** `places` has each row's number, or -1 where it is not chosen. */
  private readonly parts: { page: Page; first: number; rows: ArrayLike<number>; places: Int32Array }[] = [];

  /** `choose` gives a page's rows in their order. */
  constructor(pages: readonly Page[], choose: (page: Page) => ArrayLike<number>) {
    for (const page of pages) {
      const rows = choose(page);
      if (rows.length === 0) continue;
      const places = new Int32Array(page.block.size).fill(-1);
      for (let i = 0; i < rows.length; i++) places[rows[i]!] = this.length + i;
      this.parts.push({ page, first: this.length, rows, places });
      this.length += rows.length;
    }
  }

  /** All of them, or whole blocks at even steps that hold about `most`. */
  sample(most: number): Rows {
    if (this.length <= most) return this;
    const step = this.length / most;
    const kept = this.parts.filter((_, i) => Math.floor((i + 0.5) / step) > Math.floor((i - 0.5) / step));
    const rows = new Map(kept.map(({ page, rows }) => [page, rows]));
    return new Rows([...rows.keys()], (page) => rows.get(page) ?? []);
  }

  /** Each row's value in a column of its page. */
  read(columnOf: (page: Page) => ArrayLike<number>): Float64Array {
    const values = new Float64Array(this.length);
    for (const { page, first, rows } of this.parts) {
      const column = columnOf(page);
      if (rows.length === column.length) values.set(column, first);
      else for (let i = 0; i < rows.length; i++) values[first + i] = column[rows[i]!]!;
    }
    return values;
  }

  /** Calls `visit` for each row that has the feature. */
  each(feature: number, visit: (place: number, value: number) => void): void {
    for (const { page, places } of this.parts) {
      const { features, starts, rows, values } = page.block;
      const f = page.block.seek(feature);
      if (features[f] !== feature) continue;
      for (let i = starts[f]!; i < starts[f + 1]!; i++)
        if (places[rows[i]!]! >= 0) visit(places[rows[i]!]!, values[i]!);
    }
  }

  /** Gives each row that has the feature this number in `marks`. */
  mark(feature: number, marks: Uint8Array, number: number): void {
    for (const { page, places } of this.parts) {
      const rows = page.block.rowsWith(feature);
      for (let i = 0; i < rows.length; i++) if (places[rows[i]!]! >= 0) marks[places[rows[i]!]!] = number;
    }
  }

  /** Each row's value of a feature, or NaN. */
  valuesOf(feature: number): Float64Array {
    const values = new Float64Array(this.length).fill(Number.NaN);
    this.each(feature, (place, value) => {
      values[place] = value;
    });
    return values;
  }

  /** Each row's place among the lists, from 1: that of the last list of which it has a feature. 0 where it has none. */
  among(lists: readonly (readonly number[])[]): Uint8Array {
    const places = new Uint8Array(this.length);
    for (const [i, features] of lists.entries()) for (const feature of features) this.mark(feature, places, i + 1);
    return places;
  }

  keyAt(place: number): string {
    const { page, first, rows } = this.parts.findLast((part) => part.first <= place)!;
    return page.block.keyAt(rows[place - first]!);
  }

  /** The keys of about `most` rows, at even steps. */
  someKeys(most: number): string[] {
    const count = Math.min(most, this.length);
    return Array.from({ length: count }, (_, i) => this.keyAt(Math.floor(((i + 0.5) * this.length) / count)));
  }
}
