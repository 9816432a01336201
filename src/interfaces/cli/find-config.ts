import { relative } from 'node:path';
import type { Command } from 'commander';
import escalade from 'escalade/sync';
import type { Terminal } from './terminal.js';

/** Where there are several, the first of these counts. */
const NAMES = ['mjs', 'js', 'cjs', 'json', 'mts', 'ts', 'cts'].map((extension) => `hindsight.config.${extension}`);
const ROOT = 'package.json';

/** A config is code, so one above the working folder counts only if it is beside the project's package.json. */
function findConfig(): string | undefined {
  const here = process.cwd();
  const found = escalade(here, (folder, names) =>
    folder === here || names.includes(ROOT) ? [...NAMES, ROOT].find((name) => names.includes(name)) : undefined,
  );
  return found && !found.endsWith(ROOT) ? relative(here, found) : undefined;
}

/** Gives a command that was not told of a config the one that it finds. Standard output is left to the result. */
export function useFoundConfig(command: Command, terminal: Terminal): void {
  const { config, withoutConfig } = command.opts();
  const found = config === undefined && !withoutConfig ? findConfig() : undefined;
  if (found === undefined) return;
  command.setOptionValue('config', found);
  terminal.warn(`Using the settings in ${found}.`);
}
