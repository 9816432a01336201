import { accessSync, constants, mkdirSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { HindsightError } from '../../core/errors.js';
import { digest } from '../../core/records/digest.js';

const UNWRITABLE = ['EROFS', 'EACCES', 'EPERM', 'ENOENT'];

export interface Location {
  path: string;
  volatile: boolean;
}

/** A file in `.hindsight/` under `cwd`; where that cannot be written, in the temporary folder, which does not last. */
export function defaultLocation(cwd: string, file: string, volatile: boolean): Location {
  const folder = resolve(cwd, '.hindsight');
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    accessSync(folder, constants.W_OK);
    return { path: join(folder, file), volatile };
  } catch (error) {
    if (!UNWRITABLE.includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
  }
  const user = process.getuid?.();
  const temporary = join(tmpdir(), `hindsight-${digest(folder, user).slice(0, 12)}`);
  mkdirSync(temporary, { recursive: true, mode: 0o700 });
  // Anyone can make a folder of this name first.
  if (user !== undefined && statSync(temporary).uid !== user) {
    throw new HindsightError(
      'store_misconfigured',
      `${temporary} belongs to another user. Remove it, or set HINDSIGHT_STORE.`,
    );
  }
  return { path: join(temporary, file), volatile: true };
}
