import { withoutWrites } from '../../core/read-only.js';
import type { Operation } from './operation.js';
import { assess, explain, monitor, recall } from './reading.js';
import { forget, recordOutcome, retain } from './writing.js';

const OPERATIONS: readonly Operation[] = [recall, assess, explain, monitor, retain, recordOutcome, forget];

/** Without `write`, not even a fitted estimate is stored. */
export function operationsFor(write = false): Operation[] {
  if (write) return [...OPERATIONS];
  return OPERATIONS.filter(({ writes }) => !writes).map((each) => ({
    ...each,
    run: (...call: Parameters<Operation['run']>) => withoutWrites(() => each.run(...call)),
  }));
}
