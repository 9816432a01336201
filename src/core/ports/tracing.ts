import type { Memory } from '../domain/memory.js';
import type { ModelCall } from '../domain/model-call.js';
import type { Runtime } from '../runtime.js';

/** What a model call that is made inside an executor may know of its run. */
export interface ActiveRun extends Pick<Memory, 'tenantId' | 'userId' | 'subjectId' | 'category'> {
  runtime: Runtime;
  runId: string;
  readOnly: boolean;
  /** What the run may not know, which holds for any recall inside it too. */
  horizon: { asOf?: Date; caseId?: string; blind?: boolean; policyVersion?: string };
  contextTokens: number;
  signal?: AbortSignal;
  recordCall(call: ModelCall): void;
}

export interface Tracer {
  /** `summary` is what the span shows. Erasure cannot reach a trace, so it holds ids and numbers, and no one's words. */
  span<T>(name: string, work: () => Promise<T>, summary: (value: T) => unknown): Promise<T>;
  traceId(): string | undefined;
  during<T>(run: ActiveRun, work: () => Promise<T>): Promise<T>;
}

/** One for the process, as a trace is. It does nothing until `genkitx-hindsight/genkit` is loaded. */
export const tracer: Tracer = {
  span: <T>(_name: string, work: () => Promise<T>): Promise<T> => work(),
  traceId: () => undefined,
  during: <T>(_run: ActiveRun, work: () => Promise<T>): Promise<T> => work(),
};
