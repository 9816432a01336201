import { HindsightError } from '../core/errors.js';

/** The error for a driver that did not load. `cure` is the advice for one that is installed. */
export function driverLoadError(scheme: string, driver: string, cause: unknown, cure: string): HindsightError {
  const [said = ''] = String(Object(cause).message).split('\n');
  const isAbsent = new RegExp(`(?:find|resolve) (?:package |module )?['"]${driver}(?:/firestore)?['"]`).test(said);
  const advice = isAbsent
    ? `Run: npm install ${driver}`
    : `It did not load on Node ${process.versions.node} (${said}). ${cure}`;
  return new HindsightError('missing_dependency', `A ${scheme}:// store needs ${driver}. ${advice}`, { cause });
}
