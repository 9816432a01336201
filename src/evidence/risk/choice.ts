import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises';
import { least } from 'd3-array';
import { hasFacts } from '../../core/domain/memory.js';
import { messageOf } from '../../core/errors.js';
import { pastCase } from '../../core/horizon.js';
import type { OutcomeCounts } from '../../core/ports/search.js';
import { writesAreOff } from '../../core/read-only.js';
import { caseKey } from '../../core/records/case-row.js';
import { within } from '../../core/time.js';
import { wasStoredThen } from '../../memory/own-case.js';
import type { Inquiry } from '../source.js';
import { type Fit, type Screened, settingsDigest, staleness, type TrainingScope } from './fit.js';
import { type CachedFits, type FitJob, type Fits, fitsOf } from './fits.js';
import { makeFit } from './fitting.js';
import { canLearnFrom, isEnough, LEAST, type OutcomeSummary, summariseOutcomes } from './outcome-summary.js';
import { blindPart } from './training-cases.js';
import { isDue, refit, unlessErased } from './upkeep.js';
import { type HeadState, readHead, readVersion } from './versions.js';

/** A run goes on at once with an older fit, while a new one is made, up to this `staleness`. */
const USABLE = 10;
/** A user's own outcomes get a fit of their own from this share of all that they can see. */
const OWN_SHARE = 0.1;
const MOST_UNSTORED = 3;
/** How often to ask whether another process has finished a scope's first fit. */
const ASK_MS = { first: 50, most: 2000 };

export const FIT_FAILED = 'There is no risk estimate.';

const NOTICES = {
  unfitted: 'No risk estimate has been fitted for these settings: maintain is overdue. Run it, and schedule it.',
  stale: 'The risk estimate lacks recent outcomes: maintain is overdue. Run it, and schedule it.',
  late: 'The risk estimate is still being fitted. Later runs will have it, unless the process ends first: then run maintain.',
  resettled:
    "The pinned risk estimate was fitted under other settings, and is still in use. Unpin it, pin a newer version, or restore the category's settings.",
};

interface ChosenFit {
  fit?: Fit;
  /** While a first fit is unfinished: the facts that it has screened out so far, to keep them out of the precedents. */
  screened?: Screened;
}

export function wantsEstimate({ query, category }: Inquiry): boolean {
  return Boolean(category.adverseOutcomes?.length) && category.risk !== false && hasFacts(query.facts);
}

/** The fit that serves an inquiry, if the scope has enough outcomes and, for a run, if it comes in time. */
export async function fitFor(inquiry: Inquiry, counting: Promise<OutcomeCounts[] | undefined>): Promise<ChosenFit> {
  const { runtime, query, category, report } = inquiry;
  const fits = fitsOf(runtime);
  // It may fail while the store is asked about the case.
  void Promise.allSettled([counting]);
  const hidden = query.blindTo === undefined ? pastCase()?.except : caseKey(query, query.blindTo);
  const isBlind = hidden !== undefined && (!pastCase() || (await wasStoredThen(runtime, query)));
  const blind = isBlind ? blindPart(hidden, query.blindTo !== undefined) : undefined;
  const shared = { tenantId: query.tenantId, category: query.category, until: query.until, blind };
  const early = fits.peek(shared) && readHead(runtime, shared);
  const [counts] = await Promise.all([counting, Promise.allSettled([early])]);
  const all = summariseOutcomes(category, counts ?? []);
  const common = summariseOutcomes(category, counts?.slice(-1) ?? []);
  if (all.cases === 0) return {};
  try {
    const state = await (early ?? readHead(runtime, shared));
    let choice = new FitChoice(inquiry, shared, common, state);
    const isLive = blind === undefined && query.until === undefined && !fits.patient;
    if (isLive && state.head.pinned) return await choice.pinned(state.head.pinned);

    const own = all.cases - common.cases;
    if (own > 0 && (own >= Math.max(LEAST.cases, OWN_SHARE * all.cases) || !isEnough(common))) {
      const source = { ...shared, userId: query.userId };
      choice = new FitChoice(inquiry, source, all, await readHead(runtime, source));
    }
    if (!canLearnFrom(choice.present)) return {};
    return await (isLive ? choice.champion() : choice.unstored());
  } catch (error) {
    report({ part: 'risk', reason: `${FIT_FAILED} ${messageOf(error)}` });
    return {};
  }
}

/** Finds or makes the fit for one scope's outcomes, from what the store and this process have. */
class FitChoice {
  private readonly fits: Fits;
  private readonly held: CachedFits;
  private readonly isAssessment: boolean;
  private readonly waits: boolean;

  constructor(
    private readonly inquiry: Inquiry,
    private readonly source: TrainingScope,
    readonly present: OutcomeSummary,
    private state: HeadState,
  ) {
    const { runtime, query } = inquiry;
    this.fits = fitsOf(runtime);
    this.held = this.fits.heldFor(source, state.epoch);
    this.isAssessment = !query.run && query.limit === 0;
    // A recall is as short of time as a run. On a host that freezes, what is not waited for never ends.
    this.waits = this.isAssessment || runtime.shortLived || this.fits.patient || pastCase() !== undefined;
  }

  async pinned(version: string): Promise<ChosenFit> {
    const fit = await this.stored(version);
    if (fit?.settings !== settingsDigest(this.inquiry.category)) this.tell('resettled');
    return { fit };
  }

  /** The champion version, refitted first or in the background if a fit is due. */
  async champion(): Promise<ChosenFit> {
    const { inquiry, source, present, state, held, fits } = this;
    const { runtime } = inquiry;
    const fit = await this.stored(state.champion?.version);
    if (!isDue(state, present)) return { fit };
    // `maintain` fits no user's own estimate, so a request does, to the end.
    if (runtime.shortLived && source.userId === undefined && (fit || !this.isAssessment)) {
      this.tell(fit ? 'stale' : 'unfitted');
      return { fit };
    }
    if (inquiry.readOnly || writesAreOff()) return fit ? { fit } : this.unstored();

    const earlier = held.jobs.stored;
    const job = fits.start(held, 'stored', async (): Promise<void> => {
      const onScreened = fit ? undefined : this.onScreened;
      for (let ms = ASK_MS.first; ; ms = Math.min(2 * ms, ASK_MS.most)) {
        const result = await unlessErased(runtime, source, () => refit(runtime, source, present, onScreened));
        if (result !== 'busy' || fit) return;
        await sleep(ms);
        fits.checkOpen();
      }
    });
    // Yields to the event loop, or runs with no I/O would starve the background fit.
    if (state.champion && !this.waits && staleness(state.champion, present) < USABLE) return turn({ fit });
    try {
      if (!(await this.endsInTime(job))) return this.late(fit);
    } catch (error) {
      // As with a store that this process may only read.
      if (fit || this.isAssessment) return fit ? { fit } : this.unstored();
      throw error;
    }
    this.state = await readHead(runtime, source);
    const { head, champion } = this.state;
    // A fit that was already under way may lack the latest outcomes.
    if (job === earlier && this.waits && !head.pinned) return this.champion();
    return { fit: await this.stored(head.pinned ?? champion?.version) };
  }

  /**
   * A fit that is kept only in memory: for a date, a blind case, a backtest, or a call that may not store a first
   * version.
   */
  async unstored(): Promise<ChosenFit> {
    const { inquiry, source, present, state, held } = this;
    const suits = (fit: Fit): boolean => fit.through <= (source.until ?? fit.through) && staleness(fit, present) < 1;
    const champion = source.blind === undefined ? await this.stored(state.champion?.version) : undefined;
    for (;;) {
      let fit = least([...held.unstored, champion ?? []].flat().filter(suits), (each) => staleness(each, present));
      if (fit) return { fit };
      const job = this.fits.start(held, 'unstored', async (): Promise<void> => {
        const onScreened = this.waits ? undefined : this.onScreened;
        fit = await makeFit(inquiry.runtime, source, { standing: present, epoch: state.epoch, onScreened });
        held.unstored = [fit, ...held.unstored].slice(0, MOST_UNSTORED);
      });
      if (!(await this.endsInTime(job))) return this.late(source.until === undefined ? held.unstored[0] : undefined);
      if (fit) return { fit };
    }
  }

  /** Read once, however many runs ask at a time. */
  private async stored(version?: string): Promise<Fit | undefined> {
    const { inquiry, source, held } = this;
    if (version === undefined) return undefined;
    if (held.active?.version !== version) held.active = { version, fit: readVersion(inquiry.runtime, source, version) };
    return held.active.fit.catch((error: unknown) => {
      held.active = undefined;
      throw error;
    });
  }

  private async endsInTime({ done, startedAt }: FitJob): Promise<boolean> {
    const ended = done.then(() => true);
    if (this.waits) return ended;
    const left = startedAt + this.inquiry.runtime.deadlineMs / 2 - performance.now();
    return left > 0 ? within(left, ended, () => false) : Promise.race([ended, turn(false)]);
  }

  private readonly onScreened = (found: Screened): void => {
    this.held.screened = found;
  };

  private late(older?: Fit): ChosenFit {
    if (older) return { fit: older };
    this.tell('late');
    return { screened: this.held.screened };
  }

  private tell(notice: keyof typeof NOTICES): void {
    if (wantsEstimate(this.inquiry)) this.inquiry.report({ part: 'risk', reason: NOTICES[notice] });
  }
}
