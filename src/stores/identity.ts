/** Tracks a database's identity, which changes when it is wiped or restored. */
export class DatabaseIdentity {
  private name?: string | null;
  private seenAt = 0;
  private generation = 0;

  /** `drop` clears all that was cached of the earlier database. */
  constructor(private readonly drop: () => void) {}

  /** Whether the last check found no database. */
  get isBlank(): boolean {
    return this.name === null;
  }

  /**
   * Records the database's current name, and returns how often it has been replaced. `at` orders overlapping checks.
   */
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
