import { LRUCache } from 'lru-cache';
import type { SealTrust } from '../core/ports/keys.js';
import type { Store } from '../core/ports/store.js';
import { strictReader } from '../core/records/pages.js';
import { type ErasureMark, type Quote, type StoredRecord, UNKNOWN_OWNER } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { adoptionTag, erasureEntryKey } from './entries.js';
import { trailTag } from './loose-ends.js';
import { checkOverridden } from './memory-check.js';
import { isHidden, isMalformed, type Problem, Problems } from './problems.js';
import { contentDigest, hashOf, keyIdOf, ownerProof, quoteDigest, sealId } from './seal.js';

/** How many hashes are cached. Records link to recent ones, so nearly every link is checked without a read. */
const REMEMBERED = 5000;

type Fault = Problem['code'] | undefined;

/** Checks a tenant's records against their seals and against each other, and collects the problems. */
export class TrailCheck {
  readonly problems = new Problems();
  /** The keys of the records that have no signature to check, and passed because the keyring lists them. */
  readonly vouched = new Set<string>();
  /** Of the records in the latest pages, by key. */
  readonly hashes = new LRUCache<string, string>({ max: REMEMBERED });
  readonly store: Pick<Store, 'get' | 'list'>;
  readonly trail: string;
  private readonly secrets: Map<string, string>;

  constructor(
    private readonly runtime: Runtime,
    tenantId: string,
    readonly trust: SealTrust,
    private readonly allowUnsigned = false,
  ) {
    this.store = strictReader(runtime.store);
    this.trail = trailTag(tenantId);
    this.secrets = new Map(trust.secrets.map((secret) => [keyIdOf(secret), secret]));
  }

  /** Checks each against its own seal, and returns those that pass. */
  async records(records: readonly StoredRecord[]): Promise<StoredRecord[]> {
    const faults = await Promise.all(records.map((record) => this.unvouchedFault(record)));
    const marksOf = ({ erasedBy, quotes = [] }: StoredRecord): string[] =>
      [erasedBy, ...quotes.map((quote) => quote.erasedBy)].flatMap((mark) =>
        mark && mark.owner !== UNKNOWN_OWNER ? erasureEntryKey(mark) : [],
      );
    const wanted = [...new Set(records.filter((_, i) => !faults[i]).flatMap(marksOf))];
    const entries = await this.store.get(wanted);
    const genuine = new Set(
      entries.flatMap((entry) => (entry?.type === 'forgetting' && !this.faultOf(entry) ? entry.key : [])),
    );
    return records.filter((record, i) => {
      const fault = faults[i] ?? (marksOf(record).every((key) => genuine.has(key)) ? undefined : 'blanked');
      if (fault) this.problems.add(fault, record);
      return !fault;
    });
  }

  /** Checks a page of the trail, and that what its records name is there. Returns those that pass. */
  async page(records: readonly StoredRecord[]): Promise<StoredRecord[]> {
    const sound = await this.records(records);
    await checkOverridden(this.store, sound, this.problems);
    for (const { key, seal } of records) if (seal) this.hashes.set(key, seal.hash);
    // The links of a record that fails its own check would only point at innocent ones.
    await this.links(sound.flatMap((from) => from.seal?.after.map(([key, hash]) => ({ key, hash, from })) ?? []));
    return sound;
  }

  /** A link with no `from` is a checkpoint's. */
  async links(links: readonly { key: string; hash: string; from?: StoredRecord }[]): Promise<void> {
    const { store, hashes, problems } = this;
    const unknown = [...new Set(links.map(({ key }) => key).filter((key) => !hashes.has(key)))];
    const found = new Map((await store.get(unknown)).map((record, i) => [unknown[i], record]));
    for (const { key, hash, from } of links) {
      const record = found.get(key);
      const actual = hashes.get(key) ?? record?.seal?.hash;
      if (actual === undefined) problems.missing(key, from);
      else if (actual !== hash) problems.add('rewritten', record ?? (await store.get([key]))[0] ?? key);
      else if (record && (await isHidden(store, this.trail, record))) problems.add('hidden', record);
    }
  }

  /** A case's erasure changes a record's owners or content. An entry in the trail must vouch for exactly that change. */
  private async unvouchedFault(record: StoredRecord): Promise<Fault> {
    const fault = this.faultOf(record);
    if (!fault || this.faultOf(record, true)) return fault;
    const change = record.body === null ? String(record.erasedBy?.owner) : contentDigest(record);
    const tag = adoptionTag(record.key, change);
    const [entry] = await this.store.list({ tag, limit: 1, order: 'oldest' });
    return entry?.type === 'adoption' && entry.tags.includes(tag) && !this.faultOf(entry) ? undefined : fault;
  }

  private faultOf(record: StoredRecord, isAdopted = false): Fault {
    try {
      return this.againstSeal(record, isAdopted);
    } catch (error) {
      if (!isMalformed(error)) throw error;
      return 'edited';
    }
  }

  private againstSeal(record: StoredRecord, isAdopted: boolean): Fault {
    const { seal, key } = record;
    if (seal?.trail !== this.trail) return 'edited';
    const secret = seal.keyId === undefined ? undefined : this.secrets.get(seal.keyId);
    if (secret !== undefined || !this.trust.vouchesFor(sealId(record, seal))) {
      if (secret === undefined && (seal.keyId !== undefined || (this.secrets.size > 0 && !this.allowUnsigned)))
        return 'unsigned';
      if (hashOf(record, seal, secret) !== seal.hash) return 'edited';
    } else this.vouched.add(key);
    const mayErase = (mark: ErasureMark | undefined, proofs: readonly string[]): boolean =>
      mark !== undefined &&
      [mark.owner, UNKNOWN_OWNER].some((owner) => proofs.includes(ownerProof(key, owner))) &&
      (seal.keepUntil === undefined || seal.keepUntil <= this.runtime.now());
    if (record.body === null) {
      const owners = isAdopted ? [ownerProof(key, String(record.erasedBy?.owner))] : seal.owners;
      if (!mayErase(record.erasedBy, owners)) return 'blanked';
      return record.quotes === undefined ? undefined : 'edited';
    }
    if (contentDigest(record) !== seal.content && !isAdopted) return 'edited';
    const quoteFault = (quote: Quote): Fault => {
      if (!quote.seal) return undefined;
      if (quote.text === null) return mayErase(quote.erasedBy, quote.seal.owners) ? undefined : 'blanked';
      return quoteDigest(quote) === quote.seal.digest ? undefined : 'edited';
    };
    return record.quotes?.map(quoteFault).find(Boolean);
  }
}
