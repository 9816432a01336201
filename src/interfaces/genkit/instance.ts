import { randomUUID } from 'node:crypto';
import type { Genkit } from 'genkit';
import { invalid } from '../../core/input/arguments.js';
import { defaultInstance } from '../../instance/default-instance.js';
import type { Hindsight } from '../../instance/instance.js';
import type { HindsightPluginOptions } from './options.js';

/** The options of each Genkit's plugin, for its flows. */
export const pluginOptions = new WeakMap<Genkit, HindsightPluginOptions>();

export function instanceOf(options?: HindsightPluginOptions): Hindsight {
  return options?.hindsight ?? defaultInstance();
}

const ids = new WeakMap<Hindsight, string>();
const instances = new Map<string, Hindsight>();

export function idOfInstance(hindsight: Hindsight): string {
  if (typeof hindsight.run !== 'function')
    throw invalid('hindsight', 'an instance that createHindsight made', hindsight);
  const id = ids.get(hindsight) ?? randomUUID();
  ids.set(hindsight, id);
  instances.set(id, hindsight);
  return id;
}

export function instanceWithId(id: string): Hindsight {
  const hindsight = instances.get(id);
  if (!hindsight) throw invalid('hindsight', 'an instance of this process', id);
  return hindsight;
}
