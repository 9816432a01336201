import { HindsightError } from '../../../core/errors.js';
import type { UpkeepStep } from '../../../instance/maintain.js';
import type { Cli } from '../command.js';
import { doctor } from '../doctor.js';
import type { Session } from '../open.js';
import { withoutPasswords } from '../terminal.js';

const ENDINGS = {
  done: 'Upkeep is up to date.',
  failed: 'Some upkeep failed. The rest is done.',
  busy: 'Another process is doing the upkeep, so this one did nothing.',
};

export function addUpkeepCommands(program: Cli): void {
  program
    .define('maintain', 'Do the upkeep that is due in every tenant: fits, erasures, retries and the trail.')
    .example('maintain --config hindsight.config.js')
    .onStore('upkeep', maintain);
  program
    .define('doctor', 'Check the store, its data, its indexes, the outbox, the embedder and the secret.')
    .example('doctor --config hindsight.config.js')
    .onStore('read', doctor);
  program
    .define('migrate', 'Bring a store that an earlier release wrote to the current format.')
    .example('migrate --store firestore://my-project')
    .onStore('write', async ({ runtime: { store }, terminal }) => {
      const result = await terminal.withProgress('memories', async (onProgress) =>
        store.migrate?.(({ done, total }) => onProgress(done, total)),
      );
      const migrated = result?.done ?? 0;
      terminal.result({ migrated }, [
        `Memories migrated: ${migrated}. The store has the current format.`,
        'Now run "genkitx-hindsight maintain" with your config: runs do not use an earlier release\'s risk estimates.',
      ]);
    });
}

async function maintain({ hindsight, runtime, terminal, flags }: Session): Promise<void> {
  if (flags.tenant !== undefined)
    throw new HindsightError('invalid_argument', 'maintain works on every tenant. Leave out --tenant.');
  if (runtime.categories.size === 0)
    terminal.warn("warning: no category has settings, so no risk estimate is fitted. Pass the app's --config.");
  const { status, done, ...rest } = await hindsight.maintain();
  const failed = rest.failed.map((step) => ({ ...step, detail: withoutPasswords(step.detail) }));
  const lines = [...done.map((step) => stepLine('done', step)), ...failed.map((step) => stepLine('failed', step))];
  terminal.result({ status, done, failed }, [...lines, ENDINGS[status]]);
  if (status === 'failed') terminal.problem();
}

function stepLine(status: string, { part, tenantId, category, detail }: UpkeepStep): string {
  const scope = [tenantId, category].filter((name) => name !== undefined).join('/');
  return `${status.padEnd(8)}${part.padEnd(12)}${scope && `${scope}: `}${detail}`;
}
