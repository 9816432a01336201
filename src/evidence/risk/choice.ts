import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises';
import { hasFacts } from '../../core/domain/memory.js';
import { messageOf } from '../../core/errors.js';
import { pastCase } from '../../core/horizon.js';
import type { OutcomeCounts } from '../../core/ports/search.js';
import { writesAreOff } from '../../core/read-only.js';
import { caseKey } from '../../core/records/case-row.js';
import { within } from '../../core/time.js';
import { wasStoredThen } from '../../memory/own-case.js';
import type { Inquiry } from '../source.js';
import type { TrainingScope } from './examples.js';
import { type Fit, type Screened, settingsOf, staleness } from './fit.js';
import { fitsOf, type Held, type Job } from './fits.js';
import { type FitOptions, makeFit } from './fitting.js';
import { isEnough, LEAST, type OutcomeSummary, summariseOutcomes } from './outcome-summary.js';
import { unlessErased } from './own-fit.js';
import { blindPart } from './training-cases.js';
import { canLearnFrom, isDue, refit } from './upkeep.js';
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
  late: 'The risk estimate is still being fitted. Later runs will have it.',
  resettled:
    "The pinned risk estimate was fitted under other settings, and is still in use. Unpin it, pin a newer version, or restore the category's settings.",
};

/** Whose outcomes to learn from, how they stand, and what the store and this process have of their fits. */
interface Choice {
  inquiry: Inquiry;
  source: TrainingScope;
  present: OutcomeSummary;
  state: HeadState;
  held: Held;
}

export function wantsEstimate({ query, category }: Inquiry): boolean {
  return Boolean(category.adverseOutcomes?.length) && category.risk !== false && hasFacts(query.facts);
}

/** The fit that serves an inquiry, if the scope has enough outcomes and, for a run, if it comes in time. */
export async function fitFor(
  inquiry: Inquiry,
  counting: Promise<OutcomeCounts[] | undefined>,
): Promise<Fit | undefined> {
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
  if (!counts) return undefined;
  const all = summariseOutcomes(category, counts);
  const common = summariseOutcomes(category, counts.slice(-1));
  if (all.cases === 0) return undefined;
  try {
    const state = await (early ?? readHead(runtime, shared));
    const choice = { inquiry, source: shared, present: common, state, held: fits.heldFor(shared, state.epoch) };
    const isLive = blind === undefined && query.until === undefined && !fits.patient;
    if (isLive && state.head.pinned) return await pinnedFit(choice, state.head.pinned);

    const own = all.cases - common.cases;
    if (own > 0 && (own >= Math.max(LEAST.cases, OWN_SHARE * all.cases) || !isEnough(common))) {
      const source = { ...shared, userId: query.userId };
      const theirs = await readHead(runtime, source);
      Object.assign(choice, { source, present: all, state: theirs, held: fits.heldFor(source, theirs.epoch) });
    }
    if (!canLearnFrom(choice.present)) return undefined;
    return await (isLive ? activeFit(choice) : unstoredFit(choice));
  } catch (error) {
    report({ part: 'risk', reason: `${FIT_FAILED} ${messageOf(error)}` });
    return undefined;
  }
}

async function pinnedFit(choice: Choice, version: string): Promise<Fit | undefined> {
  const fit = await stored(choice, version);
  if (fit?.settings !== settingsOf(choice.inquiry.category)) tell(choice, 'resettled');
  return fit;
}

/** The champion. Where a fit is due, this process sees to it if it can. */
async function activeFit(choice: Choice): Promise<Fit | undefined> {
  const { inquiry, source, present, state, held } = choice;
  const { runtime } = inquiry;
  const known = await stored(choice, state.champion?.version);
  if (!isDue(state, present)) return known;
  // `maintain` fits no user's own estimate, so a request does, to the end.
  if (runtime.shortLived && source.userId === undefined && (known || !isAssessment(inquiry))) {
    tell(choice, known ? 'stale' : 'unfitted');
    return known;
  }
  if (inquiry.readOnly || writesAreOff()) return known ?? unstoredFit(choice);

  const fits = fitsOf(runtime);
  const earlier = held.jobs.stored;
  const job = fits.start(held, 'stored', async (): Promise<void> => {
    for (let ms = ASK_MS.first; ; ms = Math.min(2 * ms, ASK_MS.most)) {
      const onScreened = known ? undefined : screeningInto(held);
      const result = await unlessErased(runtime, source, () => refit(runtime, source, present, onScreened));
      if (result !== 'busy' || known) return;
      await sleep(ms);
      fits.checkOpen();
    }
  });
  if (state.champion && !waits(inquiry) && staleness(state.champion, present) < USABLE) {
    // Runs that never wait on I/O would otherwise keep the fit from moving.
    await turn();
    return known;
  }
  try {
    if (!(await endsInTime(inquiry, job))) return known ?? unfinished(choice);
  } catch (error) {
    // As with a store that this process may only read.
    if (known || isAssessment(inquiry)) return known ?? unstoredFit(choice);
    throw error;
  }
  const after = await readHead(runtime, source);
  // A fit that was already under way may lack the latest outcomes.
  if (job === earlier && waits(inquiry) && !after.head.pinned) return activeFit({ ...choice, state: after });
  return stored(choice, after.head.pinned ?? after.champion?.version);
}

/** For a date, a blind case, a backtest, or a call that may not store a first version. */
async function unstoredFit(choice: Choice): Promise<Fit | undefined> {
  const { inquiry, source, present, state, held } = choice;
  const fits = fitsOf(inquiry.runtime);
  const suits = (fit: Fit): boolean => fit.through <= (source.until ?? fit.through) && staleness(fit, present) < 1;
  const champion = source.blind === undefined ? await stored(choice, state.champion?.version) : undefined;
  for (;;) {
    const candidates = [...held.unstored, ...(champion ? [champion] : [])].filter(suits);
    const [best] = candidates.sort((a, b) => staleness(a, present) - staleness(b, present));
    if (best) return best;
    let made: Fit | undefined;
    const job = fits.start(held, 'unstored', async (): Promise<void> => {
      const onScreened = waits(inquiry) ? undefined : screeningInto(held);
      made = await makeFit(inquiry.runtime, source, { standing: present, epoch: state.epoch, onScreened });
      held.unstored = [made, ...held.unstored].slice(0, MOST_UNSTORED);
    });
    if (!(await endsInTime(inquiry, job)))
      return (source.until === undefined && held.unstored[0]) || unfinished(choice);
    if (made) return made;
  }
}

/** Read once, however many runs ask at a time. */
async function stored({ inquiry, source, held }: Choice, version?: string): Promise<Fit | undefined> {
  if (version === undefined) return undefined;
  if (held.active?.version !== version) held.active = { version, fit: readVersion(inquiry.runtime, source, version) };
  try {
    return await held.active.fit;
  } catch (error) {
    held.active = undefined;
    throw error;
  }
}

function isAssessment({ query }: Inquiry): boolean {
  return !query.run && query.limit === 0;
}

/** A recall is as short of time as a run. On a host that freezes, what is not waited for never ends. */
function waits(inquiry: Inquiry): boolean {
  const { runtime } = inquiry;
  return isAssessment(inquiry) || runtime.shortLived || fitsOf(runtime).patient || pastCase() !== undefined;
}

async function endsInTime(inquiry: Inquiry, { done, startedAt }: Job): Promise<boolean> {
  const ended = done.then(() => true);
  if (waits(inquiry)) return ended;
  const left = startedAt + inquiry.runtime.deadlineMs / 2 - performance.now();
  return left > 0 ? within(left, ended, () => false) : Promise.race([ended, turn(false)]);
}

function screeningInto(held: Held): FitOptions['onScreened'] {
  return (found: Screened): void => {
    held.screened = found;
  };
}

/** A fit with no model yet, which still keeps what it has found out of the precedents. */
function unfinished(choice: Choice): Fit | undefined {
  const { present: standing, held } = choice;
  tell(choice, 'late');
  const blank = {
    stale: [],
    version: '',
    settings: '',
    directions: [],
    through: 0,
    revision: '',
    madeAt: Date.now(),
    epoch: held.epoch,
  };
  return held.screened && { ...held.screened, ...blank, overall: standing.adverse / standing.cases, standing };
}

function tell({ inquiry }: Choice, notice: keyof typeof NOTICES): void {
  if (wantsEstimate(inquiry)) inquiry.report({ part: 'risk', reason: NOTICES[notice] });
}
