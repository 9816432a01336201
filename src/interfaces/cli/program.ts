import { createRequire } from 'node:module';
import { type Command, CommanderError } from 'commander';
import { HindsightError, messageOf } from '../../core/errors.js';
import { Cli } from './command.js';
import { addAuditCommands } from './commands/audit.js';
import { addBacktest } from './commands/backtest.js';
import { addCompare } from './commands/compare.js';
import { addExport } from './commands/export.js';
import { addImport } from './commands/import.js';
import { addMemoryCommands } from './commands/memory.js';
import { addMonitor } from './commands/monitor.js';
import { addRiskCommands } from './commands/risk.js';
import { addServers } from './commands/servers.js';
import { addUpkeepCommands } from './commands/upkeep.js';
import { findConfig } from './modules.js';
import { EXIT, type Terminal, withoutPasswords } from './terminal.js';

/** Runs one command line, and gives its exit code. */
export async function main(args: string[], terminal: Terminal): Promise<number> {
  const { version } = createRequire(import.meta.url)('genkitx-hindsight/package.json') as { version: string };
  const program = new Cli(terminal, 'genkitx-hindsight')
    .description('See, check, move and erase what Hindsight has stored.')
    .version(version)
    // So that a command can have a --version of its own.
    .enablePositionalOptions()
    .showHelpAfterError('Add --help for the flags and an example.')
    .addHelpText('afterAll', '\nExit codes: 0 done, 1 a problem was found or work is left, 2 could not run.')
    .configureOutput({
      writeOut: (text: string) => terminal.out.write(text),
      writeErr: (text: string) => terminal.err.write(text),
      outputError: (text: string) => terminal.warn(text.trim()),
    })
    .hook('preAction', (_, command: Command) => prepare(command, terminal))
    .exitOverride();
  for (const add of [addImport, addExport, addServers, addMemoryCommands, addRiskCommands]) add(program);
  for (const add of [addCompare, addBacktest, addMonitor, addAuditCommands, addUpkeepCommands]) add(program);
  // A command line that cannot be parsed fails in JSON too.
  terminal.json = args.includes('--json');
  try {
    await program.parseAsync(args, { from: 'user' });
    return terminal.exitCode;
  } catch (error) {
    const isUsage = error instanceof CommanderError;
    if (isUsage && error.exitCode === 0) return EXIT.done;
    const message = withoutPasswords(messageOf(error));
    if (!isUsage) terminal.warn(`error: ${message}`);
    const code = error instanceof HindsightError ? error.code : isUsage ? 'invalid_argument' : 'unexpected';
    terminal.result({ error: { code, message } }, []);
    return EXIT.unusable;
  }
}

/** A command without --config uses the one that is found. */
function prepare(command: Command, terminal: Terminal): void {
  const { config, withoutConfig, json = false } = command.opts();
  terminal.json = json;
  const found = config === undefined && !withoutConfig ? findConfig() : undefined;
  if (found === undefined) return;
  command.setOptionValue('config', found);
  terminal.warn(`Using the settings in ${found}.`);
}
