import { type ActionContext, type Flow, type Genkit, UserFacingError, z } from 'genkit';
import { parseSchema } from 'genkit/schema';
import * as v from 'valibot';
import type { Facts, RecalledMemory } from '../../core/domain/memory.js';
import { HindsightError } from '../../core/errors.js';
import { callback, ID, options, parse, parseOptions } from '../../core/input/schema.js';
import { readDecision } from '../../decide/answer.js';
import { activeRun } from '../../decide/attempt.js';
import { hasLadder } from '../../decide/rules/ladder.js';
import {
  type Finalize,
  type Finalized,
  type HindsightFlowOptions,
  type HindsightFlowResult,
  type LadderResult,
  type PreparedRun,
  type RecordsTurns,
  RUN_OPTIONS,
} from '../../decide/types.js';
import { type Hindsight, runtimeBehind } from '../../instance/instance.js';
import type { DeclaredBy, GivenFacts, NoOthers, RunFacts, RunResult } from '../../instance/typed.js';
import { runOptionsFor } from './caller.js';
import { decideDatasetsAgain } from './dataset-replay.js';
import { flowRuns } from './flow-run.js';
import { instanceOf, pluginOptions } from './options.js';
import { type Receipt, ReceiptSchema, receiptOf } from './receipt.js';

/** The run's options that a flow sets by itself. */
const AUTOMATIC = ['category', 'traceId', 'signal'] as const;
const OF_CASE = Object.keys(RUN_OPTIONS.entries).filter((name) => !AUTOMATIC.some((each) => each === name));
const OF_FLOW = ['inputSchema', 'outputSchema', 'streamSchema', 'category', 'shared', 'returnMemories', 'hindsight'];
/** The run checks the case's values, once it has them. */
const CONFIG = options({
  name: ID,
  finalize: v.optional(callback()),
  ...Object.fromEntries([...OF_FLOW, ...OF_CASE].map((name) => [name, v.optional(v.unknown())])),
});

type CaseOptions = Partial<Omit<HindsightFlowOptions, (typeof AUTOMATIC)[number]>>;
/** Each is a value, or a function of the flow's input. */
type CaseOf<Input> = { [Name in keyof CaseOptions]?: CaseOptions[Name] | ((input: Input) => CaseOptions[Name]) };

export interface HindsightFlowConfig<
  I extends z.ZodTypeAny,
  O extends z.ZodTypeAny,
  S extends z.ZodTypeAny,
  M extends boolean,
> extends Omit<CaseOf<z.output<I>>, 'facts'> {
  /** A string when absent. */
  inputSchema?: I;
  /** Of the handler's value, which the flow returns as `result`. */
  outputSchema?: O;
  streamSchema?: S;
  /** Uses the tenant's shared memory, whoever is signed in. */
  shared?: boolean;
  /** Adds `memories` to the flow's output. Shared ones are other people's cases. */
  returnMemories?: M;
  /** When absent, decision, confidence and reasons are read from the result by name. */
  finalize?: Finalize<z.output<O>>;
}

/** The options by which the instance's category types the flow's facts. */
interface TypedBy<Instance, Name, Category, Input, Returned> {
  /** The plugin's instance when absent. */
  hindsight?: Instance;
  name: Name;
  /** The flow's name when absent. */
  category?: Category;
  facts?: FactsOption<GivenFacts<DeclaredBy<Instance>, Either<Category, Name>>, Input, Returned>;
}

type FactsOption<Given, Input, Returned> =
  Given | ((input: Input) => (Returned & NoInfer<Given & NoOthers<Returned, Given>>) | undefined);

type FlowFacts<Instance, Name, Category> = RunFacts<DeclaredBy<Instance>, Either<Category, Name>>;

type Either<Category, Name> = [Category] extends [never] ? Name : Category;

export interface FlowRun<Chunk, F = Facts> extends PreparedRun<F> {
  /** What was recalled, ready for a prompt. Empty when there is nothing to say. */
  context: string;
  /** Genkit's own context, with `auth`. */
  actionContext: ActionContext;
  sendChunk(chunk: Chunk): void;
  streamingRequested: boolean;
}

type DecisionFields<Run> = Run extends unknown
  ? Pick<Run, keyof Run & ('decision' | 'reasons' | 'decidedBy' | 'result')>
  : never;

type FlowHasLadder<Instance, Name> =
  RunResult<DeclaredBy<Instance>, Name, unknown> extends { result: unknown } ? false : true;

/** `M` is the flow's `returnMemories`. With `Ladder`, a rule or triage may decide, and leave no `result`. */
export type HindsightFlowOutput<T, M extends boolean = false, Ladder extends boolean = false> = Receipt &
  DecisionFields<Ladder extends true ? LadderResult<T> : HindsightFlowResult<T>> &
  (M extends true ? { memories: RecalledMemory[] } : unknown);

type Handler<I extends z.ZodTypeAny, S extends z.ZodTypeAny, T, F> = (
  input: z.output<I>,
  run: FlowRun<z.output<S>, F> & RecordsTurns,
) => T | Promise<T>;

/** The schema's type where there is one, and otherwise the handler's. */
type FlowResult<O extends z.ZodTypeAny, T> = unknown extends z.output<O> ? T : z.output<O>;

function byConvention(result: unknown): Finalized {
  if (typeof result === 'string') return { response: result };
  return { response: JSON.stringify(result) ?? '', ...readDecision(result) };
}

/** Genkit checks an input against JSON Schema only, which has no `.refine()` and fills in no `.default()`. */
async function parsed<I extends z.ZodTypeAny>(schema: I, input: unknown): Promise<z.output<I>> {
  const { success, data, error } = await schema.safeParseAsync(input);
  if (success) return data;
  const problems = error.issues.map(({ path, message }) => `${path.join('.') || 'input'}: ${message}`);
  throw new UserFacingError('INVALID_ARGUMENT', problems.join('; '));
}

function caseOf(config: object, input: unknown): CaseOptions & { request: string } {
  const entries = Object.entries(config).filter(([name]) => OF_CASE.includes(name));
  const given: CaseOptions = Object.fromEntries(
    entries.map(([name, value]) => [name, typeof value === 'function' ? value(input) : value]),
  );
  // Never the whole input as JSON, which would store the facts that a category excludes.
  const request = given.request ?? (typeof input === 'string' ? input : Object(input).request);
  if (request !== undefined) return { ...given, request };
  throw new HindsightError(
    'invalid_argument',
    'The input is not a string and has no "request" field. Give the flow request: (input) => text.',
  );
}

/**
 * `ai.defineFlow`, with each call a run: recalled for, reflected on and remembered.
 *
 * @example
 * ```ts
 * import { defineHindsightFlow } from 'genkitx-hindsight/genkit';
 *
 * const support = defineHindsightFlow(ai, { name: 'support' }, async (prompt, { context }) => {
 *   return (await ai.generate({ system: context, prompt })).text;
 * });
 * ```
 */
export function defineHindsightFlow<
  T,
  I extends z.ZodTypeAny = z.ZodString,
  O extends z.ZodTypeAny = z.ZodTypeAny,
  S extends z.ZodTypeAny = z.ZodTypeAny,
  M extends boolean = false,
  Instance extends Hindsight = Hindsight,
  Name extends string = string,
  Category extends string = never,
  Returned = unknown,
>(
  ai: Genkit,
  config: HindsightFlowConfig<I, O, S, M> & TypedBy<Instance, Name, Category, z.output<I>, Returned>,
  // A conditional type, so that TypeScript has the schema's literals in hand when it reads what the handler returns.
  handler: unknown extends z.output<O>
    ? Handler<I, S, T, FlowFacts<Instance, Name, Category>>
    : Handler<I, S, z.output<O>, FlowFacts<Instance, Name, Category>>,
): Flow<
  z.ZodType<z.input<I>>,
  z.ZodType<HindsightFlowOutput<FlowResult<O, T>, M, FlowHasLadder<Instance, Either<Category, Name>>>>,
  S
> {
  parse('ai.defineFlow', callback(), ai?.defineFlow);
  const { name } = parseOptions('defineHindsightFlow', CONFIG, config);
  parse('The handler', callback(), handler);
  const { category = name, shared, streamSchema, returnMemories, finalize = byConvention } = config;
  const inputSchema: z.ZodTypeAny = config.inputSchema ?? z.string();
  const plugin = { ...pluginOptions.get(ai), ...(config.hindsight && { hindsight: config.hindsight }) };
  const own = config.outputSchema ?? z.unknown();
  const resultSchema = (): z.ZodTypeAny =>
    hasLadder(runtimeBehind(instanceOf(plugin)).categories.get(category) ?? {}) ? own.optional() : own;
  const outputSchema: z.ZodTypeAny = ReceiptSchema.extend({
    decision: z.string().optional(),
    reasons: z.array(z.string()),
    decidedBy: z.enum(['rule', 'estimate', 'model', 'person']),
    // The default instance may be configured after the flow is defined.
    result: plugin.hindsight ? resultSchema() : z.lazy(resultSchema),
    ...(returnMemories && { memories: z.array(z.record(z.unknown())) }),
  });

  decideDatasetsAgain(ai);
  return ai.defineFlow({ name, inputSchema, outputSchema, streamSchema }, async (sent, side) => {
    // Genkit keeps these on the callback, and every call that does not stream has the same callback.
    const { context: actionContext = {}, abortSignal, sendChunk, streamingRequested } = side;
    const input = await parsed(inputSchema, sent);
    const given = { ...caseOf(config, input), category, shared, signal: abortSignal };
    const runOptions = runOptionsFor(actionContext, given, plugin);
    let previous: PreparedRun['previous'];
    const execute = async (context: string, run: PreparedRun & RecordsTurns): Promise<z.output<O>> => {
      previous = run.previous;
      const attempt = activeRun();
      if (attempt) flowRuns.set(attempt, runOptions);
      const facts = run.facts as FlowFacts<Instance, Name, Category>;
      const result = await handler(input, { ...run, facts, context, actionContext, sendChunk, streamingRequested });
      // Genkit would refuse it only after it had become a precedent.
      parseSchema(result, { schema: config.outputSchema });
      return result;
    };
    const run = await instanceOf(plugin).run(runOptions, execute, finalize);
    const { decision, reasons, decidedBy, result, memories } = run;
    return { decision, reasons, decidedBy, result, ...receiptOf(run, previous), ...(returnMemories && { memories }) };
  });
}
