/** Follows the name that a database gives itself, which changes when it is wiped or restored. */
export class Identity {
  private name?: string | null;
  private seenAt = 0;
  private generation = 0;

  /** `drop` lets go of all that was held of the earlier database. */
  constructor(private readonly drop: () => void) {}

  /** Whether the last look found no database. */
  get isBlank(): boolean {
    return this.name === null;
  }

  /** Returns how often it has been replaced. `at` orders looks that can overlap. */
  see(name: string | null, at = 0): number {
    if (at < this.seenAt) return this.generation;
    const isReplaced = Boolean(this.name) && name !== this.name;
    [this.name, this.seenAt] = [name, at];
    if (!isReplaced) return this.generation;
    this.generation++;
    this.drop();
    return this.generation;
  }
}
