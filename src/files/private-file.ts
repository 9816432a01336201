import { randomUUID } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { open, rename, writeFile } from 'node:fs/promises';
import { HindsightError } from '../core/errors.js';

/** Writes a file that only its owner can read. It gets its name once it is whole and on disk. */
export async function writePrivateFile(
  path: string,
  content: string | AsyncIterable<string>,
  replace = false,
): Promise<void> {
  if (!replace && existsSync(path)) {
    throw new HindsightError('invalid_file', `${path} exists already. Remove it, or choose another name.`);
  }
  const partial = `${path}.${randomUUID().slice(0, 8)}.partial`;
  const discard = (): void => rmSync(partial, { force: true });
  const file = await open(partial, 'wx', 0o600).catch((cause: NodeJS.ErrnoException) => {
    const message = `${path} cannot be written (${cause.code}). Name a folder that exists and that you may write to.`;
    throw new HindsightError('invalid_file', message, { cause });
  });
  process.once('exit', discard);
  try {
    await writeFile(file, content)
      .then(() => file.sync())
      .finally(() => file.close());
    await rename(partial, path);
  } finally {
    process.off('exit', discard);
    discard();
  }
}
