import type { Trust } from '../core/ports/keys.js';
import type { Store } from '../core/ports/store.js';
import { type ErasureMark, type Quote, type StoredRecord, UNKNOWN_OWNER } from '../core/records/record.js';
import { adoptionTag, erasureEntryKey } from './entries.js';
import { isMalformed, type Problem, type Problems } from './problems.js';
import { contentDigest, hashOf, keyIdOf, ownerProof, quoteDigest, sealId } from './seal.js';

/** Checks records one by one, each against its own seal. */
export class RecordCheck {
  /** The keys of the records that have no signature to check, and passed because the keyring lists them. */
  readonly vouched = new Set<string>();
  private readonly secrets: Map<string, string>;

  constructor(
    private readonly store: Pick<Store, 'get' | 'list'>,
    private readonly trail: string,
    private readonly trust: Trust,
    private readonly allowUnsigned: boolean | undefined,
    private readonly problems: Problems,
    private readonly now: () => number,
  ) {
    this.secrets = new Map(trust.secrets.map((secret) => [keyIdOf(secret), secret]));
  }

  /** Returns those that pass. */
  async records(records: readonly StoredRecord[]): Promise<StoredRecord[]> {
    const faults = await this.faultsOf(records);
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

  /** A case's erasure changes a record's owners or content. An entry in the trail must vouch for exactly that change. */
  private async faultsOf(records: readonly StoredRecord[]): Promise<(Problem['code'] | undefined)[]> {
    const faults = records.map((record) => this.faultOf(record));
    return Promise.all(
      records.map(async (record, i) => {
        if (!faults[i] || this.faultOf(record, true)) return faults[i];
        const change = record.body === null ? String(record.erasedBy?.owner) : contentDigest(record);
        const tag = adoptionTag(record.key, change);
        const [entry] = await this.store.list({ tag, limit: 1, order: 'oldest' });
        return entry?.type === 'adoption' && entry.tags.includes(tag) && !this.faultOf(entry) ? undefined : faults[i];
      }),
    );
  }

  private faultOf(record: StoredRecord, isAdopted = false): Problem['code'] | undefined {
    try {
      return this.againstSeal(record, isAdopted);
    } catch (error) {
      if (!isMalformed(error)) throw error;
      return 'edited';
    }
  }

  private againstSeal(record: StoredRecord, isAdopted: boolean): Problem['code'] | undefined {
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
      (seal.keepUntil === undefined || seal.keepUntil <= this.now());
    if (record.body === null) {
      const owners = isAdopted ? [ownerProof(key, String(record.erasedBy?.owner))] : seal.owners;
      if (!mayErase(record.erasedBy, owners)) return 'blanked';
      return record.quotes === undefined ? undefined : 'edited';
    }
    if (contentDigest(record) !== seal.content && !isAdopted) return 'edited';
    const quoteFault = (quote: Quote): Problem['code'] | undefined => {
      if (!quote.seal) return undefined;
      if (quote.text === null) return mayErase(quote.erasedBy, quote.seal.owners) ? undefined : 'blanked';
      return quoteDigest(quote) === quote.seal.digest ? undefined : 'edited';
    };
    return record.quotes?.map(quoteFault).find(Boolean);
  }
}
