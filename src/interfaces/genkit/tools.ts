import { type ActionContext, type Genkit, type ToolAction, z } from 'genkit';
import { hasFacts, type NestedFacts, type Scope } from '../../core/domain/memory.js';
import { checkScope } from '../../core/domain/scope.js';
import { HindsightError } from '../../core/errors.js';
import { reporter } from '../../core/events.js';
import { plainWords } from '../../core/input/spelling.js';
import { digest } from '../../core/records/digest.js';
import type { Runtime } from '../../core/runtime.js';
import { activeRun } from '../../decide/attempt.js';
import { isWithheld } from '../../decide/model-view.js';
import { lookUp } from '../../decide/wrapper.js';
import { assess } from '../../evidence/assess.js';
import { runtimeBehind } from '../../instance/instance.js';
import { withSchema } from '../../memory/case-facts.js';
import { recall } from '../../memory/recall.js';
import { checkQuery } from '../../memory/recall-query.js';
import { retain } from '../../memory/retain.js';
import { WITHHELD, whyNoEstimate } from '../operations/no-estimate.js';
import * as operations from '../operations/reading.js';
import { withToolFacts } from '../operations/tool-facts.js';
import { toolSchema } from '../operations/tool-schema.js';
import { retain as retaining } from '../operations/writing.js';
import { contextSwitches, isReadOnly, scopeOf } from './caller.js';
import { type HindsightPluginOptions, instanceOf } from './options.js';
import { forModelAlone } from './private-results.js';

const CLOSEST_NOTES = 16;
const NOTHING = 'Nothing relevant is remembered.';

/** The scope of a tool call, which the model's input cannot change. */
function toolScope(context: ActionContext, options: HindsightPluginOptions): Scope {
  const { category, shared } = contextSwitches(context);
  if (category !== undefined) return scopeOf(context, { category, shared }, options);
  const run = activeRun()?.case;
  if (run) return { tenantId: run.tenantId, userId: run.userId, category: run.category };
  throw new HindsightError(
    'invalid_argument',
    'The memory tools have no category. Add memory({ category }) to the call, or set context.hindsight.category.',
  );
}

/** A flow can have an instance of its own, and its `forget` must reach what the model stored. */
function toolRuntime(options: HindsightPluginOptions): Runtime {
  return activeRun()?.runtime ?? runtimeBehind(instanceOf(options));
}

/** A model sees no ids, so it names a note by its text. In a shared scope it may replace only what a model wrote. */
async function noteSaying(runtime: Runtime, scope: Scope, text: string): Promise<string | undefined> {
  const query = checkQuery(runtime, { ...scope, request: text, limit: CLOSEST_NOTES });
  const notes = (await recall(runtime, query, reporter(runtime))).memories.filter(
    ({ request, userId, trust }) =>
      request === undefined && userId === scope.userId && (userId !== undefined || trust === 'model'),
  );
  const [equal, holding] = [
    notes.filter((note) => plainWords(note.text) === plainWords(query.request)),
    notes.filter((note) => plainWords(note.text).includes(plainWords(query.request))),
  ];
  return (equal[0] ?? (holding.length === 1 ? holding[0] : undefined))?.id;
}

/**
 * Offers a simpler schema than the tool accepts, with the facts of the current category. Genkit validates against the
 * schema that the tool was defined with, and reads this one at each model turn.
 */
function offerPlainly(ai: Genkit, options: HindsightPluginOptions, { __action }: Pick<ToolAction, '__action'>): void {
  const get = (): object => {
    const { category = activeRun()?.case.category } = contextSwitches(ai.currentContext() ?? {});
    const settings = category === undefined ? undefined : toolRuntime(options).categories.get(category);
    return toolSchema(__action.inputSchema as Parameters<typeof toolSchema>[0], settings);
  };
  Object.defineProperty(__action, 'inputJsonSchema', { get, enumerable: true });
}

export function defineTools(ai: Genkit, options: HindsightPluginOptions): void {
  const recalls = ai.defineTool(
    {
      name: 'hindsight/recall',
      description: operations.recall.description,
      inputSchema: z.object({ query: z.string().describe(operations.recall.input.shape.request.description ?? '') }),
      outputSchema: z.string(),
    },
    async ({ query }, call) => {
      const [runtime, scope] = [toolRuntime(options), toolScope(call.context, options)];
      if (isWithheld(runtime, scope)) return NOTHING;
      // A run's context, unlike a bare recall, keeps to the category's shadow, freeText and contextTokens.
      const asked = { ...scope, policyVersion: activeRun()?.case.policyVersion, request: query };
      const [{ degraded }, { context }] = await lookUp(runtime, asked);
      if (context) return forModelAlone(context, call, scope);
      return degraded.length > 0 ? 'The memory could not be searched in full.' : NOTHING;
    },
  );

  const { name, description } = operations.assess;
  const assesses = ai.defineTool(
    {
      name: `hindsight/${name}`,
      description,
      inputSchema: z.object({ facts: z.union([z.array(z.unknown()), z.record(z.unknown())]) }),
    },
    async ({ facts }, call) => {
      const { context } = call;
      const [run, runtime, scope] = [activeRun(), toolRuntime(options), toolScope(context, options)];
      if (isWithheld(runtime, scope)) return { noEstimate: WITHHELD, degraded: [] };
      const query = await withToolFacts(runtime, {
        ...scope,
        subjectId: run?.case.subjectId,
        facts: facts as NestedFacts,
      });
      const found = await withSchema(runtime, query, 'case', (conformed) => assess(runtime, conformed), true);
      if (found.risk) return forModelAlone(found, call, scope);
      // The model cannot choose the category, so no other is named to it.
      const { noEstimate } = await whyNoEstimate(runtime, checkScope(scope), hasFacts(query.facts), found.degraded);
      return forModelAlone({ ...found, noEstimate }, call, scope);
    },
  );

  const remembers = ai.defineTool(
    {
      name: 'hindsight/remember',
      description: retaining.description,
      inputSchema: z.object({
        text: retaining.input.shape.text,
        replaces: z.string().nullish().describe('The text of an earlier note that this one makes out of date.'),
      }),
      outputSchema: z.object({ stored: z.boolean(), replaced: z.boolean().optional() }),
    },
    async ({ text, replaces }, { context }) => {
      const scope = toolScope(context, options);
      if (isReadOnly(context, options)) return { stored: false };
      const [run, runtime] = [activeRun(), toolRuntime(options)];
      // So that a retry of the run replaces its note.
      const id = run && digest('remember', run.runId, text);
      const older = replaces ? await noteSaying(runtime, scope, replaces) : undefined;
      await retain(runtime, { ...scope, id, text, trust: 'model', subjectId: run?.case.subjectId, replaces: older });
      return { stored: true, ...(replaces && { replaced: older !== undefined }) };
    },
  );

  for (const tool of [recalls, assesses, remembers]) offerPlainly(ai, options, tool);
}
