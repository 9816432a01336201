import { isDeepStrictEqual } from 'node:util';
import type { Runtime } from '../../core/runtime.js';
import { type Attempt, activeRun } from '../../decide/attempt.js';
import type { HindsightFlowOptions } from '../../decide/types.js';

const SCOPE = ['tenantId', 'userId', 'category', 'readOnly'] as const;
/** A call that gives one of these a value that the flow does not have is about another case. */
const OF_CASE = ['runId', 'caseId', 'subjectId', 'facts', 'policyVersion', 'metadata', 'at', 'asOf', 'blind'] as const;

/** The options of each run that is a `defineHindsightFlow`'s. */
export const flowRuns = new WeakMap<Attempt, HindsightFlowOptions>();

/** Whether a call is about the same case as the enclosing flow. A second run would count that case twice. */
export function joinsFlow(runtime: Runtime, call: HindsightFlowOptions): boolean {
  const run = activeRun();
  const flow = run?.runtime === runtime && flowRuns.get(run);
  if (!flow || !call.request.includes(flow.request)) return false;
  const own = { ...flow, tenantId: run.case.tenantId };
  return (
    SCOPE.every((name) => call[name] === own[name]) &&
    OF_CASE.every((name) => call[name] === undefined || isDeepStrictEqual(call[name], own[name]))
  );
}
