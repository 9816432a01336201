import { type CheckedScope, ownersOf, partitionOf } from '../../core/domain/scope.js';
import { isDecisionCategory } from '../../core/domain/vocabulary.js';
import { HindsightError } from '../../core/errors.js';
import type { Degradation } from '../../core/events.js';
import type { OutcomeCounts } from '../../core/ports/search.js';
import type { Write } from '../../core/ports/store.js';
import { derivedTag } from '../../core/records/derived.js';
import { withLease } from '../../core/records/lease.js';
import { erasureKey } from '../../core/records/markers.js';
import { pagesOf, strictReader } from '../../core/records/pages.js';
import { TWIN_ROWS } from '../../core/records/twin-rows.js';
import type { Runtime } from '../../core/runtime.js';
import { recall } from '../../memory/recall.js';
import { changeHead } from './changes.js';
import { staleness, type TrainingScope } from './fit.js';
import { type FitOptions, makeFit } from './fitting.js';
import { canLearnFrom, type OutcomeSummary, summariseOutcomes } from './outcome-summary.js';
import { type Champion, type Head, type HeadState, readHead, readVersion, saveTwins } from './versions.js';

const FIT_RECORDS = ['estimate', 'estimate_head', TWIN_ROWS];

/** `busy`: another process is fitting. `none`: there is too little to learn from. */
export type Refit = 'fitted' | 'current' | 'busy' | 'none';

export function isDue({ champion }: HeadState, present: OutcomeSummary): boolean {
  return !champion || staleness(champion, present) >= 1;
}

/** Whether the scope's outcomes call for a fit that has not been made. */
export async function isOverdue(runtime: Runtime, scope: CheckedScope): Promise<boolean> {
  const present = await learnableOutcomes(runtime, scope);
  return present !== undefined && isDue(await readHead(runtime, scope), present);
}

export async function refitIfDue(runtime: Runtime, scope: CheckedScope): Promise<Refit> {
  const present = await learnableOutcomes(runtime, scope);
  if (!present) return 'none';
  if (isDue(await readHead(runtime, scope), present)) return refit(runtime, scope, present);
  // Settings that were changed back need no new fit, but their version's return belongs in the trail.
  const next = (state: HeadState): Head | undefined =>
    state.champion && state.champion !== state.head.champions.at(-1) ? withChampion(state, state.champion) : undefined;
  await changeHead(runtime, scope, { cause: 'fit', next });
  return 'current';
}

/** Stores a new version, which becomes the champion unless it fails its trial. */
export async function refit(
  runtime: Runtime,
  scope: CheckedScope,
  present: OutcomeSummary,
  onScreened?: FitOptions['onScreened'],
): Promise<Refit> {
  // A version that could not be sealed is not worth fitting.
  await runtime.keys.signer('write');
  const held = await withLease(runtime, ['fit', partitionOf(scope)], async (): Promise<Refit> => {
    const before = await readHead(runtime, scope);
    if (!isDue(before, present)) return 'current';
    const champion = await readVersion(runtime, scope, before.champion?.version);
    const made = await makeFit(runtime, scope, { standing: present, epoch: before.epoch, champion, onScreened });
    await saveTwins(runtime, scope, made);
    const { settings, standing, madeAt, trial } = made;
    const version = trial?.passed === false ? trial.against : made.version;
    const next = (state: HeadState): Head | undefined =>
      state.champion?.madeAt === before.champion?.madeAt
        ? withChampion(state, { settings, version, standing, madeAt })
        : undefined;
    return (await changeHead(runtime, scope, { cause: 'fit', made, next })) ? 'fitted' : 'current';
  });
  return held?.value ?? 'busy';
}

function withChampion({ head, champion: old }: HeadState, champion: Champion): Head {
  return { ...head, champions: [...head.champions.filter((each) => each !== old), champion] };
}

/** A summary of the scope's outcomes. Undefined where they are too few to learn from. */
async function learnableOutcomes(runtime: Runtime, scope: CheckedScope): Promise<OutcomeSummary | undefined> {
  const category = runtime.category(scope.category);
  if (!isDecisionCategory(category)) return undefined;
  const present = summariseOutcomes(category, (await outcomeCounts(runtime, scope)) ?? []);
  return canLearnFrom(present) ? present : undefined;
}

/** The counts come from a search, as a run's do, so that the two agree. */
export async function outcomeCounts(runtime: Runtime, scope: TrainingScope): Promise<OutcomeCounts[] | undefined> {
  const query = { ...scope, request: '', limit: 0, wants: { counts: true } };
  return (await recall(runtime, query, refuseDegraded, Promise.resolve(undefined))).counts();
}

export function refuseDegraded({ reason }: Degradation): never {
  throw new HindsightError('store_unavailable', reason);
}

/** Runs a fit. If it is a user's own and the user is erased meanwhile, what it stored is removed. */
export async function unlessErased<T>({ store }: Runtime, scope: CheckedScope, work: () => Promise<T>): Promise<T> {
  const [user] = ownersOf(scope);
  if (user === undefined) return work();
  // The user's marker changes as an erasure begins, and the epoch as it ends.
  const marks = async (): Promise<(string | undefined)[]> =>
    (await strictReader(store).get([erasureKey(user), derivedTag(scope.tenantId)])).map((record) => record?.revision);
  const before = await marks();
  try {
    return await work();
  } finally {
    const [marker, epoch] = await marks();
    const isOvertaken = marker !== undefined && (marker !== before[0] || epoch !== before[1]);
    for await (const page of isOvertaken ? pagesOf(store, { tag: user, limit: 100, order: 'oldest' }) : []) {
      const drops = page
        .filter(({ type }) => FIT_RECORDS.includes(type))
        .map(({ key }): Write => ({ op: 'drop', key }));
      if (drops.length > 0) await store.apply(drops);
    }
  }
}
