import { randomUUID } from 'node:crypto';
import * as v from 'valibot';
import { TENANT } from '../../core/domain/scope.js';
import { HindsightError, messageOf } from '../../core/errors.js';
import { wasKnown } from '../../core/horizon.js';
import { toJson } from '../../core/input/json.js';
import { LIMITS } from '../../core/input/limits.js';
import {
  callback,
  type Input as Given,
  ID,
  options,
  parse,
  parseOptions,
  wholeNumber,
} from '../../core/input/schema.js';
import type { OnDegraded } from '../../core/ports/store.js';
import { writesAreOff } from '../../core/read-only.js';
import { digest } from '../../core/records/digest.js';
import { bodyOf, isLive, newRecord, type StoredRecord } from '../../core/records/record.js';
import { tryApply } from '../../core/records/try-apply.js';
import type { Runtime } from '../../core/runtime.js';
import { DAY_MS } from '../../core/time.js';

const OPTIONS = options({
  ...TENANT,
  /** Names the action, such as `refund/1001`. Unique in the tenant. */
  key: ID,
  input: v.optional(v.unknown()),
  /** How long an attempt that has not succeeded keeps others out; 60,000 when absent. */
  leaseMs: v.optional(wholeNumber(1, DAY_MS), 60_000),
});

/** `input` is any JSON. Every attempt gets the first call's. */
export type OnceOptions<Input> = Omit<Given<typeof OPTIONS>, 'input'> & { input?: Input };

export interface OnceAttempt<Input> {
  input: Input;
  /** A UUID that is the same in every attempt: pass it to the service that you call. */
  idempotencyKey: string;
  /** From 1. After the first, the action may have happened already. */
  attempt: number;
}

/** `done`: by this call. `repeated`: by an earlier one. `pending`: another attempt holds the lease, or writes are off. */
export type OnceResult<Value> = { status: 'done' | 'repeated'; value: Value } | { status: 'pending' };
export type OnceAction<Input, Value> = (attempt: OnceAttempt<Input>) => Promise<Value>;

type Claim<Input, Value> = (OnceAttempt<Input> & { until: number }) | { finished: true; value: Value };

export async function once<Input, Value>(
  { store, now, checkNewIds }: Runtime,
  given: OnceOptions<Input>,
  action: OnceAction<Input, Value>,
  report: OnDegraded,
): Promise<OnceResult<Value>> {
  const { tenantId, key: name, leaseMs } = parseOptions('once', OPTIONS, given);
  parse('The action', callback(), action);
  const key = digest('once', tenantId, name);
  const first = { input: storable('input', given.input), idempotencyKey: randomUUID(), attempt: 0, until: 0 };
  // No owners: to erase a claim would let the action happen again.
  const recordOf = (claim: Claim<Input, Value>, after?: string): StoredRecord =>
    newRecord({ key, type: 'once', at: now() }, claim, after);

  const [seen] = await store.get([key], report);
  if (!seen) checkNewIds({ tenantId, key: name });
  const before = isLive(seen) && wasKnown(seen) ? bodyOf<Claim<Input, Value>>(seen) : first;
  if ('finished' in before) return { status: 'repeated', value: before.value };
  if (writesAreOff() || (seen && now() < before.until)) return { status: 'pending' };

  const attempt = { input: before.input as Input, idempotencyKey: before.idempotencyKey, attempt: before.attempt + 1 };
  const record = recordOf({ ...attempt, until: now() + leaseMs }, seen?.revision);
  // A conditional write never waits in an outbox, so it fails while the primary store is down.
  const stored = await tryApply(store, [{ op: 'put', record, ifRevision: seen?.revision ?? null }]);
  if (!stored) return { status: 'pending' };
  if (stored !== 'primary') {
    await store.apply([{ op: 'drop', key, ifRevision: record.revision }]);
    throw new HindsightError('store_misconfigured', 'This store would forget the claim. Use one that lasts.');
  }

  // A failure keeps the lease, since a request that timed out may still be on its way.
  const value = await action(attempt);
  let kept: Value | undefined;
  try {
    kept = storable('The value', value);
  } catch (error) {
    report({ part: 'once', reason: `The action is done, and a repeat will get no value. ${messageOf(error)}` });
  }
  try {
    await store.apply([{ op: 'put', record: recordOf({ finished: true, value: kept as Value }, record.revision) }]);
  } catch (error) {
    report({ part: 'once', reason: `The action is done, but is not marked so. ${messageOf(error)}` });
  }
  return { status: 'done', value };
}

function storable<T>(name: string, value: T): T {
  return value === undefined ? value : JSON.parse(toJson(name, value, LIMITS.metadataBytes));
}
