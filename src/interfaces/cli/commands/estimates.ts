import type { Command } from 'commander';
import type { Scope } from '../../../core/domain/memory.js';
import type { Estimates, EstimateVersion } from '../../../instance/estimates.js';
import { type AuthorFlags, type StoreFlags, storeCommand, withAuthor } from '../flags.js';
import { withHindsight } from '../open.js';
import type { Terminal } from '../terminal.js';

type Flags = StoreFlags & Required<AuthorFlags> & { category: string };

function lineOf({ version, at, cases, auc, active, pinned }: EstimateVersion): string {
  const status = pinned ? '  active, pinned' : active ? '  active' : '';
  return `${version}  ${at}  ${cases} cases  AUC ${auc.toFixed(3)}${status}`;
}

export function addEstimates(program: Command, terminal: Terminal): void {
  const parent = program.command('estimates').description('List, pin and unpin the versions of a risk estimate.');
  const sub = (usage: string, description: string, example: string): Command =>
    storeCommand(parent, usage, description, [`estimates ${example} --category credit`]).requiredOption(
      '--category <name>',
      'the category',
    );
  const listAfter = (flags: Flags, change?: (estimates: Estimates, scope: Scope) => Promise<void>): Promise<void> =>
    withHindsight(terminal, flags, change ? 'write' : 'read', async ({ hindsight: { estimates } }) => {
      const scope = { tenantId: flags.tenant, category: flags.category };
      await change?.(estimates, scope);
      const versions = await estimates.list(scope);
      const lines = versions.length > 0 ? versions.map(lineOf) : ['There is no version yet. Run maintain.'];
      terminal.result(flags, { versions }, lines);
    });
  sub('list', 'List the versions, newest first.', 'list').action((flags: Flags) => listAfter(flags));
  withAuthor(sub('pin <version>', 'Make runs use this version, until unpin.', 'pin VERSION')).action(
    (version: string, flags: Flags) =>
      listAfter(flags, (estimates, scope) => estimates.pin({ ...scope, version, by: flags.by })),
  );
  withAuthor(sub('unpin', 'Go on to the latest version that passed its trial.', 'unpin')).action((flags: Flags) =>
    listAfter(flags, (estimates, scope) => estimates.unpin({ ...scope, by: flags.by })),
  );
}
