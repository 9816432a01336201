import { randomUUID } from 'node:crypto';
import { costsOf, cutOffOf } from '../../core/domain/cut-off.js';
import type { Memory } from '../../core/domain/memory.js';
import { type CheckedScope, memoriesTag, ownersOf, partitionOf } from '../../core/domain/scope.js';
import { decisionMeaning } from '../../core/domain/vocabulary.js';
import { hasCode } from '../../core/errors.js';
import type { EstimateChange } from '../../core/events.js';
import type { StoredCaseRow } from '../../core/ports/cases.js';
import type { Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import { strictReader } from '../../core/records/pages.js';
import { bodyOf, isLive } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { rereadFacts } from '../../memory/case-facts.js';
import type { StoredFigures } from '../links/figures.js';
import { type Fit, settingsDigest } from './fit.js';
import { fitsOf } from './fits.js';
import { modelInputs } from './inputs.js';
import { logit } from './model/model.js';
import { score } from './model/score.js';
import {
  activeVersion,
  type Head,
  type HeadState,
  headRecord,
  readHead,
  readVersion,
  versionRecord,
} from './versions.js';

const TRIES = 5;
const RECENT_DECISIONS = 300;

type Flips = Pick<EstimateChange, 'flipped' | 'decisions'>;

interface HeadChange extends Pick<EstimateChange, 'cause' | 'by'> {
  /** A new version, to store with the change. */
  made?: Fit;
  /** The new head, or undefined to leave it. Called again after a conflict. */
  next(state: HeadState): Head | undefined;
}

/** Lists the trail's entries of a scope: those of fits, or those of pins and unpins. */
export function changesTag(scope: CheckedScope, cause: EstimateChange['cause']): string {
  return digest('estimate changes', partitionOf(scope), cause === 'fit' ? 'fit' : 'pin');
}

/** The only way to move a scope's head. A change that runs will notice is sealed in the trail, in the same batch. */
export async function changeHead(runtime: Runtime, scope: CheckedScope, change: HeadChange): Promise<boolean> {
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
  { cause, by, made }: HeadChange,
  { head: before, revision }: HeadState,
  head: Head,
): Promise<void> {
  const { tenantId, category } = scope;
  const at = runtime.now();
  // On a condition, so that it never waits in an outbox, and a fitter that lost its lease overwrites nothing.
  const writes: Write[] = [{ op: 'put', record: headRecord(scope, head, revision), ifRevision: revision ?? null }];
  if (made) writes.push({ op: 'create', record: versionRecord(scope, made, at) });

  const settings = settingsDigest(runtime.category(category));
  // A fit follows whichever version was in use last, under any settings.
  const [was, is] = [activeVersion(before, cause === 'fit' ? undefined : settings), activeVersion(head, settings)];
  const read = async (version?: string): Promise<Fit | undefined> =>
    version === made?.version ? made : readVersion(runtime, scope, version);
  const [from, to] = cause === 'fit' && was === is ? [] : await Promise.all([read(was), read(is)]);
  if (!from?.model && !to?.model) return void (await runtime.store.apply(writes));

  const [flips] = await Promise.all([countFlips(runtime, scope, from, to), runtime.trail.catchUp(tenantId)]);
  const versions = { version: to?.model && to.version, previous: from?.model && from.version };
  const told = { category, cause, ...versions, ...flips, by };
  const body = { ...told, trial: made?.trial };
  const key = digest('estimate change', randomUUID());
  const entry = { key, type: 'estimate_change', at, body, tags: [changesTag(scope, cause)], owners: ownersOf(scope) };
  await runtime.trail.append(tenantId, [entry], writes);
  runtime.emit({ type: 'estimate_changed', tenantId, ...told });
}

/**
 * The share of the scope's latest decisions that two versions put on different sides of the cut-off. Without `costs`, that
 * is where the outgoing one would refuse as many of them as were refused, or its overall rate if all or none were.
 */
async function countFlips(runtime: Runtime, scope: CheckedScope, from?: Fit, to?: Fit): Promise<Flips> {
  if (!from?.model || !to?.model) return { flipped: 0, decisions: 0 };
  const category = runtime.category(scope.category);
  const filter = { category: memoriesTag(scope.tenantId, scope.category), partitions: [partitionOf(scope)] };
  const latest = (kind: StoredCaseRow['kind']): Promise<StoredCaseRow[]> =>
    runtime.store.cases({ ...filter, kinds: [kind], order: 'newest', limit: RECENT_DECISIONS });
  const runs = await latest('run');
  // Before the first run, imported cases are used.
  const rows = runs.length > 0 ? runs : await latest('case');
  const cases: { before: number; after: number; cutOff?: number }[] = [];
  let refused = 0;
  for (const record of (await strictReader(runtime.store).get(rows.map(({ key }) => key))).filter(isLive)) {
    const { facts, undated, decision = '' } = bodyOf<Memory>(record);
    if (!facts) continue;
    const read = rereadFacts(facts, category);
    const inputs = modelInputs(read, category, (record.linkFigures as StoredFigures)?.links, record.at, undated);
    const [before, after] = [score(from.model, inputs).logOdds, score(to.model, inputs).logOdds];
    const costs = costsOf(category, read);
    cases.push({ before, after, cutOff: costs && logit(cutOffOf(costs)) });
    if (decisionMeaning(category, decision) === 'adverse') refused++;
    await fitsOf(runtime).pause();
  }
  const [last, next] = [refused - 1, refused].map((place) => cases.toSorted((a, b) => b.before - a.before)[place]);
  const implied = last && next ? (last.before + next.before) / 2 : logit(from.overall);
  const flips = cases.filter(({ before, after, cutOff = implied }) => before > cutOff !== after > cutOff);
  return { flipped: flips.length / Math.max(1, cases.length), decisions: cases.length };
}
