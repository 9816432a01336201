import { createHindsight, type Finalized } from 'genkitx-hindsight';
import { onTestFinished } from 'vitest';
import type { Database } from '../databases/database.js';

type Options = NonNullable<Parameters<typeof createHindsight>[0]>;
type Run = Partial<Parameters<ReturnType<typeof createHindsight>['run']>[0]>;

export const category = 'credit';
export const secret = 'a secret of some length';
export const DAY = 86_400_000;
export const sound = { ok: true, problems: [] };

/** The database as the emulator is, and as any was in 0.2.0: it neither needs a secret nor makes one. */
export const withoutKey = (database: Database): Database => ({
  ...database,
  open: () => Object.assign(database.open(), { keySource: 'emulator' }),
});

/** Instances on one database, with one clock that moves a second at each reading. */
export function site(database: Database, shared: Options = {}) {
  const clock = { time: Date.UTC(2025, 2, 4) };
  const now = () => {
    clock.time += 1000;
    return new Date(clock.time);
  };
  const start = (options: Options = {}) => {
    const store = options.store ?? database.open();
    const hindsight = createHindsight({ now, deadlineMs: 50_000, ...shared, ...options, store });
    onTestFinished(() => hindsight.close());
    const decide = (runId: string, run: Run = {}, answer: Partial<Finalized> = {}) =>
      hindsight.run(
        { category, request: `boat loan ${runId}`, runId, ...run },
        async () => 'Declined.',
        (response) => ({ response, decision: 'decline', ...answer }),
      );
    return { ...hindsight, decide };
  };
  /** Oldest first. */
  const trail = async () => (await database.records()).filter(({ seal }) => seal).sort((a, b) => a.at - b.at);
  const recordOf = async (id: string, type = 'decision') => {
    const found = (await database.records()).find((record) => {
      const body = record.type === type && JSON.parse(record.body ?? '{}');
      return body && (body.runId ?? body.id) === id;
    });
    if (!found) throw new Error(`There is no ${type} of ${id}.`);
    return found;
  };
  return { database, clock, start, trail, recordOf };
}
