#!/usr/bin/env node
import { constants } from 'node:os';
import { main } from './program.js';
import { EXIT, Terminal } from './terminal.js';

const { stdout, stderr } = process;
const terminal = new Terminal(stdout, stderr);
for (const signal of ['SIGINT', 'SIGTERM'] as const) {
  process.on(signal, (): void => {
    const { onInterrupt } = terminal;
    terminal.onInterrupt = undefined;
    if (onInterrupt) onInterrupt();
    // Exiting runs the hooks that remove a half-written export.
    else process.exit(128 + constants.signals[signal]);
  });
}
stdout.on('error', (error: NodeJS.ErrnoException): never => {
  if (error.code !== 'EPIPE') stderr.write(`error: cannot write the output: ${error.message}\n`);
  process.exit(error.code === 'EPIPE' ? 128 + constants.signals.SIGPIPE : EXIT.unusable);
});

const code = await main(process.argv.slice(2), terminal);
// A config module may hold a client open, so the process does not wait to fall idle.
stderr.write('', () => stdout.write('', (error) => error || process.exit(code)));
