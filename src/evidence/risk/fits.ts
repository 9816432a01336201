import { setImmediate as turn } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { riskOptionsOf } from '../../core/domain/category.js';
import { ownersOf } from '../../core/domain/scope.js';
import { vocabulary } from '../../core/domain/vocabulary.js';
import { HindsightError, hasCode, messageOf } from '../../core/errors.js';
import { reporter } from '../../core/events.js';
import { derivedTag, FIT } from '../../core/records/derived.js';
import { digest } from '../../core/records/digest.js';
import { bodyOf, isLive, newRecord } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { DAY_MS } from '../../core/time.js';
import { withoutStaleAges } from './ages.js';
import { readExamples, type TrainingScope } from './examples.js';
import type { Fit, Screened } from './fit.js';
import { codesOf, directionsOf } from './inputs.js';
import { clashing, screened, withoutInAll } from './left-out.js';
import { fitModel } from './model/fit.js';
import type { Work } from './model/model.js';
import type { EndedCase } from './model/screening.js';
import { changesBetween, isEnough, type OutcomeSummary } from './outcome-summary.js';

/** Fitting gives the event loop back after this long. */
const SLICE_MS = 4;
/** A fit is made again once the number of outcomes, or of adverse ones, has moved by this share. */
const DRIFT = 0.05;
/** Or once about this share of the cases differ, as after a bad import was put right. */
const CORRECTED = 0.3;
const FITS_PER_SCOPE = 3;
/** Changes with the method, so that a stored fit of another release is made again. */
const METHOD = 3;

interface Held {
  tenantId: string;
  /** Newest first. */
  fits: Fit[];
  job?: { done: Promise<Fit>; startedAt: number };
  /** What the fit that is being made has found so far. */
  screened?: Screened;
  /** The fit that the store is known to have, and the revision of its record. */
  stored?: Fit;
  revision?: string;
}

const instances = new WeakMap<Runtime, Fits>();

export function fitsOf(runtime: Runtime): Fits {
  if (!instances.has(runtime)) instances.set(runtime, new Fits(runtime));
  return instances.get(runtime) as Fits;
}

/** How far the outcomes have moved since a fit, where 1 is far enough for another. */
export function staleness({ standing, madeAt }: Fit, present: OutcomeSummary): number {
  const changes = changesBetween(present, standing);
  const corrected = (changes ?? 0) / Math.max(10, CORRECTED * standing.cases);
  const moved = (now: number, then: number): number => Math.abs(now - then) / Math.max(2, DRIFT * then);
  const drift = Math.max(moved(present.cases, standing.cases), moved(present.adverse, standing.adverse), corrected);
  if (changes === 0 && drift === 0) return 0;
  return Date.now() - madeAt > DAY_MS ? Math.max(1, drift) : drift;
}

/** An instance's risk models: made in slices, one at a time for a scope, and kept in the store for other processes. */
export class Fits {
  /** True where a run waits for a fit as `assess` does, so that a backtest can be repeated. */
  patient = false;
  private readonly held = new LRUCache<string, Held>({ max: 200 });
  private readonly working = new Set<Promise<unknown>>();
  private closed = false;
  private sliceEnds = 0;

  constructor(private readonly runtime: Runtime) {}

  /** Whether some fit of the scope is at hand, so that `epochOf` is worth reading beside the search. */
  knows(source: TrainingScope): boolean {
    return this.held.has(this.keyOf(source));
  }

  /** The fit of the scope's shared cases that was last made or read, up to date or not. */
  latest({ tenantId, category }: TrainingScope): Fit | undefined {
    const held = this.held.get(this.keyOf({ tenantId, category }));
    return held?.fits[0] ?? held?.stored;
  }

  /** What to leave out while the scope's first fit is still being made. */
  screenedSoFar(source: TrainingScope): Screened | undefined {
    return this.held.get(this.keyOf(source))?.screened;
  }

  async epochOf({ tenantId }: TrainingScope): Promise<string> {
    return (await this.runtime.store.get([derivedTag(tenantId)]))[0]?.revision ?? '';
  }

  /** The most up to date of the fits that have seen no erased person and no later outcome. */
  async best(source: TrainingScope, present: OutcomeSummary, epoch: string): Promise<Fit | undefined> {
    const held = this.heldFor(source);
    const pick = (): Fit | undefined =>
      [...held.fits, ...(held.stored ? [held.stored] : [])]
        .filter((each) => each.epoch === epoch && each.through <= (source.until ?? each.through))
        .sort((a, b) => staleness(a, present) - staleness(b, present))[0];
    const known = pick();
    if ((known && staleness(known, present) < 1) || held.job || source.blind !== undefined) return known;
    const [record] = await this.runtime.store.get([this.keyOf(source)]);
    if (!isLive(record) || record.revision === held.revision) return known;
    [held.revision, held.stored] = [record.revision, bodyOf<Fit>(record)];
    return pick();
  }

  /** The fit that is being made for the scope, or a new one. `isOwn` says which. */
  start(source: TrainingScope, present: OutcomeSummary, epoch: string): NonNullable<Held['job']> & { isOwn: boolean } {
    const held = this.heldFor(source);
    if (held.job) return { ...held.job, isOwn: false };
    const done = this.make(source, present, epoch)
      .then((made) => {
        held.fits = [made, ...held.fits.filter((each) => each.epoch === epoch)].slice(0, FITS_PER_SCOPE);
        return made;
      })
      .finally(() => {
        held.job = undefined;
        held.screened = undefined;
      });
    held.job = { done, startedAt: performance.now() };
    return { ...held.job, isOwn: true };
  }

  /** Keeps a fit of the present for other processes. */
  async save(source: TrainingScope, made: Fit): Promise<void> {
    const held = this.heldFor(source);
    if (held.stored === made || source.until !== undefined || source.blind !== undefined) return;
    held.stored = made;
    const { store } = this.runtime;
    const head = { key: this.keyOf(source), type: FIT, at: 0, tags: [derivedTag(source.tenantId)] };
    // On a condition, so that it never waits in an outbox, where no erasure would find it.
    const [before] = await store.get([head.key]);
    const record = newRecord({ ...head, owners: ownersOf(source) }, made, before?.revision);
    await store.apply([{ op: 'put', record, ifRevision: before?.revision ?? null }]);
    held.revision = record.revision;
    if ((await this.epochOf(source)) !== made.epoch) await store.apply([{ op: 'drop', key: record.key }]);
  }

  /** A failure of the work is told as an event. */
  runInBackground(work: Promise<unknown>): Promise<void> {
    const settled = work.then(
      () => undefined,
      (error: unknown): void => {
        if (!this.closed && !hasCode(error, 'conflict'))
          reporter(this.runtime)({
            part: 'risk',
            reason: `A risk estimate was not fitted or stored. ${messageOf(error)}`,
          });
      },
    );
    this.working.add(settled);
    return settled.finally(() => this.working.delete(settled));
  }

  async idle(): Promise<void> {
    await Promise.all(this.working);
  }

  clear(tenantId: string): void {
    for (const [key, held] of [...this.held]) if (held.tenantId === tenantId) this.held.delete(key);
  }

  close(): void {
    this.closed = true;
  }

  private async make(source: TrainingScope, standing: OutcomeSummary, epoch: string): Promise<Fit> {
    const held = this.heldFor(source);
    const category = this.runtime.category(source.category);
    const preview = async (cases: EndedCase[]): Promise<void> => {
      held.screened = await this.pace(screened(cases, category));
    };
    const isFirst = !this.patient && !held.fits.some((each) => each.epoch === epoch) && held.stored?.epoch !== epoch;
    const { examples: all, through } = await readExamples(
      this.runtime,
      source,
      this.pace,
      isFirst ? preview : undefined,
    );
    // A backtest's runs take their facts from a file that was written afterwards.
    const cases = this.patient ? all.map((each) => ({ ...each, live: false })) : all;
    const { leftOut, ignored } = await this.pace(screened(cases, category));
    held.screened = { leftOut, ignored };
    const { examples, stale } = await this.pace(withoutStaleAges(await this.pace(withoutInAll(all, leftOut))));
    const adverse = examples.filter((each) => each.adverse);
    const weightOf = (some: typeof examples): number => some.reduce((sum, { weight }) => sum + weight, 0);
    const isWorthIt = category.risk !== false && isEnough({ cases: examples.length, adverse: adverse.length });
    const model = isWorthIt
      ? await this.pace(fitModel(examples, directionsOf(category), codesOf(category)))
      : undefined;
    for (const { fact, why } of (model?.clashes ?? []).map(clashing))
      reporter(this.runtime)({ part: 'risk', reason: `The fact "${fact}" ${why}.` });
    const version = digest(JSON.stringify(model)).slice(0, 12);
    return {
      model,
      leftOut,
      ignored,
      stale,
      version,
      overall: weightOf(adverse) / weightOf(examples),
      standing,
      through,
      madeAt: Date.now(),
      epoch,
    };
  }

  private readonly pace = async <T>(work: Work<T>): Promise<T> => {
    for (;;) {
      if (performance.now() > this.sliceEnds) {
        await turn();
        if (this.closed) throw new HindsightError('store_closed', 'The instance was closed. Make a new one.');
        this.sliceEnds = performance.now() + SLICE_MS;
      }
      const step = work.next();
      if (step.done) return step.value;
    }
  };

  private heldFor(source: TrainingScope): Held {
    const key = this.keyOf(source);
    if (!this.held.has(key)) this.held.set(key, { tenantId: source.tenantId, fits: [] });
    return this.held.get(key) as Held;
  }

  /** Other settings make another model. */
  private keyOf({ tenantId, category, userId, blind }: TrainingScope): string {
    const { risk, includeFacts, excludeFacts, ...more } = this.runtime.category(category);
    const learning = [
      Object.keys(more.monitorFacts ?? {}),
      riskOptionsOf({ risk }).directions,
      riskOptionsOf({ risk }).special,
      risk === false,
      more.allowFacts,
      more.matures,
      more.links,
      more.amountFact,
      more.expireAfterDays,
    ];
    const settings = JSON.stringify([
      vocabulary(this.runtime.category(category)),
      includeFacts,
      excludeFacts,
      learning,
    ]);
    return digest(FIT, METHOD, tenantId, category, userId, blind, settings);
  }
}
