import { HindsightError, hasCode, messageOf } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import type { Store, Write } from '../../core/ports/store.js';
import type { StoredRecord } from '../../core/records/record.js';
import { within } from '../../core/time.js';
import type { ServerConnection } from './connection.js';
import { Copies, SEND_MS } from './copies.js';
import type { Queue } from './queue.js';

const TURN_MS = SEND_MS + 30_000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 30_000;

/** Works through the outbox in the background, oldest first, and tries again until it is empty. */
export class Sender {
  private readonly copies: Copies;
  private sending?: Promise<void>;
  /** Something was queued since the outbox was last read. */
  private woken = false;
  private retry?: NodeJS.Timeout;
  private retryMs = FIRST_RETRY_MS;
  private told?: string;
  private closed = false;

  constructor(
    private readonly store: Store,
    private readonly queue: Queue,
    private readonly connection: ServerConnection,
    private readonly emit: Emit,
    /** If true, only `flush` sends: a frozen sender would keep its lease, and so block every erasure. */
    private readonly shortLived: boolean,
  ) {
    this.copies = new Copies(store, queue, connection, emit, () => this.keepTurn());
  }

  /** Starts sending, unless a retry is already planned. */
  wake(): void {
    if (!this.retry && !this.shortLived) void this.send();
  }

  /** Sends now, and settles when the outbox is empty or sending has failed. */
  async flush(): Promise<void> {
    // What is under way may have begun before the server came back.
    await this.sending;
    await this.send();
  }

  async close(deadlineMs: number): Promise<void> {
    await within(deadlineMs, Promise.resolve(this.sending), () => undefined);
    this.closed = true;
    clearTimeout(this.retry);
    this.connection.close();
    await this.sending;
  }

  private send(): Promise<void> | undefined {
    if (this.closed) return undefined;
    clearTimeout(this.retry);
    this.retry = undefined;
    this.woken = true;
    this.sending ??= this.drain()
      .catch((error: unknown) => this.failed(error))
      .finally(() => {
        this.sending = undefined;
        if (this.woken) this.wake();
      });
    return this.sending;
  }

  private async drain(): Promise<void> {
    let hastened: StoredRecord | undefined;
    try {
      for (;;) {
        this.woken = false;
        const items = await this.queue.next();
        if (items.length === 0) break;
        await this.keepTurn();
        hastened = await this.hastenErasures(hastened);
        await this.copies.update(items.flatMap(({ memories }) => memories));
        for (const { owner } of items) if (owner) await this.copies.updateAllOf(owner);
        await this.store.apply(items.map(({ key }): Write => ({ op: 'drop', key })));
      }
      [this.retryMs, this.told] = [FIRST_RETRY_MS, undefined];
    } finally {
      // A call that closing cut short may still land, so its lease is left to expire.
      if (!this.closed) await this.queue.endTurn();
    }
  }

  /**
   * Sends erasures ahead of any backlog. Each also keeps its place in the outbox, since a replaced text of the person's
   * goes only when its successor is sent. Returns the last one that it has dealt with.
   */
  private async hastenErasures(after?: StoredRecord): Promise<StoredRecord | undefined> {
    const erasures = await this.queue.erasuresAfter(after);
    for (const { owner } of erasures) await this.copies.updateAllOf(owner);
    return erasures.length > 0 ? this.hastenErasures(erasures.at(-1)) : after;
  }

  private async keepTurn(): Promise<void> {
    if (!this.closed && (await this.queue.takeTurn(TURN_MS))) return;
    throw new HindsightError('conflict', 'Another process is sending the outbox. Try again later.');
  }

  private failed(error: unknown): void {
    if (this.closed) return;
    const reason = `${messageOf(error)} Copies and erasures wait in the outbox.`;
    if (!hasCode(error, 'conflict') && reason !== this.told) {
      this.told = reason;
      this.emit({ type: 'degraded', part: 'server', reason });
    }
    if (this.shortLived) return;
    this.retry = setTimeout(() => this.send(), this.retryMs).unref();
    this.retryMs = Math.min(this.retryMs * 2, LAST_RETRY_MS);
  }
}
