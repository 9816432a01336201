import { HindsightError } from '../../../core/errors.js';
import { ID, parse, wholeNumber } from '../../../core/input/schema.js';
import type { Hindsight } from '../../../instance/instance.js';
import { operationsFor } from '../../operations/index.js';
import type { Cli } from '../command.js';
import { amount, type Flags, names } from '../flags.js';
import { loadConfig } from '../modules.js';
import { requireSecret } from '../signing.js';
import type { Terminal } from '../terminal.js';

/** A request waits on a server's store, as it does in an app. */
const DEADLINE_MS = 2000;
const MADE_UP = 'Made-up data, decided by a simple rule and no language model. Nothing here is stored.';

type DashboardFlags = Flags & { host?: string; port?: number; manage?: boolean; decide?: boolean; demo?: boolean };
type ServeFlags = Flags & { host: string; port: number; hosts?: string[]; rate: number; write?: boolean };

export function addServers(program: Cli): void {
  program
    .define('dashboard', 'Serve the dashboard until Ctrl-C.')
    .example('dashboard --demo')
    .example('dashboard --store firestore://my-project')
    .option('--host <host>', 'the address to listen on; any but loopback needs HINDSIGHT_DASHBOARD_TOKEN')
    .option('--port <port>', 'the port; 0 takes a free one', amount)
    .option('--manage', 'let visitors change lessons, close incidents and pin an estimate')
    .option('--decide', 'let visitors take cases, and approve or decline them')
    .exclusiveOption('--demo', 'show made-up cases, and touch no store', 'store', 'config', 'tenant')
    .action(dashboard);
  program
    .define('mcp', 'Serve MCP on standard input and output, for one tenant.')
    .example('mcp --store /data/hindsight.db --tenant north')
    .option('--user <id>', "add this user's private memories, and write only to those")
    .option('--write', 'also offer retain and record_outcome')
    .action(mcp);
  program
    .define('serve', 'Serve JSON and MCP over HTTP until Ctrl-C.')
    .example('serve --config hindsight.config.mjs --write')
    .option('--host <host>', 'the address to listen on; any but loopback needs HINDSIGHT_API_KEYS', '127.0.0.1')
    .option('--port <port>', 'the port; 0 takes a free one', amount, 4200)
    .option('--hosts <names>', 'other names under which it is reached (a,b,c)', names)
    .option('--rate <n>', 'the most requests of one tenant in a minute', amount, 60_000)
    .option('--write', 'also offer retain, record_outcome, override, forget, and runs in two steps')
    .action(serve);
}

async function dashboard(flags: DashboardFlags, command: Cli): Promise<void> {
  const { terminal } = command;
  const { host, port, tenant, demo, manage = demo, decide = demo } = flags;
  async function show(hindsight: Hindsight): Promise<void> {
    const { serve } = await import('../../dashboard/serve.js');
    const token = process.env.HINDSIGHT_DASHBOARD_TOKEN || undefined;
    const options = { hindsight, host, port, token, manage, decide, ...(tenant !== undefined && { tenantId: tenant }) };
    const server = await serve(options, demo ? MADE_UP : undefined);
    await untilStopped(terminal, server, `The dashboard is at ${server.url}`);
  }
  if (demo) {
    terminal.warn('Making up half a year of loans and payments.');
    const hindsight = await (await import('../demo/desk.js')).madeUpDesk();
    return show(hindsight).finally(hindsight.close);
  }
  await command.openStore('write', async ({ hindsight, runtime, scope }) => {
    // A verdict in the review queue is an entry in the trail.
    await requireSecret(runtime, scope.tenantId);
    await show(hindsight);
  });
}

function mcp({ user, write }: Flags & { write?: boolean }, command: Cli): Promise<void> {
  return command.openStore(write ? 'create' : 'read', async ({ hindsight, runtime, terminal, scope: { tenantId } }) => {
    const agent = { userId: user === undefined ? undefined : parse('--user', ID, user) };
    if (write) await requireSecret(runtime, tenantId);
    const { serveStdio } = await import('../../servers/mcp.js');
    const offer = { version: command.parent?.version() ?? '', operations: operationsFor(write) };
    await serveStdio(offer, { hindsight, tenantId, agent }, process.stdin, terminal.out, terminal.interrupted());
  });
}

async function serve(flags: ServeFlags, command: Cli): Promise<void> {
  const { serveApi } = await import('../../servers/api.js');
  const keys = (await import('../../servers/keys.js')).parseApiKeys(process.env.HINDSIGHT_API_KEYS);
  if (keys.some((key) => key.tenantId !== (flags.tenant ?? key.tenantId))) {
    const message = 'HINDSIGHT_API_KEYS has a key of another tenant than --tenant. Leave one of them out.';
    throw new HindsightError('invalid_argument', message);
  }
  const port = parse('--port', wholeNumber(0, 65_535), flags.port);
  const version = command.parent?.version() ?? '';
  const config = { deadlineMs: DEADLINE_MS, ...(await loadConfig(flags.config)) };
  await command.openStoreWith(config, 'create', async ({ hindsight, runtime, terminal, scope }) => {
    for (const { tenantId } of keys.length > 0 ? keys : [scope]) await requireSecret(runtime, tenantId);
    const server = await serveApi({ ...flags, port, hindsight, keys, tenantId: scope.tenantId, version });
    await untilStopped(
      terminal,
      server,
      `The server is at ${server.url}`,
      `Its routes are in ${server.url}openapi.json.`,
    );
  });
}

async function untilStopped(
  terminal: Terminal,
  { url, close }: { url: string; close(): Promise<void> },
  ...lines: string[]
): Promise<void> {
  const stopped = terminal.interrupted();
  terminal.result({ url }, [...lines, 'Press Ctrl-C to stop it.']);
  await stopped;
  await close();
}
