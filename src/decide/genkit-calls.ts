import { AsyncLocalStorage } from 'node:async_hooks';
import { isDeepStrictEqual } from 'node:util';
import { addTokens, type ModelCall } from '../core/domain/model-call.js';
import { type Attempt, activeRun } from './attempt.js';
import { holdsContext, type ModelRequest, type ModelResponse, turnUsage } from './genkit-usage.js';

/**
 * Genkit has no hook for all models, and a span processor would need the user's telemetry. But it enters each span
 * through one global object, so a model's call can be watched there, unchanged, without importing Genkit.
 */
const ASYNC_CONTEXT = '__genkit_AsyncContext';
const SPANS = 'core.tracing.instrumentation.span';

/** Not recorded here, since the router records each tier's attempt itself. */
export const ROUTED_MODEL = 'hindsight/routed';

interface GenkitSpan {
  metadata: { name: string; input?: unknown };
  labels?: Record<string, string>;
}

interface AsyncContext {
  run(key: string, store: GenkitSpan | undefined, work: () => Promise<unknown>): Promise<unknown>;
}

/** One `generate` call, with all its turns. */
interface Loop {
  /** Each model's answers so far, as one call. */
  answered: Map<string, ModelCall>;
  latest?: ModelCall;
}

/** The run, `generate` call and model that the running code is directly inside. */
interface CallContext {
  run?: Attempt;
  loop?: Loop;
  /** Inside a model: withdraws its call, since it seems only to pass the request to another model. */
  delegate?: (to: ModelCall) => void;
  unwatched?: boolean;
}

const places = new AsyncLocalStorage<CallContext>();
const watched = new WeakSet<AsyncContext>();

function callContext(run: Attempt): CallContext {
  const place = places.getStore();
  return place?.run === run ? place : { run };
}

/** Runs `work` unobserved, for model calls that their caller records. */
export function unwatched<T>(work: () => Promise<T>): Promise<T> {
  return places.run({ run: activeRun(), unwatched: true }, work);
}

/** Sums the turns of a `generate` call. Where it fails, as on output that breaks the schema, no answer was taken. */
export async function asOneCall<T>(work: () => Promise<T>): Promise<T> {
  const run = activeRun();
  if (!run || callContext(run).loop) return work();
  const loop: Loop = { answered: new Map() };
  try {
    return await places.run({ ...callContext(run), loop }, work);
  } catch (error) {
    if (loop.latest) run.calls.observe(Object.assign(loop.latest, { success: false }));
    throw error;
  }
}

function watchModel(run: Attempt, { metadata }: GenkitSpan, work: () => Promise<unknown>): Promise<unknown> {
  const { loop = { answered: new Map() } as Loop, delegate: outer } = callContext(run);
  const start = performance.now();
  // Recorded at once, since the run may end before the model does.
  const call: ModelCall = { model: metadata.name, success: false, tokens: addTokens() };
  const inner: ModelCall[] = [];
  const delegate = (to: ModelCall): void => {
    inner.push(to);
    run.calls.drop(call);
  };
  const end = (response?: ModelResponse): void => {
    const request = metadata.input as ModelRequest;
    call.latencyMs = Math.round(performance.now() - start);
    call.briefed = holdsContext(request, run.briefing?.context);
    if (response) Object.assign(call, turnUsage(request, response), { success: true });
    // A stream's listener runs inside the model, and may call another. Tokens of its own show that it answered itself.
    const hasOwnTokens =
      response && !call.estimated && !inner.some(({ tokens }) => isDeepStrictEqual(tokens, call.tokens));
    if (inner.length > 0 && !hasOwnTokens) return;
    const key = `${call.briefed} ${call.model}`;
    const sum = response && loop.answered.get(key);
    if (sum) {
      run.calls.drop(call);
      sum.tokens = addTokens(sum.tokens, call.tokens);
      sum.latencyMs = (sum.latencyMs ?? 0) + call.latencyMs;
      sum.estimated ||= call.estimated;
    } else if (response) loop.answered.set(key, call);
    loop.latest = sum ?? call;
    run.calls.observe(loop.latest);
  };
  outer?.(call);
  run.calls.observe(call);
  const answer = places.run({ run, delegate }, work);
  // A separate promise chain, so that nothing here can change the answer. An unreadable one stays a failure.
  void Promise.allSettled([(answer as Promise<ModelResponse>).then(end, () => end())]);
  return answer;
}

function watchSpan(span: GenkitSpan, work: () => Promise<unknown>): Promise<unknown> {
  const run = activeRun();
  if (!run || callContext(run).unwatched) return work();
  const kind = span.labels?.['genkit:metadata:subtype'] ?? span.labels?.['genkit:type'];
  if (kind === 'util') return asOneCall(work);
  const isModel = (kind === 'model' || kind === 'background-model') && span.metadata.name !== ROUTED_MODEL;
  // What a tool or a flow generates is a call of its own.
  return isModel ? watchModel(run, span, work) : places.run({ run }, work);
}

function watch(context: AsyncContext): void {
  if (watched.has(context) || typeof context.run !== 'function') return;
  watched.add(context);
  const enter = context.run.bind(context);
  context.run = (key, store, work): Promise<unknown> =>
    enter(key, store, key === SPANS && store?.metadata ? (): Promise<unknown> => watchSpan(store, work) : work);
}

/** From now on, each Genkit model that is called inside a run is in that run's record. */
export function watchGenkit(): void {
  const context: AsyncContext | undefined = Reflect.get(globalThis, ASYNC_CONTEXT);
  // An executor may be the first to import Genkit.
  const set = (value: AsyncContext): void => {
    Object.defineProperty(globalThis, ASYNC_CONTEXT, { value, writable: true, enumerable: true });
    watch(value);
  };
  if (context) watch(context);
  else Object.defineProperty(globalThis, ASYNC_CONTEXT, { configurable: true, set });
}
