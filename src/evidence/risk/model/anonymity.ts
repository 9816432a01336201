import type { Whose } from './model.js';

/**
 * The anonymity threshold: a fit keeps no name, value or figure that fewer people share, so erasure need not change it.
 */
export const CROWD = 5;

/** Counts people by their cases. A case with someone who was counted before adds nobody. */
export class Headcount {
  count = 0;
  private seen: readonly string[] = [];

  add({ people = [] }: Whose): void {
    if (this.count >= CROWD || people.some((person) => this.seen.includes(person))) return;
    this.seen = this.seen.length === 0 ? people : [...this.seen, ...people];
    this.count++;
  }
}

/** Finds the things, such as values or bins, that at least `CROWD` people share. */
export class CrowdCounter<T> {
  private readonly counts = new Map<T, Headcount>();

  add(thing: T, whose: Whose): void {
    if (!this.counts.has(thing)) this.counts.set(thing, new Headcount());
    this.counts.get(thing)!.add(whose);
  }

  all(): T[] {
    return [...this.counts.keys()].filter((thing) => this.has(thing));
  }

  has(thing: T): boolean {
    return (this.counts.get(thing)?.count ?? 0) >= CROWD;
  }
}
