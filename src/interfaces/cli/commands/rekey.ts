import type { Command } from 'commander';
import { HindsightError } from '../../../core/errors.js';
import { type StoreFlags, storeCommand } from '../flags.js';
import { withHindsight } from '../open.js';
import { secretReport } from '../signing.js';
import type { Terminal } from '../terminal.js';

type Flags = StoreFlags & { lost?: boolean; by?: string };

export function addRekey(program: Command, terminal: Terminal): void {
  storeCommand(program, 'rekey', "Put the store under this secret now, and not at the app's next write.", [
    'rekey',
    'rekey --lost --by a.smith',
  ])
    .option('--lost', 'the old secret is gone: accept the trail as it stands, and start card histories anew')
    .option('--by <name>', 'with --lost: who answers for that, as the trail will say')
    .action(({ lost, by, ...flags }: Flags) =>
      withHindsight(terminal, flags, 'write', async ({ hindsight, runtime: { keys } }) => {
        if (Boolean(lost) !== (by !== undefined))
          throw new HindsightError('invalid_argument', 'Pass both --lost and --by NAME, or neither.');
        if (by !== undefined) await hindsight.audit.rekey({ by });
        await keys.whenReady('write', () => undefined);
        const state = await keys.state();
        terminal.result(flags, state, [secretReport(state)]);
      }),
    );
}
