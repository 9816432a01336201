import { AsyncLocalStorage } from 'node:async_hooks';
import * as v from 'valibot';
import { HindsightError } from './errors.js';
import { parse } from './input/schema.js';

/** Where Genkit keeps the context of the running action. Reading it there spares this entry an import of Genkit. */
interface WithGenkit {
  __genkit_AsyncContext?: { getStore(key: string): { hindsight?: { readOnly?: unknown } } | undefined };
}

const READ_ONLY = v.optional(v.boolean(), false);

const readOnlyWork = new AsyncLocalStorage<true>();

/** Nothing that `work` calls, on any instance, stores anything. Code inside it cannot undo that. */
export function withoutWrites<T>(work: () => T): T {
  return readOnlyWork.run(true, work);
}

/**
 * True inside `withoutWrites`, and in a Genkit action whose context has `hindsight.readOnly`. Ask in the call that would
 * write, never in a store or a timer: those also carry other callers' writes.
 */
export function writesAreOff(): boolean {
  const context = (globalThis as WithGenkit).__genkit_AsyncContext?.getStore('core.auth.context');
  return readOnlyWork.getStore() ?? parse('readOnly', READ_ONLY, context?.hindsight?.readOnly);
}

/** Throws in a read-only context, for calls such as an erasure or a legal hold that must never be skipped silently. */
export function checkWritesAreOn(call: string): void {
  if (!writesAreOff()) return;
  throw new HindsightError(
    'invalid_argument',
    `${call} changes the store, and was called inside a read-only run, an evaluation or a backtest. Call it outside.`,
  );
}
