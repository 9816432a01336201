import type { Memory } from '../../../core/domain/memory.js';
import { type CheckedScope, ownersOf } from '../../../core/domain/scope.js';
import { HindsightError } from '../../../core/errors.js';
import { isPlaceholder } from '../../../core/input/fact-value.js';
import { factKey } from '../../../core/input/facts.js';
import { isLive } from '../../../core/records/record.js';
import type { Runtime } from '../../../core/runtime.js';
import { countOutcomes } from '../../../evidence/links/busy.js';
import { earlierCase, type LinkFigures, SUBJECT, summarise } from '../../../evidence/links/figures.js';
import type { LinkValue } from '../../../evidence/links/values.js';
import { memoryOf } from '../../../memory/records.js';
import { asMember, RING_LIMITS, type Ring, type RingCase, RingSearch } from './ring.js';

/** A card, a device or a customer as it is now. A card number's `value` is its token. */
export interface LinkReport extends LinkValue, Pick<LinkFigures, 'total' | 'known' | 'adverse' | 'usualAmount'> {
  /** Absent where it is too busy for a ring. */
  ring?: Ring;
  /** The ring's cases, or else the value's own newest. */
  cases: RingCase[];
  /** By the key of a case's row. */
  memories: Map<string, Memory>;
  /** By digest. */
  subjects: Map<string, string>;
}

export async function linkReport(runtime: Runtime, scope: CheckedScope, asked: LinkValue): Promise<LinkReport> {
  if (asked.fact !== SUBJECT && isPlaceholder(asked.value))
    throw new HindsightError('not_found', `"${asked.value}" stands for a missing value, and links no cases.`);
  const { tenantId } = scope;
  const settings = runtime.category(scope.category);
  const { links = [] } = settings;
  const fact = links.find((link) => factKey(link) === factKey(asked.fact)) ?? asked.fact;
  const isSubject = fact === SUBJECT;
  // A fact's name tells redaction what kind of number it holds.
  const redacted = (): string => Object.values(runtime.redactor(tenantId)({ [fact]: asked.value })).join();
  const value = isSubject ? asked.value : await runtime.keys.whenReady('read', redacted);
  const start = asMember({ fact, value: isSubject ? ownersOf({ tenantId, subjectId: value }).join() : value });
  // A run's record can name a link that these settings lack.
  const category = isSubject || links.includes(fact) ? settings : { ...settings, links: [...links, fact] };

  const search = new RingSearch(runtime, scope, category);
  const found = await search.around([start]);
  const rows = await search.rowsOf(start);
  const own = search.cases(rows);
  const clock = { now: search.now };
  const history = own.map(({ row }) => earlierCase(category, row, clock)).reverse();
  const figures = summarise(history, clock, category.amountFact);
  const isCut = rows.length > RING_LIMITS.rows;
  const { total, known, adverse } = isCut
    ? await countOutcomes(runtime.store, category, search.filterFor(start), search.now)
    : figures;

  const ring = found.members[0]?.stop === 'busy' ? undefined : found;
  const cases = ring?.cases ?? own.slice(0, RING_LIMITS.rows);
  const records = (await runtime.store.get(cases.map(({ row }) => row.key))).filter(isLive);
  const memories = new Map(records.map((record) => [record.key, memoryOf(record)]));
  const ids = [...memories.values()].flatMap(({ subjectId }) => subjectId ?? []);
  const subjects = new Map(ids.map((subjectId) => [ownersOf({ tenantId, subjectId }).join(), subjectId]));
  return { fact, value, total, known, adverse, usualAmount: figures.usualAmount, ring, cases, memories, subjects };
}
