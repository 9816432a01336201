// Erasure finds records by their owners, and a case is not an owner. So before a case is erased, its records and their
// quotations get an owner that represents it. An entry in the trail authorises each such change to a sealed record.

import { randomUUID } from 'node:crypto';
import { memoryKey, ownersOf } from '../core/domain/scope.js';
import type { Write } from '../core/ports/store.js';
import { type Adoption, withAdoption } from '../core/records/adoption.js';
import { inBatches } from '../core/records/batches.js';
import { bodyOf, type LiveRecord, type Quote, type StoredRecord } from '../core/records/record.js';
import type { AuditEntry, Runtime } from '../core/runtime.js';
import { adoptionTag, plainEntry, type StoredDecision } from './entries.js';
import { contentDigest, sealedQuote } from './seal.js';
import { TrailCheck } from './trail-check.js';

export interface Adopting {
  record: StoredRecord;
  adoption: Adoption;
}

/** Adds `owner` to a decision record's quotations of the records with these keys. Undefined where it has none. */
export function adoptQuotations(record: LiveRecord, keys: ReadonlySet<string>, owner: string): Adoption | undefined {
  const decision = bodyOf<StoredDecision>(record);
  const { tenantId, category, userId, recalled, previous } = decision;
  const { key, quotes = [] } = record;
  const [user = ''] = ownersOf({ tenantId, userId });
  const isTaken = (id: string | number | undefined, owners: string[] = []): boolean =>
    typeof id === 'string' &&
    keys.has(memoryKey({ tenantId, category, userId: owners.includes(user) ? userId : undefined }, id));
  const isNamed = ({ source, owners }: Quote): boolean => isTaken(source, owners);
  const wasRecalled = recalled.some(({ id }) => isTaken(id)) || quotes.some(isNamed);
  // A context that the caller arranged is one dated quotation with no source, and may hold any recalled memory.
  const isQuoted = (quote: Quote): boolean =>
    isNamed(quote) ||
    Boolean(quote.of?.some((each) => keys.has(each))) ||
    (wasRecalled && quote.source === undefined && quote.at !== undefined);
  const taken = [...quotes.entries()].filter(([, quote]) => quote.text !== null && isQuoted(quote));
  if (taken.length === 0) return undefined;
  if (taken.every(([, { owners }]) => owners.includes(owner))) return { key };

  // The id moves into its quotation, to be blanked with it.
  const hidden = (id: string | number): string | number => taken.find(([, { source }]) => source === id)?.[0] ?? id;
  const body = {
    ...decision,
    recalled: recalled.map((memory) => ({ ...memory, id: hidden(memory.id) })),
    previous: previous && hidden(previous),
  };
  const owned = taken.map(([i, quote]) => [i, sealedQuote(key, { ...quote, owners: [...quote.owners, owner] })]);
  // With the old salt, the old digest could be used to test a guess at the blanked words.
  const resealed = { from: record.salt, salt: randomUUID(), body: JSON.stringify(body) };
  return { key, resealed: { ...resealed, quotes: Object.fromEntries(owned) } };
}

/** Stores the adoptions. A record that fails its check already gets no entry, so that `verify` goes on reporting it. */
export async function adopt(
  runtime: Runtime,
  tenantId: string,
  owner: string,
  all: readonly Adopting[],
): Promise<void> {
  const check = new TrailCheck(runtime, tenantId, await runtime.keys.trust(), true);
  const entryFor = ({ record, adoption }: Adopting): AuditEntry => {
    const change = adoption.resealed ? contentDigest(withAdoption(record, adoption)) : owner;
    const tags = [adoptionTag(record.key, change)];
    return { ...plainEntry('adoption', runtime.now()), tags };
  };
  const due = all.filter(({ adoption }) => adoption.adopted ?? adoption.resealed);
  // The store rewrites each record whole, so a batch is sized by that.
  for (const batch of inBatches(due, ({ record }) => Array(3).fill({ op: 'put', record }))) {
    const sound = await check.records(batch.map(({ record }) => record).filter(({ seal }) => seal));
    const entries = batch.filter(({ record }) => sound.includes(record)).map(entryFor);
    const writes = batch.map(({ adoption }): Write => ({ op: 'adopt', ...adoption }));
    await runtime.trail.append(tenantId, entries, writes);
  }
}
