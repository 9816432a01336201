import { type Command, Option } from 'commander';
import { ownerOf, type Person } from '../../../audit/person.js';
import { checkTenant } from '../../../core/domain/scope.js';
import { HindsightError } from '../../../core/errors.js';
import type { Store } from '../../../core/ports/store.js';
import { recordsOf } from '../../../core/records/erasure.js';
import { whole } from '../../../core/records/pages.js';
import { recordsOfCase } from '../../../instance/case-records.js';
import { type PersonFlags, type StoreFlags, storeCommand, withPerson } from '../flags.js';
import { withHindsight } from '../open.js';
import { requireAppSecret } from '../signing.js';
import type { Terminal } from '../terminal.js';

type Flags = StoreFlags & PersonFlags & { case?: string; category?: string; dryRun?: boolean; withoutConfig?: boolean };

const NEEDS_CONFIG =
  "This would erase audit records, and only the app's settings tell whether a retention period protects them. Pass --config, or --without-config to go by the periods that the records were written with.";

export function addForget(program: Command, terminal: Terminal): void {
  withPerson(
    storeCommand(
      program,
      'forget',
      'Erase a person or a case, but for what a retention period or a legal hold keeps.',
      ['forget --subject 00417 --dry-run', 'forget --case L-1042 --category credit'],
    ),
  )
    .addOption(new Option('--case <id>', "the case, by caseId or by a run's id").conflicts(['user', 'subject']))
    .option('--category <name>', "the case's category, where several have its id")
    .option('--dry-run', 'count what would go, and change nothing')
    .addOption(new Option('--without-config', 'go by the retention periods in the records alone').conflicts('config'))
    .action(async (flags: Flags): Promise<void> => {
      const { dryRun = false } = flags;
      if ((flags.user ?? flags.subject ?? flags.case) === undefined) {
        throw new HindsightError(
          'invalid_argument',
          'Name the person with --user or --subject, or the case with --case.',
        );
      }
      const person = { tenantId: flags.tenant, userId: flags.user, subjectId: flags.subject };
      await withHindsight(terminal, flags, dryRun ? 'read' : 'write', async ({ hindsight, runtime }) => {
        const isAtStake = async (): Promise<boolean> =>
          flags.case === undefined
            ? isAudited(runtime.store, person)
            : (await recordsOfCase(runtime, checkTenant(flags.tenant), flags.case, flags.category)).some(
                ({ seal }) => seal,
              );
        if (flags.config === undefined && !flags.withoutConfig && (await isAtStake())) {
          if (!dryRun) throw new HindsightError('invalid_argument', NEEDS_CONFIG);
          terminal.warn(`warning: ${NEEDS_CONFIG}`);
        }
        if (!dryRun) await requireAppSecret(runtime, flags.tenant);
        const result = await hindsight.forget({ ...person, caseId: flags.case, category: flags.category, dryRun });
        const { erased, held, quotationsHeld = 0 } = result;
        terminal.result(flags, { dryRun, ...result }, [
          `${dryRun ? 'Would erase' : 'Erased'} ${erased} memories.`,
          `Kept under a retention period or a legal hold: ${held} decision records, and ${quotationsHeld} of others that quote the ${flags.case === undefined ? 'person' : 'case'}.`,
        ]);
      });
    });
}

async function isAudited(store: Store, person: Person): Promise<boolean> {
  for await (const page of recordsOf(whole(store), ownerOf(person))) if (page.some(({ seal }) => seal)) return true;
  return false;
}
