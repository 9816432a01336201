import { AsyncLocalStorage } from 'node:async_hooks';
import { type CheckedScope, checkScope, memoryKey } from './domain/scope.js';
import { HindsightError } from './errors.js';
import { type GivenTime, parse, TIME } from './input/schema.js';
import { withoutWrites } from './read-only.js';
import type { Runtime } from './runtime.js';

/** A past case that is being decided again. */
export interface PastCase {
  tenantId?: string;
  userId?: string;
  category?: string;
  /** In a backtest: the deciding arm's memory, which replaces any that the user's flow names. */
  arm?: { runtime: Runtime; scope: CheckedScope };
  caseId?: string;
  /** The id of the case's memory. */
  runId?: string;
  /** The last moment that may be known. */
  asOf: GivenTime | number;
}

/** Limits what a call may know. It applies to all that the call's executor reads, on any instance. */
export interface Horizon {
  /** The time of the case, where that is not now. */
  at?: number;
  until?: number;
  /** The `caseId` whose outcomes stay hidden. */
  blindTo?: string;
  /** The key of a memory that stays hidden. */
  except?: string;
}

interface PastCaseHorizon extends Horizon, Pick<PastCase, 'arm'> {
  until: number;
  /** The recorded run's id, by which a case with no other id was drawn for the holdout and for triage's sample. */
  runId?: string;
}

const horizons = new AsyncLocalStorage<Horizon & { again?: PastCaseHorizon }>();

/** Inside `work`, nothing writes, and no read on any instance sees the case or anything after it. */
export function decidingAgain<T>({ category, caseId, runId, asOf, arm, ...scope }: PastCase, work: () => T): T {
  const until = parse('asOf', TIME, typeof asOf === 'number' ? new Date(asOf) : asOf);
  const again: PastCaseHorizon = { runId, until, arm, blindTo: caseId };
  if (category !== undefined && runId !== undefined)
    again.except = memoryKey(checkScope({ ...scope, category }), runId);
  return horizons.run({ ...again, again }, () => withoutWrites(work));
}

/** Present inside `decidingAgain`. */
export function pastCase(): PastCaseHorizon | undefined {
  return horizons.getStore()?.again;
}

/** False for what was written after the past case. */
export function wasKnown({ at }: { at: number }): boolean {
  return at <= (pastCase()?.until ?? at);
}

/** Applies this horizon to every read inside `work`. */
export function withHorizon<T>(horizon: Horizon, work: () => T): T {
  return horizons.run({ ...narrowHorizon(horizon), again: pastCase() }, work);
}

/** Intersects a call's horizon with the enclosing one: it may know less, and never more. */
export function narrowHorizon(own: Horizon): Horizon {
  const { again, ...outer } = horizons.getStore() ?? {};
  const at = own.at ?? outer.at;
  return {
    // A flow that dates its case "now" means the moment of the case.
    at: again && at !== undefined ? Math.min(at, again.until + 1) : at,
    until: outer.until === undefined ? own.until : Math.min(outer.until, own.until ?? outer.until),
    blindTo: again?.blindTo ?? own.blindTo ?? outer.blindTo,
    except: again?.except,
  };
}

/** In a backtest, redirects a query to the arm's memory, which has no users and no policy versions. */
export function redirectToArm<Asked extends { runtime: Runtime; query: Omit<CheckedScope, 'userId'> }>(
  asked: Asked,
): Asked {
  const { runtime, scope } = pastCase()?.arm ?? {};
  if (!runtime || !scope) return asked;
  const query = { ...asked.query, ...scope, userId: undefined, policyVersion: undefined };
  if ('run' in query) query.run = {};
  return { ...asked, runtime, query, category: runtime.category(scope.category) };
}

export function unanswerable(call: string): HindsightError {
  return new HindsightError(
    'invalid_argument',
    `${call} cannot answer as things stood before a past case, and was called inside a comparison, a backtest, a replay or an evaluation. Call it outside the flow that decides.`,
  );
}

/** Throws while a past case is decided again, for calls that report today's state and could leak its outcome. */
export function checkIsPresent(call: string): void {
  if (pastCase()) throw unanswerable(call);
}
