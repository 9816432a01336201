import { isDeepStrictEqual } from 'node:util';
import type { Runtime } from '../../core/runtime.js';
import { type ActiveRun, activeRun } from '../../core/tracing.js';
import type { HindsightFlowOptions, PreparedRun, RecordsTurns } from '../../decide/types.js';

/** The run of a `defineHindsightFlow` whose handler is being called. */
interface OpenFlow {
  options: HindsightFlowOptions;
  context: string;
  run: PreparedRun & RecordsTurns;
}

const SCOPE = ['tenantId', 'userId', 'category', 'readOnly'] as const;
/** A call that gives one of these a value that the flow does not have is about another case. */
const OF_CASE = ['runId', 'caseId', 'subjectId', 'facts', 'policyVersion', 'metadata', 'at', 'asOf', 'blind'] as const;

const flows = new WeakMap<ActiveRun, OpenFlow>();

export function shareFlowRun(flow: OpenFlow): void {
  const active = activeRun();
  if (active) flows.set(active, flow);
}

/** The enclosing flow's run, if the call is about the same case. A second run would count that case twice. */
export function flowRunFor(runtime: Runtime, call: HindsightFlowOptions): OpenFlow | undefined {
  const active = activeRun();
  const flow = active?.runtime === runtime ? flows.get(active) : undefined;
  if (!active || !flow || !call.request.includes(flow.options.request)) return undefined;
  const own = { ...flow.options, tenantId: active.tenantId };
  const same =
    SCOPE.every((name) => call[name] === own[name]) &&
    OF_CASE.every((name) => call[name] === undefined || isDeepStrictEqual(call[name], own[name]));
  return same ? flow : undefined;
}
