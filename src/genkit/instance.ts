import type { Genkit } from 'genkit';
import { defaultInstance } from '../instance/default-instance.js';
import type { Hindsight } from '../instance/instance.js';
import type { HindsightPluginOptions } from './options.js';

/** The options of each Genkit's plugin, for its flows. */
export const pluginOptions = new WeakMap<Genkit, HindsightPluginOptions>();

export function instanceOf(options?: HindsightPluginOptions): Hindsight {
  return options?.hindsight ?? defaultInstance();
}
