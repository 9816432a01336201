import { type CheckedScope, partitionOf } from '../../core/domain/scope.js';
import { isDecisionCategory } from '../../core/domain/vocabulary.js';
import { HindsightError } from '../../core/errors.js';
import type { Degradation } from '../../core/events.js';
import { withLease } from '../../core/records/lease.js';
import type { Runtime } from '../../core/runtime.js';
import { recall } from '../../memory/recall.js';
import { isOneSided } from '../base-rate/line.js';
import { changeHead } from './changes.js';
import { staleness } from './fit.js';
import { type FitOptions, makeFit } from './fitting.js';
import { isEnough, type OutcomeSummary, summariseOutcomes } from './outcome-summary.js';
import { saveTwins } from './stored-twins.js';
import { type Champion, type Head, type HeadState, readHead, readVersion } from './versions.js';

/** `busy`: another process is fitting. `none`: there is too little to learn from. */
export type Refit = 'fitted' | 'current' | 'busy' | 'none';

export function canLearnFrom(present: OutcomeSummary): boolean {
  return isEnough(present) && !isOneSided(present.adverse, present.cases, present.open);
}

export function isDue({ champion }: HeadState, present: OutcomeSummary): boolean {
  return !champion || staleness(champion, present) >= 1;
}

/** Whether the scope's outcomes call for a fit that has not been made. */
export async function isOverdue(runtime: Runtime, scope: CheckedScope): Promise<boolean> {
  const present = await outcomesOf(runtime, scope);
  return present !== undefined && isDue(await readHead(runtime, scope), present);
}

export async function refitIfDue(runtime: Runtime, scope: CheckedScope): Promise<Refit> {
  const present = await outcomesOf(runtime, scope);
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

/** Nothing where they are too few to learn from. They come from a search, as a run's do, so that the two agree. */
async function outcomesOf(runtime: Runtime, scope: CheckedScope): Promise<OutcomeSummary | undefined> {
  const category = runtime.category(scope.category);
  if (!isDecisionCategory(category)) return undefined;
  const refuse = ({ reason }: Degradation): never => {
    throw new HindsightError('store_unavailable', reason);
  };
  const query = { ...scope, request: '', limit: 0, wants: { counts: true } };
  const { counts } = await recall(runtime, query, refuse, Promise.resolve(undefined));
  const present = summariseOutcomes(category, (await counts()) ?? []);
  return canLearnFrom(present) ? present : undefined;
}
