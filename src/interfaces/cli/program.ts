import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { HindsightError, messageOf } from '../../core/errors.js';
import { addAssess, addRecall } from './commands/ask.js';
import { addBacktest } from './commands/backtest.js';
import { addCompare } from './commands/compare.js';
import { addDashboard } from './commands/dashboard.js';
import { addDoctor } from './commands/doctor.js';
import { addEstimates } from './commands/estimates.js';
import { addExplain } from './commands/explain.js';
import { addExport } from './commands/export.js';
import { addNotice, addOverride } from './commands/final.js';
import { addForget } from './commands/forget.js';
import { addImport } from './commands/import.js';
import { addIncidents } from './commands/incidents.js';
import { addLessons } from './commands/lessons.js';
import { addMaintain } from './commands/maintain.js';
import { addMigrate } from './commands/migrate.js';
import { addModelCard } from './commands/model-card.js';
import { addMonitor } from './commands/monitor.js';
import { addRekey } from './commands/rekey.js';
import { addMcp, addServe } from './commands/servers.js';
import { addStats } from './commands/stats.js';
import { addVerify } from './commands/verify.js';
import { useFoundConfig } from './find-config.js';
import { EXIT, type Terminal, withoutPasswords } from './terminal.js';

const COMMANDS = [
  addDashboard,
  addImport,
  addExport,
  addExplain,
  addOverride,
  addNotice,
  addVerify,
  addForget,
  addCompare,
  addBacktest,
  addRecall,
  addAssess,
  addMonitor,
  addModelCard,
  addEstimates,
  addLessons,
  addIncidents,
  addStats,
  addMaintain,
  addDoctor,
  addMigrate,
  addRekey,
  addMcp,
  addServe,
];

/** Runs one command line, and gives its exit code. */
export async function main(args: string[], terminal: Terminal): Promise<number> {
  const { version } = createRequire(import.meta.url)('genkitx-hindsight/package.json') as { version: string };
  const program = new Command('genkitx-hindsight')
    .description('See, check, move and erase what Hindsight has stored.')
    .version(version)
    // So that a command can have a --version of its own.
    .enablePositionalOptions()
    .addHelpText('afterAll', '\nExit codes: 0 done, 1 a problem was found or work is left, 2 could not run.')
    .configureOutput({
      writeOut: (text: string) => terminal.out.write(text),
      writeErr: (text: string) => terminal.err.write(text),
      outputError: (text: string) => terminal.warn(text.trim()),
    })
    .hook('preAction', (_, command: Command) => useFoundConfig(command, terminal))
    .exitOverride();
  for (const add of COMMANDS) add(program, terminal);
  try {
    await program.parseAsync(args, { from: 'user' });
    return terminal.exitCode;
  } catch (error) {
    const isUsage = error instanceof CommanderError;
    if (isUsage && error.exitCode === 0) return EXIT.done;
    const message = withoutPasswords(messageOf(error));
    if (!isUsage) terminal.warn(`error: ${message}`);
    const code = error instanceof HindsightError ? error.code : isUsage ? 'invalid_argument' : 'unexpected';
    terminal.result({ json: args.includes('--json') }, { error: { code, message } }, []);
    return EXIT.unusable;
  }
}
