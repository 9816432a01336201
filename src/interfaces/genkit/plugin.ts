import type { Genkit } from 'genkit';
import { type GenkitPlugin, genkitPlugin, type PluginProvider } from 'genkit/plugin';
import { checkBoolean, checkFunction, checkKeys, optional } from '../../core/input/arguments.js';
import { defineRetrieverAndIndexer } from './documents.js';
import { decideDatasetsAgain } from './evaluated.js';
import { defineEvaluators } from './evaluators.js';
import { pluginOptions } from './instance.js';
import { memory } from './memory.js';
import type { HindsightPluginOptions } from './options.js';
import { showResultsToModels } from './private-results.js';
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
  checkKeys('hindsightPlugin', options, ['hindsight', 'router', 'identify', 'readOnly']);
  if (options.hindsight !== undefined) checkFunction('hindsight.run', options.hindsight?.run);
  optional('identify', options.identify, checkFunction);
  optional('readOnly', options.readOnly, checkBoolean);
  // The first form of plugin, since only it is given the Genkit, without which a retriever cannot see who is calling.
  const actions = genkitPlugin('hindsight', (ai: Genkit): void => {
    defineRetrieverAndIndexer(ai, options);
    defineTools(ai, options);
    defineEvaluators(ai, options);
  });
  return (ai: Genkit): PluginProvider => {
    pluginOptions.set(ai, options);
    showResultsToModels(ai);
    decideDatasetsAgain(ai);
    for (const middleware of [memory, routed].flatMap((each) => each.plugin(options).middleware?.() ?? [])) {
      ai.registry.registerValue('middleware', middleware.name, middleware);
    }
    return actions(ai);
  };
}
