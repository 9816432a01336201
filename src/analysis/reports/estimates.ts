import type { CheckedScope } from '../../core/domain/scope.js';
import type { EstimateChange } from '../../core/events.js';
import type { ListQuery } from '../../core/ports/store.js';
import { bodyOf, isLive } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { changesTag } from '../../evidence/risk/changes.js';
import { type Fit, settingsDigest, type Trial } from '../../evidence/risk/fit.js';
import { activeVersion, readHead, versionsTag } from '../../evidence/risk/versions.js';
import { type Cursor, type Paged, readPage } from './paging.js';

/** Each version holds a whole model. */
const VERSIONS_A_PAGE = 10;
export const MOST_PINS = 20;

export type DatedChange = EstimateChange & { at: string };

interface VersionRow {
  version: string;
  at: string;
  cases: number;
  auc: number;
  trial?: Trial;
  /** Absent where the version did not become active when it was fitted. */
  change?: DatedChange;
}

export interface EstimateHistory {
  active?: string;
  pinned?: string;
  /** Each list has the newest first. */
  versions: Paged<VersionRow>;
  pins: DatedChange[];
}

/** A page of a scope's versions with what each changed, and its latest pins. */
export async function estimateHistory(runtime: Runtime, scope: CheckedScope, cursor: Cursor): Promise<EstimateHistory> {
  const { store } = runtime;
  const changes = async (
    cause: DatedChange['cause'],
    range: Pick<ListQuery, 'since' | 'until' | 'limit'>,
  ): Promise<DatedChange[]> =>
    (await store.list({ ...range, tag: changesTag(scope, cause), order: 'newest' }))
      .filter(isLive)
      .map((record) => ({ ...bodyOf<EstimateChange>(record), at: new Date(record.at).toISOString() }));
  const [{ head }, page, pins] = await Promise.all([
    readHead(runtime, scope),
    readPage(store, { tag: versionsTag(scope), limit: VERSIONS_A_PAGE, order: 'newest' }, cursor),
    changes('pin', { limit: MOST_PINS }),
  ]);
  // A fit's entry has the time of its version. Settings that were changed back add entries between them.
  const span = { since: page.items.at(-1)?.at, until: page.items[0]?.at, limit: 5 * VERSIONS_A_PAGE };
  const fits = page.items.length > 0 ? await changes('fit', span) : [];
  const items = page.items.filter(isLive).flatMap((record): VersionRow[] => {
    const { version, model, trial } = bodyOf<Fit>(record);
    const at = new Date(record.at).toISOString();
    const change = fits.find((each) => each.version === version && each.at === at);
    return model ? [{ version, at, cases: model.cases, auc: model.quality.auc, trial, change }] : [];
  });
  const active = activeVersion(head, settingsDigest(runtime.category(scope.category)));
  return { active, pinned: head.pinned, versions: { ...page, items }, pins };
}
