import { withoutWrites } from '../../core/read-only.js';
import { finalDecision, notice, override, overrides } from './final.js';
import type { Operation } from './operation.js';
import { assess, explain, monitor, recall } from './reading.js';
import { forget, recordOutcome, retain } from './writing.js';

const OPERATIONS: readonly Operation[] = [
  recall,
  assess,
  explain,
  monitor,
  finalDecision,
  overrides,
  notice,
  retain,
  recordOutcome,
  override,
  forget,
];

/** Without `write`, not even a fitted estimate is stored. */
export function operationsFor(write = false): Operation[] {
  if (write) return [...OPERATIONS];
  return OPERATIONS.filter(({ writes }) => !writes).map((each) => ({
    ...each,
    run: (...call: Parameters<Operation['run']>) => withoutWrites(() => each.run(...call)),
  }));
}
