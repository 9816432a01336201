import { setImmediate as turn } from 'node:timers/promises';
import type { Risk } from '../../core/domain/assessment.js';
import { hasFacts } from '../../core/domain/memory.js';
import { messageOf } from '../../core/errors.js';
import type { Reading } from '../../core/ports/search.js';
import { writesAreOff } from '../../core/read-only.js';
import { waitAtMost } from '../../core/time.js';
import type { Ranking, Reader } from '../../memory/search/rank.js';
import { featureOf } from '../../memory/search/text/features.js';
import { isOneSided } from '../base-rate/line.js';
import { firstThatFits, type Segment } from '../briefing.js';
import type { LinksRead } from '../links/links.js';
import type { Evidence, Inquiry, Retrieval, Source } from '../source.js';
import { estimate } from './estimate.js';
import { BLIND_PARTS, type Source as Cases } from './examples.js';
import type { Fit, Screened } from './fit.js';
import { fitsOf, type Present, staleness } from './fits.js';
import { inputsOf } from './inputs.js';
import { leftOutOf, without } from './left-out.js';
import { riskLines } from './lines.js';
import { mismatchIn } from './mismatch.js';
import { isEnough, LEAST, standingOf, timesOf } from './standing.js';

/** A run goes on with an older fit, while a new one is made, up to this `staleness`. */
const USABLE = 10;
/** A user's own outcomes get a fit of their own from this share of all that they can see. */
const OWN_SHARE = 0.1;
/** A store's sample with so many outcomes may not have them all. */
const FULL_SAMPLE = 2000;

export interface GivenRisk {
  /** Absent while there is too little to learn from. */
  risk?: Risk;
}

export interface Outlook extends Reading {
  present: Present;
  isPrivate: boolean;
}

function isWanted({ query, category }: Inquiry): boolean {
  return Boolean(category.adverseOutcomes?.length) && category.risk !== false && hasFacts(query.facts);
}

export const outlookReader: Reader<Outlook> = { read, ended: true };

/** The chance that a case ends badly, by a model that is fitted to the scope's outcomes. */
export const risks: Source<GivenRisk, Outlook> = {
  name: 'risk',

  reader: (inquiry: Inquiry): Reader<Outlook> | undefined => (isWanted(inquiry) ? outlookReader : undefined),

  async gather(inquiry: Inquiry, retrieval: Retrieval<Outlook>): Promise<Evidence<GivenRisk>> {
    if (!isWanted(inquiry)) return {};
    const { runtime, query, category, report } = inquiry;
    const { fit, readings } = await retrieval;
    const linked = readings.links as LinksRead | undefined;
    // Without its links, a case would be scored as if they were all new.
    if (!fit?.model || !query.facts || (category.links?.length && !linked)) return {};
    const now = linked?.now ?? query.at ?? query.until ?? runtime.now();
    const inputs = without(inputsOf(query.facts, category, linked?.linked, now), fit.leftOut);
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

function read({ census, outcomes: { bad }, query }: Ranking): Outlook {
  const shared = standingOf(census.slice(-1), bad);
  const all = census.length > 1 ? standingOf(census, bad) : shared;
  const own = all.cases - shared.cases;
  const isPrivate = own > 0 && (own >= Math.max(LEAST.cases, OWN_SHARE * all.cases) || !isEnough(shared));
  const present: Present = isPrivate ? all : shared;
  if (query.unseen?.length && present.cases >= FULL_SAMPLE) present.latest = timesOf(census);
  return { keys: [], overAll: true, present, isPrivate };
}

/** The fit that serves an inquiry, if the scope has enough outcomes and, for a run, if it comes in time. */
export async function fitFor(inquiry: Inquiry, retrieval: Retrieval<Outlook>): Promise<Fit | undefined> {
  const { runtime, query, report } = inquiry;
  const { tenantId, category, until, blindTo } = query;
  const fits = fitsOf(runtime);
  const blind = blindTo === undefined ? undefined : featureOf('case', blindTo) % BLIND_PARTS;
  const shared = { tenantId, category, until, blind };
  const early = fits.knows(shared) ? fits.epochOf(shared) : undefined;
  const [{ reading }] = await Promise.all([retrieval, Promise.allSettled([early])]);
  if (!reading || !isEnough(reading.present)) return undefined;
  if (isOneSided(reading.present.adverse, reading.present.cases, reading.present.open)) return undefined;
  const source = reading.isPrivate ? { ...shared, userId: query.userId } : shared;
  try {
    return await current(inquiry, source, reading.present, await (early ?? fits.epochOf(shared)));
  } catch (error) {
    report({ part: 'risk', reason: `There is no risk estimate. ${messageOf(error)}` });
    return undefined;
  }
}

async function current(inquiry: Inquiry, source: Cases, present: Present, epoch: string): Promise<Fit | undefined> {
  const { runtime, query, readOnly, report } = inquiry;
  const fits = fitsOf(runtime);
  // A recall is as short of time as a run.
  const waits = fits.patient || (!query.run && query.limit === 0);
  const saved = (fit: Fit): Promise<void> => (readOnly || writesAreOff() ? Promise.resolve() : fits.save(source, fit));
  for (;;) {
    const known = await fits.best(source, present, epoch);
    if (known && staleness(known, present) < 1) {
      void fits.behind(saved(known));
      return known;
    }
    const { done, startedAt, isOwn } = fits.start(source, epoch);
    const ended = isOwn ? fits.behind(done.then(saved)) : Promise.allSettled([done]);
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
    if (!known && isWanted(inquiry))
      report({ part: 'risk', reason: 'The risk estimate is still being fitted. Later runs will have it.' });
    const soFar = fits.screenedSoFar(source);
    return known ?? (soFar && unfinished(soFar, present, epoch));
  }
}

/** A fit with no model yet, which still keeps what it has found out of the precedents. */
function unfinished(screened: Screened, standing: Present, epoch: string): Fit {
  const overall = standing.adverse / standing.cases;
  return { ...screened, stale: [], version: '', overall, standing, through: 0, madeAt: Date.now(), epoch };
}
