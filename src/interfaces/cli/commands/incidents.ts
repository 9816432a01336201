import type { Command } from 'commander';
import { readOnly } from '../../../analysis/reports/read-only.js';
import { checkNearMiss } from '../../../core/domain/scope.js';
import { reporter } from '../../../core/events.js';
import { incidents } from '../../../memory/assistants/incidents.js';
import { type AuthorFlags, type StoreFlags, storeCommand, withAuthor } from '../flags.js';
import { withHindsight } from '../open.js';
import type { Terminal } from '../terminal.js';

type Flags = StoreFlags & AuthorFlags & { category: string };

export function addIncidents(program: Command, terminal: Terminal): void {
  const parent = program.command('incidents').description('List and close the problems that many users report.');
  const sub = (usage: string, description: string, example: string): Command =>
    storeCommand(parent, usage, description, [`incidents ${example} --category support`]).requiredOption(
      '--category <name>',
      'the category',
    );
  sub('list', 'List the open incidents.', 'list').action((flags: Flags) =>
    withHindsight(terminal, flags, 'read', async ({ runtime }) => {
      checkNearMiss(flags.category, runtime.categories.keys());
      const report = reporter(runtime);
      const open = await incidents(
        readOnly(runtime, () => undefined),
        report,
      ).list({ tenantId: flags.tenant, category: flags.category });
      const lines = open.map(({ kind, users, openedAt }) => `${kind}  ${users} users, since ${openedAt}`);
      terminal.result(flags, { incidents: open }, lines.length > 0 ? lines : ['No incident is open.']);
    }),
  );
  withAuthor(sub('close <kind>', 'Close an incident.', 'close late_delivery')).action((kind: string, flags: Flags) =>
    withHindsight(terminal, flags, 'write', async ({ hindsight }) => {
      const closed = await hindsight.incidents.close({
        tenantId: flags.tenant,
        category: flags.category,
        kind,
        by: flags.by,
      });
      terminal.result(flags, { closed }, closed ? ['The incident is closed.'] : []);
      if (!closed) terminal.problem(`No incident "${kind}" is open in this category.`);
    }),
  );
}
