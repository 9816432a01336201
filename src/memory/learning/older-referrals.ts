import { memoriesTag } from '../../core/domain/scope.js';
import { vocabulary } from '../../core/domain/vocabulary.js';
import type { CaseQuery } from '../../core/ports/cases.js';
import { digest } from '../../core/records/digest.js';
import { casePages, strictReader } from '../../core/records/pages.js';
import { bodyOf, isLive, newRecord } from '../../core/records/record.js';
import { nextRevision } from '../../core/records/revision.js';
import type { Names } from '../../core/records/tenants.js';
import type { Runtime } from '../../core/runtime.js';
import { memoryOf } from '../records.js';
import { flagWrites } from './flags.js';

const PAGE = 25;

/**
 * Queues the referrals that an earlier release stored, once, and counts them. No migration can, since a store knows no
 * category's words. That release had no override, so a referral with an outcome or a later run has been dealt with.
 */
export async function queueOlderReferrals(runtime: Runtime, { tenantId, category }: Names): Promise<number> {
  const { store } = runtime;
  const decisions = [...vocabulary(runtime.category(category)).decisions.refer];
  const key = digest('referrals queued', tenantId, category, ...decisions);
  if (decisions.length === 0 || (await strictReader(store).get([key]))[0]) return 0;
  const query: CaseQuery = { category: memoriesTag(tenantId, category), kinds: ['run'], order: 'newest', limit: PAGE };
  let queued = 0;
  for await (const rows of casePages(store, { ...query, decisions })) {
    for (const row of rows.filter(({ outcomes }) => outcomes.length === 0)) {
      const [record] = await strictReader(store).get([row.key]);
      if (!isLive(record) || memoryOf(record).decidedBy || memoryOf(record).referred) continue;
      const [latest] = await store.cases({ ...query, partitions: [row.partition], caseKeys: [row.caseKey], limit: 1 });
      if (latest?.key !== row.key) continue;
      const body = JSON.stringify({ ...bodyOf<object>(record), referred: true });
      const marked = { ...record, body, revision: nextRevision(record.revision) };
      await store.apply([
        { op: 'put', record: marked, ifRevision: record.revision },
        ...flagWrites(memoryOf(marked), false),
      ]);
      queued++;
    }
  }
  await store.apply([{ op: 'create', record: newRecord({ key, type: 'referrals queued', at: 0 }, {}) }]);
  return queued;
}
