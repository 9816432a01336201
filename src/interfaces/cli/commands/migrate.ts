import type { Command } from 'commander';
import { type StoreFlags, storeCommand } from '../flags.js';
import { withHindsight } from '../open.js';
import type { Terminal } from '../terminal.js';

export function addMigrate(program: Command, terminal: Terminal): void {
  storeCommand(program, 'migrate', 'Bring a store that an earlier release wrote to the current format.', [
    'migrate --store firestore://my-project',
  ]).action((flags: StoreFlags) =>
    withHindsight(terminal, flags, 'write', async ({ runtime: { store } }) => {
      let migrated = 0;
      await terminal.withProgress('memories', async (progress) =>
        store.migrate?.(({ done, total }) => {
          progress.setTotal(total);
          progress.advance(done - migrated);
          migrated = done;
        }),
      );
      terminal.result(flags, { migrated }, [`Memories migrated: ${migrated}. The store has the current format.`]);
    }),
  );
}
