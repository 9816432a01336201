import { type ActionContext, type Genkit, z } from 'genkit';
import type { Scope } from '../../core/domain/memory.js';
import { HindsightError } from '../../core/errors.js';
import { checkBoolean, checkFunction, checkId, checkKeys, optional } from '../../core/input/arguments.js';
import { writesAreOff } from '../../core/read-only.js';
import { anySignal } from '../../core/signals.js';
import { activeRun } from '../../core/tracing.js';
import { identityOf } from './identity.js';
import { pluginOptions } from './instance.js';
import type { HindsightPluginOptions, Identity } from './options.js';

export const ScopeSchema = z.object({
  category: z.string().describe('The kind of case. Nothing is recalled across categories.'),
  shared: z.boolean().optional().describe("Use the tenant's shared memory, whoever is signed in."),
  tenantId: z.string().optional().describe('Only where the context names no tenant.'),
  userId: z.string().optional().describe('Only where nobody is signed in.'),
});

export type ScopeOptions = z.infer<typeof ScopeSchema>;

/** The context as an action would see it: the call's, over the one given to `genkit()`. */
export function contextOf(ai: Pick<Genkit, 'registry' | 'currentContext'>): ActionContext {
  let root = ai.registry;
  while (root.parent) root = root.parent;
  return { ...root.context, ...ai.currentContext() };
}

/** What a call may set under `context.hindsight`. */
export function switchesIn({ hindsight = {} }: ActionContext): Partial<ScopeOptions> & { readOnly?: boolean } {
  checkKeys('context.hindsight', hindsight, ['readOnly', 'category', 'shared']);
  return hindsight;
}

/** Inside a run, what the context and the options leave open is the run's. */
function callerIn(context: ActionContext, given: Identity, options?: HindsightPluginOptions): Identity {
  const outer = activeRun();
  const { tenantId = outer?.tenantId, userId = outer?.userId } = identityOf(context, given, options);
  return { tenantId, userId };
}

/** Who is calling the running flow, as the plugin sees it: for direct calls such as `hindsight.retain`. */
export function callerOf(ai: Genkit): Identity {
  checkFunction('ai.currentContext', ai?.currentContext);
  return callerIn(contextOf(ai), {}, pluginOptions.get(ai));
}

/** Whose memory a call uses. */
export function scopeOf(context: ActionContext, given: ScopeOptions, options?: HindsightPluginOptions): Scope {
  const category = checkId('category', given.category);
  const { tenantId, userId } = callerIn(context, given, options);
  if (optional('shared', given.shared, checkBoolean)) {
    if (given.userId === undefined) return { tenantId, category };
    throw new HindsightError('invalid_argument', 'A memory with a userId is private. Remove userId or shared.');
  }
  if (userId !== undefined) return { tenantId, userId, category };
  throw new HindsightError(
    'user_required',
    `Nobody is signed in, so "${category}" has no user whose memory to use. Pass context.auth.uid, or set shared: true for a memory that the whole tenant sees.`,
  );
}

/** Any one switch is enough, and none can undo another. */
export function isReadOnly(context: ActionContext, options?: HindsightPluginOptions, own?: boolean): boolean {
  const switches = [own, options?.readOnly, switchesIn(context).readOnly, writesAreOff()];
  return switches.map((value) => optional('readOnly', value, checkBoolean)).includes(true);
}

/** Genkit does not hand a flow's signal on to what the flow calls. */
export function signalOf(own?: AbortSignal): AbortSignal | undefined {
  const outer = activeRun()?.signal;
  return own && outer ? anySignal(own, outer) : (own ?? outer);
}
