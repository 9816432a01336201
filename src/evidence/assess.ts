import * as v from 'valibot';
import { checkBlind, parseCall } from '../core/domain/call-options.js';
import type { NestedFacts } from '../core/domain/memory.js';
import { checkNearMiss, SCOPE } from '../core/domain/scope.js';
import type { Degradation } from '../core/events.js';
import { ID, type Input, OBJECT, options, type Schema, SUBJECTS, TEXT, TIME } from '../core/input/schema.js';
import type { Runtime } from '../core/runtime.js';
import { checkQuery } from '../memory/recall-query.js';
import { baseRates } from './base-rate.js';
import { links } from './links/links.js';
import { risks } from './risk/risk.js';
import type { GivenEvidence } from './source.js';
import { consult } from './sources.js';

const QUERY = options({
  ...SCOPE,
  facts: OBJECT as Schema<NestedFacts>,
  request: v.optional(TEXT, ''),
  subjectId: v.optional(SUBJECTS),
  /** For a case that is stored: it is then none of its own links' earlier cases. */
  caseId: v.optional(ID),
  /** Hides the outcomes of this `caseId`. */
  blind: v.optional(v.boolean()),
  /** The time of the case, where that is not now. */
  at: v.optional(TIME),
  /** Use only what was known by then. */
  asOf: v.optional(TIME),
});

export type AssessQuery = Input<typeof QUERY>;

export interface Assessment extends Pick<GivenEvidence, 'risk' | 'links' | 'baseRate'> {
  /** Empty when all went well. */
  degraded: Degradation[];
}

/** The figures that a run would be given, with no model call and no memory written. */
export async function assess(runtime: Runtime, given: AssessQuery): Promise<Assessment> {
  const { request, subjectId, caseId, blind, at } = parseCall('assess', QUERY, given);
  checkNearMiss(given.category, runtime.categories.keys());
  const horizon = { blindTo: checkBlind(blind, caseId), at };
  const query = { ...checkQuery(runtime, { ...given, request, limit: 0 }, horizon), subjectId, caseId };
  const degraded: Degradation[] = [];
  const report = (degradation: Degradation): void => {
    if (degraded.some(({ part }) => part === degradation.part)) return;
    degraded.push(degradation);
    runtime.emit({ type: 'degraded', ...degradation });
  };
  const inquiry = { runtime, query, category: runtime.category(query.category), report };
  const evidence = await Promise.all(consult([links, risks, baseRates], inquiry, Promise.resolve(undefined)));
  return Object.assign({ degraded }, ...evidence.map(({ given }) => given));
}
