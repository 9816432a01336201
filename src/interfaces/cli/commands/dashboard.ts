import { type Command, Option } from 'commander';
import type { Hindsight } from '../../../instance/instance.js';
import { amount, type StoreFlags, storeCommand } from '../flags.js';
import { withHindsight } from '../open.js';
import { requireSecret } from '../signing.js';
import type { Terminal } from '../terminal.js';

type Flags = StoreFlags & { host?: string; port?: number; manage?: boolean; decide?: boolean; demo?: boolean };

const MADE_UP = 'Made-up data, decided by a simple rule and no language model. Nothing here is stored.';

async function serveUntilStopped(terminal: Terminal, flags: Flags, hindsight: Hindsight): Promise<void> {
  const { serve } = await import('../../dashboard/serve.js');
  const { host, port, tenant, demo, manage = demo, decide = demo } = flags;
  const token = process.env.HINDSIGHT_DASHBOARD_TOKEN || undefined;
  const options = { hindsight, host, port, token, manage, decide, ...(tenant !== undefined && { tenantId: tenant }) };
  const { url, close } = await serve(options, demo ? MADE_UP : undefined);
  const stopped = terminal.interrupted();
  terminal.result(flags, { url }, [`The dashboard is at ${url}`, 'Press Ctrl-C to stop it.']);
  await stopped;
  await close();
}

export function addDashboard(program: Command, terminal: Terminal): void {
  storeCommand(program, 'dashboard', 'Serve the dashboard until Ctrl-C.', [
    'dashboard --demo',
    'dashboard --store firestore://my-project',
  ])
    .option('--host <host>', 'the address to listen on; any but loopback needs HINDSIGHT_DASHBOARD_TOKEN')
    .option('--port <port>', 'the port; 0 takes a free one', amount)
    .option('--manage', 'let visitors change lessons, close incidents and pin an estimate')
    .option('--decide', 'let visitors take cases, and approve or decline them')
    .addOption(new Option('--demo', 'show made-up cases, and touch no store').conflicts(['store', 'config', 'tenant']))
    .action(async (flags: Flags): Promise<void> => {
      if (flags.demo) {
        terminal.warn('Making up half a year of loans and payments.');
        const hindsight = await (await import('../demo/desk.js')).madeUpDesk();
        return serveUntilStopped(terminal, flags, hindsight).finally(hindsight.close);
      }
      await withHindsight(terminal, flags, 'write', async ({ hindsight, runtime }) => {
        // A verdict in the review queue is an entry in the trail.
        await requireSecret(runtime, flags.tenant);
        await serveUntilStopped(terminal, flags, hindsight);
      });
    });
}
