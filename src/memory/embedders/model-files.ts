import { accessSync, constants, existsSync, mkdirSync, mkdtempSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';

/** The default models' commits on the hub. New weights under an old name would not match the stored vectors. */
export const REVISIONS: ReadonlyMap<string, string> = new Map([
  ['Xenova/all-MiniLM-L6-v2', '751bff37182d3f1213fa05d7196b954e230abad9'],
  ['cross-encoder/ms-marco-MiniLM-L6-v2', '233902d25c440f23af6f7d6e94d2946bac0bee0a'],
]);

/** The library's own folder is in node_modules, which is read-only on many hosts. */
export function cacheFolder(preferred: string, model: string): string {
  if (existsSync(join(preferred, model, REVISIONS.get(model) ?? '')) || canWrite(preferred)) return preferred;
  const inHome = join(homedir(), '.cache', 'genkitx-hindsight');
  return canWrite(inHome) ? inHome : mkdtempSync(join(tmpdir(), 'hindsight-models-'));
}

function canWrite(folder: string): boolean {
  try {
    mkdirSync(folder, { recursive: true });
    accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}
