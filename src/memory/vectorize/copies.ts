import { group } from 'd3-array';
import { hasCode } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import type { Store, Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import { pagesOf, strictReader } from '../../core/records/pages.js';
import { bodyOf, isLive, type LiveRecord, newRecord, type StoredRecord } from '../../core/records/record.js';
import { memoryOf } from '../records.js';
import { checkAddress, type ServerConnection, serverError, wrongAddress } from './connection.js';
import { documentOf } from './documents.js';
import type { Pointer, Queue } from './queue.js';

/** The server may have a language model read each memory before it answers. */
export const SEND_MS = 120_000;
const PAGE = 20;

/** The server refuses a blank text, as that of a memory with facts alone. */
function hasText(record: StoredRecord | undefined): record is LiveRecord {
  return isLive(record) && memoryOf(record).text.trim() !== '';
}

/** Syncs the server's copies with the store. It is idempotent. */
export class Copies {
  constructor(
    private readonly store: Store,
    private readonly queue: Queue,
    private readonly connection: ServerConnection,
    private readonly emit: Emit,
    /** Awaited before each call that changes the server. */
    private readonly keepTurn: () => Promise<void>,
  ) {}

  async update(pointers: readonly Pointer[]): Promise<void> {
    // The server accepts a document only once in a batch.
    const unique = [...new Map(pointers.map((pointer) => [pointer.key, pointer])).values()];
    if (unique.length === 0) return;
    const records = await strictReader(this.store).get(unique.map(({ key }) => key));
    for (const pointer of unique.filter((_, i) => !hasText(records[i]))) await this.remove(pointer);
    const live = records.filter(hasText);
    for (const [partition, own] of group(live, ({ partition = '' }) => partition)) await this.send(partition, own);
  }

  /** A tombstone no longer says whose it was, so a person's copies are found by their receipts. */
  async updateAllOf(owner: string): Promise<void> {
    for await (const page of pagesOf(strictReader(this.store), {
      tag: this.receiptKey(owner),
      limit: PAGE,
      order: 'oldest',
    })) {
      const pointers = page.filter(isLive).map((receipt) => bodyOf<Pointer>(receipt));
      const records = await strictReader(this.store).get(pointers.map(({ key }) => key));
      for (const pointer of pointers.filter((_, i) => !isLive(records[i]))) await this.remove(pointer);
    }
  }

  private async send(partition: string, records: readonly LiveRecord[]): Promise<void> {
    await this.keepTurn();
    // The receipts come first, since a call that fails may still have left a copy.
    await this.store.apply(
      records.flatMap(({ key, owners, at }): Write[] => {
        const head = { key: this.receiptKey(key), at, tags: owners.map((owner) => this.receiptKey(owner)) };
        const receipt = newRecord({ ...head, type: 'server_copy' }, { key, partition });
        return [{ op: 'put', record: receipt }, this.queue.marking({ key, partition }, false)];
      }),
    );
    try {
      await this.connection.call(SEND_MS, async (client, signal) => {
        const bank = this.connection.bankOf(partition);
        if (!(await client.retainBatch(bank, records.map(documentOf), { signal })).success) throw wrongAddress();
      });
    } catch (error) {
      if (!hasCode(error, 'record_refused')) throw error;
      for (const record of records) {
        if (records.length > 1) await this.send(partition, [record]);
        else await this.setAside({ key: record.key, partition }, error.message);
      }
    }
  }

  /** A memory that the server always rejects must not block the rest, nor leave an older text there. */
  private async setAside(pointer: Pointer, reason: string): Promise<void> {
    await this.remove(pointer);
    await this.store.apply([this.queue.marking(pointer, true)]);
    this.emit({ type: 'set_aside', key: pointer.key, reason });
  }

  private async remove(pointer: Pointer): Promise<void> {
    const { key, partition } = pointer;
    await this.keepTurn();
    await this.connection.call(SEND_MS, async (client, signal) => {
      const bank = this.connection.bankOf(partition);
      // The client's error for a deletion has no status, so a look-up tells "gone" from "failed".
      const [deletion] = await Promise.allSettled([client.deleteDocument(bank, key, { signal })]);
      if (await client.getDocument(bank, key, { signal }))
        throw deletion.status === 'rejected'
          ? serverError('store_unavailable', 'did not delete a copy. Its log has the cause.')
          : wrongAddress();
      await checkAddress(client, signal);
    });
    await this.store.apply([{ op: 'drop', key: this.receiptKey(key) }, this.queue.marking(pointer, false)]);
  }

  private receiptKey(name: string): string {
    return digest('server copy', this.connection.bankOf(name));
  }
}
