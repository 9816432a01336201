import { setImmediate as turn } from 'node:timers/promises';
import type { Risk } from '../../core/domain/assessment.js';
import { hasFacts } from '../../core/domain/memory.js';
import { messageOf } from '../../core/errors.js';
import type { OutcomeCounts, Wanted } from '../../core/ports/search.js';
import { writesAreOff } from '../../core/read-only.js';
import { caseKey } from '../../core/records/case-row.js';
import { waitAtMost } from '../../core/time.js';
import { isOneSided } from '../base-rate/line.js';
import { firstThatFits, type Segment } from '../briefing.js';
import { readLinks } from '../links/links.js';
import type { Evidence, Inquiry, Retrieval, Source } from '../source.js';
import { estimate } from './estimate.js';
import type { TrainingScope } from './examples.js';
import type { Fit, Screened } from './fit.js';
import { fitsOf, staleness } from './fits.js';
import { inputsOf } from './inputs.js';
import { leftOutOf, without } from './left-out.js';
import { riskLines } from './lines.js';
import { mismatchIn } from './mismatch.js';
import { isEnough, LEAST, type OutcomeSummary, summariseOutcomes } from './outcome-summary.js';
import { blindPart } from './training-cases.js';

/** A run goes on with an older fit, while a new one is made, up to this `staleness`. */
const USABLE = 10;
/** A user's own outcomes get a fit of their own from this share of all that they can see. */
const OWN_SHARE = 0.1;

export interface GivenRisk {
  /** Absent while there is too little to learn from. */
  risk?: Risk;
}

function wantsEstimate({ query, category }: Inquiry): boolean {
  return Boolean(category.adverseOutcomes?.length) && category.risk !== false && hasFacts(query.facts);
}

/** The chance that a case ends badly, by a model that is fitted to the scope's outcomes. */
export const risks: Source<GivenRisk> = {
  name: 'risk',

  wants: (inquiry: Inquiry): Wanted | undefined => (wantsEstimate(inquiry) ? { counts: true } : undefined),

  async gather(inquiry: Inquiry, retrieval: Retrieval): Promise<Evidence<GivenRisk>> {
    if (!wantsEstimate(inquiry)) return {};
    const { query, category, report } = inquiry;
    // Without its links, a case would be scored as if they were all new. That source tells of the failure.
    const [{ fit }, history] = await Promise.all([retrieval, readLinks(inquiry).catch(() => undefined)]);
    if (!fit?.model || !query.facts || !history) return {};
    const inputs = without(inputsOf(query.facts, category, history.linked, history.now), fit.leftOut);
    const mismatch = mismatchIn(fit.model, inputs);
    if (mismatch) {
      report({ part: 'risk', reason: mismatch });
      return { issues: [{ code: 'evidence_missing', message: mismatch }] };
    }
    const { risk: scored, supported } = estimate(fit, fit.model, query.facts, inputs, category);
    const risk = { ...scored, leftOut: leftOutOf(fit, query.protectedFacts) };
    const wordings = riskLines({ risk, supported }, category);
    return {
      section: { share: 0.3, lines: (tokens: number): Segment[] => firstThatFits(tokens, ...wordings) },
      given: { risk },
      learned: { risk: structuredClone(risk) },
    };
  },

  restore: ({ risk }: GivenRisk): GivenRisk => (risk ? { risk: { ...risk, leftOut: risk.leftOut ?? [] } } : {}),
};

/** The fit that serves an inquiry, if the scope has enough outcomes and, for a run, if it comes in time. */
export async function fitFor(
  inquiry: Inquiry,
  counting: Promise<OutcomeCounts[] | undefined>,
): Promise<Fit | undefined> {
  const { runtime, query, report } = inquiry;
  const { tenantId, category, until, blindTo } = query;
  const fits = fitsOf(runtime);
  const blind = blindTo === undefined ? undefined : blindPart(caseKey(query, blindTo));
  const shared = { tenantId, category, until, blind };
  const early = fits.knows(shared) ? fits.epochOf(shared) : undefined;
  const [counts] = await Promise.all([counting, Promise.allSettled([early])]);
  if (!counts) return undefined;
  const all = summariseOutcomes(inquiry.category, counts);
  const common = summariseOutcomes(inquiry.category, counts.slice(-1));
  const own = all.cases - common.cases;
  const isPrivate = own > 0 && (own >= Math.max(LEAST.cases, OWN_SHARE * all.cases) || !isEnough(common));
  const present = isPrivate ? all : common;
  if (!isEnough(present) || isOneSided(present.adverse, present.cases, present.open)) return undefined;
  const source = isPrivate ? { ...shared, userId: query.userId } : shared;
  try {
    return await current(inquiry, source, present, await (early ?? fits.epochOf(shared)));
  } catch (error) {
    report({ part: 'risk', reason: `There is no risk estimate. ${messageOf(error)}` });
    return undefined;
  }
}

async function current(
  inquiry: Inquiry,
  source: TrainingScope,
  present: OutcomeSummary,
  epoch: string,
): Promise<Fit | undefined> {
  const { runtime, query, readOnly, report } = inquiry;
  const fits = fitsOf(runtime);
  // A recall is as short of time as a run.
  const waits = fits.patient || (!query.run && query.limit === 0);
  const saved = (fit: Fit): Promise<void> => (readOnly || writesAreOff() ? Promise.resolve() : fits.save(source, fit));
  for (;;) {
    const known = await fits.best(source, present, epoch);
    if (known && staleness(known, present) < 1) {
      void fits.runInBackground(saved(known));
      return known;
    }
    const { done, startedAt, isOwn } = fits.start(source, present, epoch);
    const ended = isOwn ? fits.runInBackground(done.then(saved)) : Promise.allSettled([done]);
    if (!waits && known && source.until === undefined && staleness(known, present) < USABLE) {
      // Runs that never wait on I/O would otherwise keep the fit from moving.
      await turn();
      return known;
    }
    const left = waits ? Number.POSITIVE_INFINITY : startedAt + runtime.deadlineMs / 2 - performance.now();
    let isDone = false;
    const waiting = ended.then(() => {
      isDone = true;
    });
    await (waits ? waiting : left > 0 ? waitAtMost(left, waiting) : turn());
    if (isDone && isOwn) return done;
    if (isDone) continue;
    if (!known && wantsEstimate(inquiry))
      report({ part: 'risk', reason: 'The risk estimate is still being fitted. Later runs will have it.' });
    const soFar = fits.screenedSoFar(source);
    return known ?? (soFar && unfinished(soFar, present, epoch));
  }
}

/** A fit with no model yet, which still keeps what it has found out of the precedents. */
function unfinished(screened: Screened, standing: OutcomeSummary, epoch: string): Fit {
  const overall = standing.adverse / standing.cases;
  return { ...screened, stale: [], version: '', overall, standing, through: 0, madeAt: Date.now(), epoch };
}
