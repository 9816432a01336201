import * as v from 'valibot';
import { memoriesTag, TENANT } from '../core/domain/scope.js';
import { HindsightError } from '../core/errors.js';
import { ID, type Input, options, parseOptions } from '../core/input/schema.js';
import type { OnDegraded, Store, Write } from '../core/ports/store.js';
import { checkWritesAreOn } from '../core/read-only.js';
import { inBatches } from '../core/records/batches.js';
import { pagesOf } from '../core/records/pages.js';
import { isLive } from '../core/records/record.js';
import { justAfter } from '../core/records/revision.js';
import { tryApply } from '../core/records/try-apply.js';
import type { Runtime } from '../core/runtime.js';
import { embeddedText, memoryOf, withEmbedding } from './records.js';
import { searchEntry, spaceOf } from './search/index.js';

const PAGE = 200;

const OPTIONS = options({
  ...TENANT,
  /** Every category of the tenant when absent. */
  category: v.optional(ID),
});

export type ReembedQuery = Input<typeof OPTIONS>;

export interface Reembedded {
  embedded: number;
  /** Memories that the embedder failed on. A `degraded` event says why, and another call tries them again. */
  failed: number;
}

/** Gives a vector to each memory, private ones included, that has none from the current embedder. */
export async function reembed(runtime: Runtime, query: ReembedQuery, report: OnDegraded): Promise<Reembedded> {
  const { tenantId, category } = parseOptions('reembed', OPTIONS, query);
  checkWritesAreOn('reembed');
  const { store, embeddings } = runtime;
  if (!embeddings) {
    throw new HindsightError('invalid_argument', 'reembed needs an embedder. Pass one to createHindsight.');
  }
  const { embedderId, vector } = await embeddings.sample();
  const space = spaceOf(embedderId, vector.length);
  const totals = { embedded: 0, failed: 0 };
  const tag = memoriesTag(tenantId, category);
  const stop: OnDegraded = ({ part, reason }) => {
    if (part === 'store')
      throw new HindsightError('store_unavailable', `${reason} Call reembed again later; it resumes.`);
  };
  for await (const page of pagesOf(store, { tag, limit: PAGE, order: 'newest' }, stop)) {
    const lacking = page
      .filter(isLive)
      .filter(({ entry }) => entry?.vector?.space !== space)
      .map((record) => ({ record, memory: memoryOf(record) }))
      .filter(({ memory }) => embeddedText(memory).trim() !== '');
    const texts = lacking.map(({ memory }) => ({ tenantId: memory.tenantId, text: embeddedText(memory) }));
    const found = await embeddings.ofTexts(texts, report);
    const writes = lacking.flatMap(({ record, memory }, i): Write[] => {
      if (!found[i]) return [];
      // The smallest increment, so that a write or an erasure that still waits in some outbox stays the newer.
      const next = { ...record, revision: justAfter(record.revision), entry: searchEntry(memory) };
      return [{ op: 'put', record: withEmbedding(next, found[i]), ifRevision: record.revision }];
    });
    totals.failed += lacking.length - writes.length;
    for (const batch of inBatches(writes, (write) => [write])) totals.embedded += await applyUnchanged(store, batch);
  }
  return totals;
}

/** Leaves out the records that have changed since they were read, and counts the rest. */
async function applyUnchanged(store: Store, writes: Write[]): Promise<number> {
  if (await tryApply(store, writes)) return writes.length;
  if (writes.length === 1) return 0;
  const half = Math.ceil(writes.length / 2);
  return (await applyUnchanged(store, writes.slice(0, half))) + (await applyUnchanged(store, writes.slice(half)));
}
