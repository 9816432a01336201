import { type ActionContext, type Genkit, z } from 'genkit';
import * as v from 'valibot';
import type { Scope } from '../../core/domain/memory.js';
import { HindsightError } from '../../core/errors.js';
import { callback, ID, options, type Parsed, parse } from '../../core/input/schema.js';
import { writesAreOff } from '../../core/read-only.js';
import { anySignal } from '../../core/signals.js';
import { activeRun } from '../../decide/attempt.js';
import type { HindsightFlowOptions } from '../../decide/types.js';
import { type HindsightPluginOptions, type Identity, onlyKeysOf, pluginOptions } from './options.js';

export const ScopeSchema = z.object({
  category: z.string().describe('The kind of case. Nothing is recalled across categories.'),
  shared: z.boolean().optional().describe("Use the tenant's shared memory, whoever is signed in."),
  tenantId: z.string().optional().describe('Only where the context names no tenant.'),
  userId: z.string().optional().describe('Only where nobody is signed in.'),
});

export type ScopeOptions = z.infer<typeof ScopeSchema>;

export const SCOPE_KEYS = onlyKeysOf(ScopeSchema);
const FLAG = v.optional(v.boolean());
const SWITCHES = options({ readOnly: FLAG, category: v.optional(ID), shared: FLAG });
const IDENTITY = options({ tenantId: v.nullish(ID), userId: v.nullish(ID) });

/** The context as an action would see it: the call's, over the one given to `genkit()`. */
export function contextOf(ai: Pick<Genkit, 'registry' | 'currentContext'>): ActionContext {
  let root = ai.registry;
  while (root.parent) root = root.parent;
  return { ...root.context, ...ai.currentContext() };
}

/** What a call may set under `context.hindsight`. */
export function contextSwitches({ hindsight = {} }: ActionContext): Parsed<typeof SWITCHES> {
  return parse('context.hindsight', SWITCHES, hindsight);
}

function signedIn({ auth }: ActionContext): Identity {
  return { userId: auth?.uid, tenantId: auth?.token?.tenantId ?? auth?.token?.firebase?.tenant ?? auth?.tenantId };
}

/** Who is calling: the authenticated context first, then `claimed`, then the active run. */
export function identityOf(
  context: ActionContext,
  claimed: Identity,
  plugin?: HindsightPluginOptions,
  run = activeRun(),
): Identity {
  const verified = plugin?.identify
    ? parse('What identify returns', IDENTITY, plugin.identify(context))
    : parse('context.auth', IDENTITY, signedIn(context));
  const settle = (field: keyof Identity): string | undefined => {
    const given = claimed[field] === undefined ? undefined : parse(field, ID, claimed[field]);
    const known = verified[field] ?? given;
    if (given === undefined || known === given) return known ?? run?.case[field];
    throw new HindsightError(
      'identity_mismatch',
      `The ${field} "${given}" is not that of the signed-in caller. Leave it out: it is taken from Genkit's context.`,
    );
  };
  return { tenantId: settle('tenantId'), userId: settle('userId') };
}

/** Who is calling the running flow, as the plugin sees it: for direct calls such as `hindsight.retain`. */
export function callerOf(ai: Genkit): Identity {
  parse('ai.currentContext', callback(), ai?.currentContext);
  return identityOf(contextOf(ai), {}, pluginOptions.get(ai));
}

/** Whose memory a call uses. */
export function scopeOf(context: ActionContext, given: ScopeOptions, plugin?: HindsightPluginOptions): Scope {
  const category = parse('category', ID, given.category);
  const { tenantId, userId } = identityOf(context, given, plugin);
  if (parse('shared', FLAG, given.shared)) {
    if (given.userId === undefined) return { tenantId, category };
    throw new HindsightError('invalid_argument', 'A memory with a userId is private. Remove userId or shared.');
  }
  if (userId !== undefined) return { tenantId, userId, category };
  throw new HindsightError(
    'user_required',
    `Nobody is signed in, so "${category}" has no user whose memory to use. Pass context.auth.uid, or set shared: true for a memory that the whole tenant sees.`,
  );
}

/** True if any of the read-only switches is on. None can turn another off. */
export function isReadOnly(context: ActionContext, plugin?: HindsightPluginOptions, own?: boolean): boolean {
  // A middleware's own `plugin()` takes its options unchecked.
  const given = [own, plugin?.readOnly].map((value) => parse('readOnly', FLAG, value));
  return [...given, contextSwitches(context).readOnly, writesAreOff()].includes(true);
}

/** A run's options, with what they take from the caller, the plugin and the run around them. */
export function runOptionsFor(
  context: ActionContext,
  { shared, ...given }: HindsightFlowOptions & ScopeOptions,
  plugin?: HindsightPluginOptions,
): HindsightFlowOptions {
  const outer = activeRun();
  return {
    ...given,
    ...scopeOf(context, { ...given, shared }, plugin),
    subjectId: given.subjectId ?? outer?.case.subjectId,
    readOnly: isReadOnly(context, plugin, given.readOnly),
    // Genkit does not pass a flow's signal on to what the flow calls.
    signal: given.signal && outer?.signal ? anySignal(given.signal, outer.signal) : (given.signal ?? outer?.signal),
  };
}
