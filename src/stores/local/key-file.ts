import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, linkSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { HindsightError } from '../../core/errors.js';
import type { KeyFile } from '../../core/ports/store.js';

/** The secret that a local store makes for itself. `store` gives the path of its file, which is known once it is open. */
export function keyFileOf(store: () => string): KeyFile {
  const read = (): string | undefined => textOf(`${store()}.key`).trim() || undefined;
  const make = (fresh: string): string => {
    const path = `${store()}.key`;
    ignoreInGit(dirname(path), `/${basename(path).replace(/[\\*?[]/g, '\\$&')}*`);
    const draft = `${path}.${randomUUID()}`;
    try {
      writeFileSync(draft, `${fresh}\n`, { mode: 0o600, flush: true });
      // A link appears whole and never replaces a file, so of processes that race, all get the first one's key.
      linkSync(draft, path);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    } finally {
      rmSync(draft, { force: true });
    }
    const key = read();
    if (key === undefined) throw new HindsightError('invalid_argument', `${path} is empty. Restore it, or remove it.`);
    return key;
  };
  return { read, make };
}

/** Adds a line to the folder's `.gitignore`, unless that has it, or ignores everything. */
export function ignoreInGit(folder: string, pattern: string): void {
  const file = join(folder, '.gitignore');
  const text = textOf(file);
  const lines = text.split(/\r?\n/);
  if (lines.includes(pattern) || text.trim() === '*') return;
  appendFileSync(file, `${lines.at(-1) ? '\n' : ''}${pattern}\n`);
}

function textOf(path: string): string {
  return existsSync(path) ? readFileSync(path, 'utf8') : '';
}
