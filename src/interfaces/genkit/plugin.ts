import type { Genkit } from 'genkit';
import { type GenkitPlugin, genkitPlugin, type PluginProvider } from 'genkit/plugin';
import { parseOptions } from '../../core/input/schema.js';
import { decideDatasetsAgain } from './dataset-replay.js';
import { defineRetrieverAndIndexer } from './documents.js';
import { defineEvaluators } from './evaluators.js';
import { memory } from './memory.js';
import { type HindsightPluginOptions, PLUGIN_OPTIONS, pluginOptions } from './options.js';
import { aroundModels, askWithResults } from './private-results.js';
import { routed } from './routed.js';
import { defineTools } from './tools.js';

/**
 * Registers the middleware, the retriever, the indexer, the tools and the evaluators, all under "hindsight/".
 *
 * @example
 * ```ts
 * import { genkit } from 'genkit';
 * import { hindsightPlugin } from 'genkitx-hindsight/genkit';
 *
 * const ai = genkit({ plugins: [hindsightPlugin({ hindsight })] });
 * ```
 */
export function hindsightPlugin(options: HindsightPluginOptions = {}): GenkitPlugin {
  parseOptions('hindsightPlugin', PLUGIN_OPTIONS, options);
  // The v1 plugin form, since only that gets the Genkit instance, which a retriever needs to see who is calling.
  const actions = genkitPlugin('hindsight', (ai: Genkit): void => {
    defineRetrieverAndIndexer(ai, options);
    defineTools(ai, options);
    defineEvaluators(ai, options);
  });
  return (ai: Genkit): PluginProvider => {
    pluginOptions.set(ai, options);
    aroundModels(ai, askWithResults);
    decideDatasetsAgain(ai);
    for (const middleware of [memory, routed].flatMap((each) => each.plugin(options).middleware?.() ?? [])) {
      ai.registry.registerValue('middleware', middleware.name, middleware);
    }
    return actions(ai);
  };
}
