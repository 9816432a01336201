import { checkBlind, checkOptions, SCOPE_OPTIONS } from '../core/domain/call-options.js';
import type { GivenTime, NestedFacts, Scope } from '../core/domain/memory.js';
import { checkNearMiss } from '../core/domain/scope.js';
import type { Degradation } from '../core/events.js';
import { checkId, checkObject, checkSubjects, checkTime, optional } from '../core/input/arguments.js';
import type { Runtime } from '../core/runtime.js';
import { checkQuery } from '../memory/recall-query.js';
import { baseRates } from './base-rate/base-rate.js';
import { links } from './links/links.js';
import { risks } from './risk/risk.js';
import type { Source } from './source.js';
import { consult, type Given } from './sources.js';

export interface AssessQuery extends Scope {
  facts: NestedFacts;
  request?: string;
  subjectId?: string | string[];
  /** For a case that is stored: it is then none of its own links' earlier cases. */
  caseId?: string;
  /** Hides the outcomes of this `caseId`. */
  blind?: boolean;
  /** The time of the case, where that is not now. */
  at?: GivenTime;
  /** Use only what was known by then. */
  asOf?: GivenTime;
}

export interface Assessment extends Pick<Given, 'risk' | 'links' | 'baseRate'> {
  /** Empty when all went well. */
  degraded: Degradation[];
}

/** The figures that a run would be given, with no model call and no memory written. */
export async function assess(runtime: Runtime, given: AssessQuery): Promise<Assessment> {
  checkOptions('assess', given, [...SCOPE_OPTIONS, 'facts', 'request', 'subjectId', 'caseId', 'blind', 'at', 'asOf']);
  checkNearMiss(given.category, runtime.categories.keys());
  checkObject('facts', given.facts);
  const caseId = optional('caseId', given.caseId, checkId);
  const horizon = { blindTo: checkBlind(given.blind, caseId), at: optional('at', given.at, checkTime) };
  const query = {
    ...checkQuery(runtime, { ...given, request: given.request ?? '', limit: 0 }, horizon),
    subjectId: optional('subjectId', given.subjectId, checkSubjects),
    caseId,
  };
  const degraded: Degradation[] = [];
  const report = (degradation: Degradation): void => {
    if (degraded.some(({ part }) => part === degradation.part)) return;
    degraded.push(degradation);
    runtime.emit({ type: 'degraded', ...degradation });
  };
  const inquiry = { runtime, query, category: runtime.category(query.category), report };
  const sources: Source<Partial<Given>>[] = [links, risks, baseRates];
  const evidence = await Promise.all(consult(sources, inquiry, Promise.resolve(undefined)));
  return Object.assign({ degraded }, ...evidence.map(({ given }) => given));
}
