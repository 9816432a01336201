import { randomUUID } from 'node:crypto';
import { type CheckedScope, ownersOf, partitionOf } from '../../core/domain/scope.js';
import { hasCode } from '../../core/errors.js';
import type { EstimateChange } from '../../core/events.js';
import type { Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import type { Runtime } from '../../core/runtime.js';
import { type Fit, settingsOf } from './fit.js';
import { flipsBetween } from './flips.js';
import { activeIn, type Head, type HeadState, headRecord, readHead, readVersion, versionRecord } from './versions.js';

const TRIES = 5;

interface Change extends Pick<EstimateChange, 'cause' | 'by'> {
  /** A new version, to store with the change. */
  made?: Fit;
  /** The head as it should be, or nothing to leave it. It is asked again where another process got in first. */
  next(state: HeadState): Head | undefined;
}

/** Lists the trail's entries of a scope: those of fits, or those of pins and unpins. */
export function changesTag(scope: CheckedScope, cause: EstimateChange['cause']): string {
  return digest('estimate changes', partitionOf(scope), cause === 'fit' ? 'fit' : 'pin');
}

/** The only way to move a scope's head. A change that runs will notice is sealed in the trail, in the same batch. */
export async function changeHead(runtime: Runtime, scope: CheckedScope, change: Change): Promise<boolean> {
  for (let tries = 1; ; tries++) {
    const state = await readHead(runtime, scope);
    const head = change.next(state);
    if (!head) return false;
    try {
      await commit(runtime, scope, change, state, head);
      return true;
    } catch (error) {
      if (!hasCode(error, 'conflict') || tries === TRIES) throw error;
    }
  }
}

async function commit(
  runtime: Runtime,
  scope: CheckedScope,
  { cause, by, made }: Change,
  { head: before, revision }: HeadState,
  head: Head,
): Promise<void> {
  const { tenantId, category } = scope;
  const at = runtime.now();
  // On a condition, so that it never waits in an outbox, and a fitter that lost its lease overwrites nothing.
  const writes: Write[] = [{ op: 'put', record: headRecord(scope, head, revision), ifRevision: revision ?? null }];
  if (made) writes.push({ op: 'create', record: versionRecord(scope, made, at) });

  const settings = settingsOf(runtime.category(category));
  // A fit follows whichever version was in use last, under any settings.
  const [was, is] = [activeIn(before, cause === 'fit' ? undefined : settings), activeIn(head, settings)];
  const read = async (version?: string): Promise<Fit | undefined> =>
    version === made?.version ? made : readVersion(runtime, scope, version);
  const [from, to] = cause === 'fit' && was === is ? [] : await Promise.all([read(was), read(is)]);
  if (!from?.model && !to?.model) return void (await runtime.store.apply(writes));

  const [flips] = await Promise.all([flipsBetween(runtime, scope, from, to), runtime.trail.catchUp(tenantId)]);
  const versions = { version: to?.model && to.version, previous: from?.model && from.version };
  const told = { category, cause, ...versions, ...flips, by };
  const body = { ...told, trial: made?.trial };
  const key = digest('estimate change', randomUUID());
  const entry = { key, type: 'estimate_change', at, body, tags: [changesTag(scope, cause)], owners: ownersOf(scope) };
  await runtime.trail.append(tenantId, [entry], writes);
  runtime.emit({ type: 'estimate_changed', tenantId, ...told });
}
