import type { Command } from 'commander';
import { checkTenant } from '../../../core/domain/scope.js';
import { HindsightError } from '../../../core/errors.js';
import { checkId, optional, wholeNumber } from '../../../core/input/arguments.js';
import { operationsFor } from '../../operations/index.js';
import { amount, names, type StoreFlags, storeCommand } from '../flags.js';
import { loadConfig } from '../modules.js';
import { withHindsight } from '../open.js';
import { requireSecret } from '../signing.js';
import type { Terminal } from '../terminal.js';

/** A request waits on a server's store, as it does in an app. */
const DEADLINE_MS = 2000;

type McpFlags = StoreFlags & { user?: string; write?: boolean };
type ServeFlags = StoreFlags & { host: string; port: number; hosts?: string[]; rate: number; write?: boolean };

export function addMcp(program: Command, terminal: Terminal): void {
  storeCommand(program, 'mcp', 'Serve MCP on standard input and output, for one tenant.', [
    'mcp --store /data/hindsight.db --tenant north',
  ])
    .option('--user <id>', "add this user's private memories, and write only to those")
    .option('--write', 'also offer retain and record_outcome')
    .action((flags: McpFlags) =>
      withHindsight(terminal, flags, flags.write ? 'create' : 'read', async ({ hindsight, runtime }) => {
        const caller = {
          hindsight,
          tenantId: checkTenant(flags.tenant),
          agent: { userId: optional('--user', flags.user, checkId) },
        };
        if (flags.write) await requireSecret(runtime, flags.tenant);
        const { serveStdio } = await import('../../servers/mcp.js');
        const offer = { version: program.version() ?? '', operations: operationsFor(flags.write) };
        await serveStdio(offer, caller, process.stdin, terminal.out, terminal.interrupted());
      }),
    );
}

export function addServe(program: Command, terminal: Terminal): void {
  storeCommand(program, 'serve', 'Serve JSON and MCP over HTTP until Ctrl-C.', [
    'serve --config hindsight.config.mjs --write',
  ])
    .option('--host <host>', 'the address to listen on; any but loopback needs HINDSIGHT_API_KEYS', '127.0.0.1')
    .option('--port <port>', 'the port; 0 takes a free one', amount, 4200)
    .option('--hosts <names>', 'other names under which it is reached (a,b,c)', names)
    .option('--rate <n>', 'the most requests of one tenant in a minute', amount, 60_000)
    .option('--write', 'also offer retain, record_outcome, override, forget, and runs in two steps')
    .action(async (flags: ServeFlags): Promise<void> => {
      const [{ serveApi }, { keysIn }] = await Promise.all([
        import('../../servers/api.js'),
        import('../../servers/keys.js'),
      ]);
      const [keys, tenantId] = [keysIn(process.env.HINDSIGHT_API_KEYS), checkTenant(flags.tenant)];
      if (keys.some((key) => key.tenantId !== (flags.tenant ?? key.tenantId)))
        throw new HindsightError(
          'invalid_argument',
          'HINDSIGHT_API_KEYS has a key of another tenant than --tenant. Leave one of them out.',
        );
      const port = wholeNumber(0, 65_535)('--port', flags.port);
      const settings = { deadlineMs: DEADLINE_MS, ...(await loadConfig(flags.config)) };
      await withHindsight(terminal, { ...flags, settings }, 'create', async ({ hindsight, runtime }) => {
        for (const tenant of keys.length > 0 ? keys.map((key) => key.tenantId) : [tenantId])
          await requireSecret(runtime, tenant);
        const { url, close } = await serveApi({
          ...flags,
          port,
          hindsight,
          keys,
          tenantId,
          version: program.version() ?? '',
        });
        const stopped = terminal.interrupted();
        terminal.result(flags, { url }, [
          `The server is at ${url}`,
          `Its routes are in ${url}openapi.json. Press Ctrl-C to stop it.`,
        ]);
        await stopped;
        await close();
      });
    });
}
