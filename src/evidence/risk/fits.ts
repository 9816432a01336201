import { setImmediate as turn } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { HindsightError, messageOf } from '../../core/errors.js';
import { reporter } from '../../core/events.js';
import { digest } from '../../core/records/digest.js';
import type { Runtime } from '../../core/runtime.js';
import type { Fit, Screened, TrainingScope } from './fit.js';
import type { Work } from './model/model.js';

/** Fitting yields to the event loop after this long. */
const SLICE_MS = 4;

export interface FitJob {
  done: Promise<unknown>;
  startedAt: number;
}

/** An instance's cache of one scope's fits. It lasts until the tenant's next erasure. */
export interface CachedFits {
  tenantId: string;
  epoch: string;
  /** The stored version that was last in use. */
  active?: { version: string; fit: Promise<Fit | undefined> };
  /** Those that were made for this process alone, newest first. */
  unstored: Fit[];
  jobs: { stored?: FitJob; unstored?: FitJob };
  /** What a first fit that is being made has found so far. */
  screened?: Screened;
  /** What the last search had to ignore. */
  ignored?: number[];
}

const instances = new WeakMap<Runtime, Fits>();

export function fitsOf(runtime: Runtime): Fits {
  if (!instances.has(runtime)) instances.set(runtime, new Fits(runtime));
  return instances.get(runtime) as Fits;
}

/** For a database that was wiped or restored: stops the fits under way, and starts afresh. */
export function dropFits(runtime: Runtime): void {
  void fitsOf(runtime).close();
  instances.delete(runtime);
}

/** An instance's cached risk models, and the fits in progress. */
export class Fits {
  /** True in a backtest, whose runs wait for their fits and store none, so that it can be repeated. */
  patient = false;
  private readonly held = new LRUCache<string, CachedFits>({ max: 200 });
  private readonly working = new Set<Promise<unknown>>();
  private closed = false;
  private sliceEnds = 0;

  constructor(private readonly runtime: Runtime) {}

  peek(source: TrainingScope): CachedFits | undefined {
    return this.held.get(keyOf(source));
  }

  heldFor(source: TrainingScope, epoch: string): CachedFits {
    if (this.peek(source)?.epoch !== epoch)
      this.held.set(keyOf(source), { tenantId: source.tenantId, epoch, unstored: [], jobs: {} });
    return this.peek(source) as CachedFits;
  }

  /**
   * Starts the work, unless a job of its kind is running. Its caller may not wait, so a failure is emitted as an event.
   */
  start({ jobs }: CachedFits, kind: keyof CachedFits['jobs'], work: () => Promise<unknown>): FitJob {
    if (jobs[kind]) return jobs[kind];
    const done = work().finally(() => delete jobs[kind]);
    const told = done.catch((error: unknown): void => {
      const reason = `A risk estimate was not fitted or stored. ${messageOf(error)}`;
      if (!this.closed) reporter(this.runtime)({ part: 'risk', reason });
    });
    this.working.add(told);
    void told.then(() => this.working.delete(told));
    jobs[kind] = { done, startedAt: performance.now() };
    return jobs[kind];
  }

  async idle(): Promise<void> {
    await Promise.all(this.working);
  }

  clear(tenantId: string): void {
    for (const [key, held] of [...this.held]) if (held.tenantId === tenantId) this.held.delete(key);
  }

  /** Stops the fits that are under way, and waits until they have given up their leases. */
  close(): Promise<void> {
    this.closed = true;
    return this.idle();
  }

  checkOpen(): void {
    if (this.closed) throw new HindsightError('store_closed', 'The instance was closed. Make a new one.');
  }

  /** Yields to the event loop, if fitting has used up its time slice. */
  async pause(): Promise<void> {
    if (performance.now() <= this.sliceEnds) return;
    await turn();
    this.checkOpen();
    this.sliceEnds = performance.now() + SLICE_MS;
  }

  /** Does the work in slices. */
  readonly pace = async <T>(work: Work<T>): Promise<T> => {
    for (;;) {
      if (performance.now() > this.sliceEnds) await this.pause();
      const step = work.next();
      if (step.done) return step.value;
    }
  };
}

/** Fits for a date are kept apart, so that they and live runs neither wait for nor use each other's. */
function keyOf({ tenantId, category, userId, blind, until }: TrainingScope): string {
  return digest(tenantId, category, userId, blind, until === undefined ? 'live' : 'dated');
}
