import type { Command } from 'commander';
import type { OverrideReceipt } from '../../../decide/person/override.js';
import { notice, override } from '../../operations/final.js';
import type { CategoryFlags } from '../category.js';
import { withHindsight } from '../open.js';
import { operationCommand, performWith } from '../operation-command.js';
import { requireSecret } from '../signing.js';
import type { Terminal } from '../terminal.js';

/** No flag changes what a category's words mean here. */
function withName(command: Command): Command {
  return command.requiredOption('--category <name>', 'the category');
}

export function addOverride(program: Command, terminal: Terminal): void {
  operationCommand(
    program,
    override,
    ['override --category credit --case L-1042 --decision approve --reasons "Income is verified" --by a.smith'],
    withName,
  ).action((flags: CategoryFlags) =>
    withHindsight(terminal, flags, 'write', async ({ hindsight, runtime }) => {
      await requireSecret(runtime, flags.tenant);
      const receipt = await performWith<OverrideReceipt>(override, hindsight, flags);
      terminal.result(flags, receipt, [`The final decision is "${receipt.decision}", by ${receipt.by}.`]);
    }),
  );
}

export function addNotice(program: Command, terminal: Terminal): void {
  operationCommand(
    program,
    notice,
    ['notice --category credit --case L-1042 --format html > L-1042.html'],
    withName,
  ).action((flags: CategoryFlags) =>
    withHindsight(terminal, flags, 'read', async ({ hindsight }) => {
      const written = await performWith<{ notice: string }>(notice, hindsight, flags);
      terminal.result(flags, written, written.notice.trimEnd().split('\n'));
    }),
  );
}
