import type { Memory } from '../../core/domain/memory.js';
import { type CheckedScope, memoriesTag, ownersOf, partitionOf } from '../../core/domain/scope.js';
import { factKey } from '../../core/input/facts.js';
import type { Write } from '../../core/ports/store.js';
import { caseKey, valueKey } from '../../core/records/case-row.js';
import { digest } from '../../core/records/digest.js';
import { strictReader } from '../../core/records/pages.js';
import { bodyOf, isLive, newRecord } from '../../core/records/record.js';
import { nextRevision } from '../../core/records/revision.js';
import { type RunUnderWay, UNDER_WAY_MS, underWayTag } from '../../core/records/under-way.js';
import type { Runtime } from '../../core/runtime.js';
import { within } from '../../core/time.js';
import { factsWhere } from '../../memory/fact-filter.js';
import { type LinkValue, linkFacts, linkValues } from './values.js';

/** The most runs under way that are counted for one value. */
const MOST_RUNS = 1000;

/** Tells all processes that a run is in progress, so that they count it in a link's velocity. */
export interface Announcement {
  revision: string;
  /** Whether it was stored, once this instance's earlier ones have settled too. It never rejects. */
  stored: Promise<boolean>;
  /** For the run's final batch. */
  withdrawal: Write;
}

type LinkedRun = CheckedScope & Pick<Memory, 'facts' | 'caseId' | 'subjectId'>;

/** The `stored` of each instance's latest announcement. */
const latest = new WeakMap<Runtime, Promise<boolean>>();

/** `key` is that of the memory which the run will write. A run that names no link has nothing to announce. */
export function announce(runtime: Runtime, run: LinkedRun, key: string, at = runtime.now()): Announcement | undefined {
  const { tenantId, subjectId, caseId, facts = {} } = run;
  const category = runtime.category(run.category);
  const tags = linkValues(category, facts).map((link) => linkTag(run, link));
  if (tags.length === 0) return undefined;
  const needed = linkFacts(category).map(factKey);
  const body: RunUnderWay = {
    key,
    caseKey: caseId === undefined ? key : caseKey(run, caseId),
    partition: partitionOf(run),
    at,
    subject: ownersOf({ tenantId, subjectId })[0],
    facts: factsWhere(facts, (name) => needed.includes(factKey(name))),
  };
  const revision = nextRevision();
  const head = { key: digest('under way', key, revision), type: 'under way', revision, at: runtime.now() };
  const record = newRecord({ ...head, tags: [underWayTag(tenantId), ...tags], owners: ownersOf(run) }, body);
  // On a condition, so that it never waits in an outbox.
  const writing = runtime.store.apply([{ op: 'put', record, ifRevision: null, transient: true }]);
  // On a pool of connections, a later write may end first. One that hangs must not hold up every run after it.
  const earlier = within(runtime.deadlineMs / 2, latest.get(runtime) ?? Promise.resolve(true), () => false);
  const stored = Promise.allSettled([writing, earlier]).then(([own]) => own.status === 'fulfilled');
  latest.set(runtime, stored);
  return { revision, stored, withdrawal: { op: 'drop', key: record.key } };
}

/** The runs with this value that have begun and not ended. A run that has announced itself gets those before it. */
export async function runsUnderWay(
  { store, now }: Runtime,
  scope: CheckedScope,
  link: LinkValue,
  own?: Announcement,
): Promise<RunUnderWay[]> {
  // Runs that began just before this one are stored by the time that it is.
  await own?.stored;
  const query = { tag: linkTag(scope, link), since: now() - UNDER_WAY_MS, limit: MOST_RUNS, order: 'oldest' } as const;
  return (await strictReader(store).list(query))
    .filter(isLive)
    .filter(({ revision }) => !own || revision < own.revision)
    .map(bodyOf<RunUnderWay>);
}

function linkTag({ tenantId, category }: CheckedScope, { fact, value }: LinkValue): string {
  return digest('under way', valueKey(memoriesTag(tenantId, category), fact, value));
}
