import type { ActionContext, Genkit, z } from 'genkit';
import * as v from 'valibot';
import { callback, having, type Input, options, type Schema, unchecked } from '../../core/input/schema.js';
import { defaultInstance } from '../../instance/default-instance.js';
import type { Hindsight } from '../../instance/instance.js';
import type { Router } from '../../routing/types.js';

export interface Identity {
  tenantId?: string;
  userId?: string;
}

export const INSTANCE = having<Hindsight>('an instance that createHindsight made', { run: callback() });

export const PLUGIN_OPTIONS = options({
  /** The default instance when absent. */
  hindsight: v.optional(INSTANCE),
  router: v.optional(unchecked<Router>()),
  /** Who is calling, from Genkit's context. When absent, `auth.uid` and the tenant in the verified claims. */
  identify: v.optional(callback<(context: ActionContext) => Identity>()),
  /** Recalls, and writes nothing: for a process that runs evaluations. */
  readOnly: v.optional(v.boolean()),
});

export type HindsightPluginOptions = Input<typeof PLUGIN_OPTIONS>;

/** The options of each Genkit's plugin, for its flows. */
export const pluginOptions = new WeakMap<Genkit, HindsightPluginOptions>();

export function instanceOf(plugin?: HindsightPluginOptions): Hindsight {
  return plugin?.hindsight ?? defaultInstance();
}

/** Refuses the options that a config schema lacks, which Genkit lets through. Only the values in `checks` are checked. */
export function onlyKeysOf<S extends z.AnyZodObject>({ shape }: S, checks: v.ObjectEntries = {}): Schema<z.infer<S>> {
  const keys = Object.keys(shape).map((key) => [key, v.optional(v.unknown())]);
  return options({ ...Object.fromEntries(keys), ...checks });
}
