import { Console } from 'node:console';
import { existsSync, readFileSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import escalade from 'escalade/sync';
import { HindsightError, messageOf } from '../../core/errors.js';
import type { HindsightOptions } from '../../instance/settings.js';

/** Where there are several, the first of these counts. */
const NAMES = ['mjs', 'js', 'cjs', 'json', 'mts', 'ts', 'cts'].map((extension) => `hindsight.config.${extension}`);
const ROOT = 'package.json';

/** A config is code, so one above the working folder counts only if it is beside the project's package.json. */
export function findConfig(): string | undefined {
  const here = process.cwd();
  const found = escalade(here, (folder, names) =>
    folder === here || names.includes(ROOT) ? [...NAMES, ROOT].find((name) => names.includes(name)) : undefined,
  );
  return found && !found.endsWith(ROOT) ? relative(here, found) : undefined;
}

/** What the user's code logs, as dotenv does as it loads, would spoil JSON and MCP on standard output. */
export async function withConsoleOnStderr<T>(work: () => Promise<T>): Promise<T> {
  const { console: usual } = globalThis;
  globalThis.console = new Console(process.stderr);
  try {
    return await work();
  } finally {
    globalThis.console = usual;
  }
}

/** Runs the user's own module, which a flag names. */
async function defaultExport(flag: string, path: string): Promise<unknown> {
  if (!existsSync(path)) throw new HindsightError('invalid_file', `${flag} ${path} does not exist. Check the path.`);
  try {
    if (path.endsWith('.json')) return JSON.parse(readFileSync(path, 'utf8'));
    const { default: value } = await withConsoleOnStderr(() => import(pathToFileURL(resolve(path)).href));
    // TypeScript that was compiled to CommonJS.
    return value?.__esModule ? value.default : value;
  } catch (cause) {
    const cure = /\.[cm]?ts$/.test(path) ? ' For TypeScript, set NODE_OPTIONS=--import=tsx.' : '';
    throw new HindsightError('invalid_file', `${flag} ${path} failed to load: ${messageOf(cause)}.${cure}`, { cause });
  }
}

export async function loadDecider<Decider>(flag: string, path: string): Promise<Decider> {
  const decide = await defaultExport(flag, path);
  if (typeof decide === 'function') return decide as Decider;
  throw new HindsightError('invalid_file', `${path} must export (context, run) => ({ decision }) as its default.`);
}

export async function loadConfig(path: string | undefined): Promise<HindsightOptions> {
  if (path === undefined) return {};
  const config = await defaultExport('--config', path);
  if (typeof config === 'object' && config !== null) return config;
  throw new HindsightError('invalid_file', `${path} must have the options of createHindsight as its default export.`);
}
