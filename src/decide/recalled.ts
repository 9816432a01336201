import { isDeepStrictEqual } from 'node:util';
import { pastCase } from '../core/horizon.js';
import type { Attempt } from './attempt.js';
import { type Briefing, briefingOf } from './brief.js';
import { type Gathered, gather } from './gather.js';

/** A run's evidence, and what its executor gets of that. */
export interface Recalled extends Briefing {
  gathered: Gathered;
}

/** The case that some evidence is about. A record does not keep its run's `limit`. */
type Subject = Partial<Attempt['case']> & { limit?: number };

const OF_CASE = ['tenantId', 'category', 'userId', 'request', 'facts', 'subjectId', 'policyVersion'] as const;

const shared = new WeakMap<Attempt, { about: Subject; recalled: Recalled }>();

/** Offers a run's evidence to the runs that its executor makes, while a past case is being decided again. */
export function share(attempt: Attempt, about: Subject, recalled: Recalled): void {
  shared.set(attempt, { about, recalled });
}

/** A run that asks about another case, or for less, finds its own evidence behind the same horizon. */
function inherited({ outer, case: own, limit, until }: Attempt): Recalled | undefined {
  const [past, offer] = [pastCase(), outer && shared.get(outer)];
  if (!past || !offer) return undefined;
  const { about, recalled } = offer;
  const isSame =
    until === past.until &&
    limit === (about.limit ?? limit) &&
    own.userId === about.userId &&
    OF_CASE.every((name) => own[name] === undefined || isDeepStrictEqual(own[name], about[name]));
  return isSame || past.arm ? { ...recalled, shown: { ...recalled.shown } } : undefined;
}

export async function recallFor(attempt: Attempt): Promise<Recalled> {
  let recalled = inherited(attempt);
  if (!recalled) {
    const gathered = await gather(attempt);
    recalled = { gathered, ...briefingOf(attempt, gathered) };
  }
  share(attempt, { ...attempt.case, limit: attempt.limit }, recalled);
  return recalled;
}
