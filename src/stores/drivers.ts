import { HindsightError } from '../core/errors.js';

// Each import stands inside a `try`, which is how webpack, Turbopack and esbuild know that a package may be absent.

export async function loadFirestore(): Promise<typeof import('firebase-admin/firestore')> {
  try {
    return await import('firebase-admin/firestore');
  } catch (cause) {
    throw unloaded('firestore', 'firebase-admin', cause, 'firebase-admin 14 needs Node 22; on Node 20, install 13.');
  }
}

export async function loadPostgres(): Promise<typeof import('pg').default> {
  try {
    return (await import('pg')).default;
  } catch (cause) {
    throw unloaded('postgres', 'pg', cause, 'Install it again.');
  }
}

/** `cure` is for a driver that is installed, and still does not load. */
export function unloaded(scheme: string, driver: string, cause: unknown, cure: string): HindsightError {
  const [said = ''] = String(Object(cause).message).split('\n');
  const isAbsent = new RegExp(`(?:find|resolve) (?:package |module )?['"]${driver}(?:/firestore)?['"]`).test(said);
  const advice = isAbsent
    ? `Run: npm install ${driver}`
    : `It did not load on Node ${process.versions.node} (${said}). ${cure}`;
  return new HindsightError('missing_dependency', `A ${scheme}:// store needs ${driver}. ${advice}`, { cause });
}
