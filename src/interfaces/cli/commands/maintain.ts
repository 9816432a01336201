import type { Command } from 'commander';
import { HindsightError } from '../../../core/errors.js';
import type { UpkeepStep } from '../../../instance/maintain.js';
import { type StoreFlags, storeCommand } from '../flags.js';
import { withHindsight } from '../open.js';
import { type Terminal, withoutPasswords } from '../terminal.js';

const ENDINGS = {
  done: 'Upkeep is up to date.',
  failed: 'Some upkeep failed. The rest is done.',
  busy: 'Another process is doing the upkeep, so this one did nothing.',
};

export function addMaintain(program: Command, terminal: Terminal): void {
  storeCommand(
    program,
    'maintain',
    'Do the upkeep that is due in every tenant: fits, erasures, retries and the trail.',
    ['maintain --config hindsight.config.js'],
  ).action(async (flags: StoreFlags): Promise<void> => {
    if (flags.tenant !== undefined)
      throw new HindsightError('invalid_argument', 'maintain works on every tenant. Leave out --tenant.');
    await withHindsight(terminal, flags, 'upkeep', async ({ hindsight, runtime }) => {
      if (runtime.categories.size === 0)
        terminal.warn("warning: no category has settings, so no risk estimate is fitted. Pass the app's --config.");
      const { status, done, ...rest } = await hindsight.maintain();
      const failed = rest.failed.map((step) => ({ ...step, detail: withoutPasswords(step.detail) }));
      terminal.result(flags, { status, done, failed }, [
        ...done.map((step) => lineOf('done', step)),
        ...failed.map((step) => lineOf('failed', step)),
        ENDINGS[status],
      ]);
      if (status === 'failed') terminal.problem();
    });
  });
}

function lineOf(status: string, { part, tenantId, category, detail }: UpkeepStep): string {
  const scope = [tenantId, category].filter((name) => name !== undefined).join('/');
  return `${status.padEnd(8)}${part.padEnd(12)}${scope && `${scope}: `}${detail}`;
}
