import type { Command } from 'commander';
import { type StoreFlags, storeCommand } from '../flags.js';
import { withHindsight } from '../open.js';
import type { Terminal } from '../terminal.js';

export function addStats(program: Command, terminal: Terminal): void {
  storeCommand(program, 'stats', 'Count memories and reflections.', ['stats --category credit --json'])
    .option('--category <name>', 'one category (default: all)')
    .action((flags: StoreFlags & { category?: string }) =>
      withHindsight(terminal, flags, 'read', async ({ hindsight }) => {
        const stats = await hindsight.stats({ tenantId: flags.tenant, category: flags.category });
        terminal.result(flags, stats, [
          `Memories            ${stats.memories}`,
          `In the last 7 days  ${stats.recent}`,
          `Reflections         ${stats.reflections}`,
          `Average confidence  ${stats.averageConfidence?.toFixed(2) ?? 'none stated'}`,
        ]);
        for (const { reason } of stats.degraded) terminal.problem(`These counts are not of all the data. ${reason}`);
      }),
    );
}
