import type { Operation } from './operation.js';
import { assess, explain, monitor, recall } from './reading.js';
import { recordOutcome, retain } from './writing.js';

const OPERATIONS: readonly Operation[] = [recall, assess, explain, monitor, retain, recordOutcome];

export function operationsFor(write = false): Operation[] {
  return OPERATIONS.filter(({ writes }) => write || !writes);
}
