import type { EmbedderArgument, Genkit } from 'genkit';
import { stringify } from 'safe-stable-stringify';
import * as v from 'valibot';
import { callback, ID, type Input, OBJECT, options, parse, parseOptions } from '../../core/input/schema.js';
import type { Embedder } from '../../core/ports/embedder.js';
import { digest } from '../../core/records/digest.js';

const OPTIONS = options({
  /** The model's own options, such as `outputDimensionality`. */
  config: v.optional(OBJECT),
  /** What differs from `config` for a request that is searched for, such as its `taskType`. */
  queryConfig: v.optional(OBJECT),
  /** When absent, the embedder's name and a digest of its config. */
  id: v.optional(ID),
  /** The cosine of unrelated texts. */
  baseline: v.optional(v.number()),
});

/** Any Genkit embedder, given as a name, a reference or an action. */
export function genkitEmbedder(ai: Genkit, embedder: EmbedderArgument, given: Input<typeof OPTIONS> = {}): Embedder {
  parse('ai.embedMany', callback(), ai?.embedMany);
  const settings = parseOptions('genkitEmbedder', OPTIONS, given);
  const reference = typeof embedder === 'object' ? embedder : undefined;
  const named = typeof embedder === 'function' ? embedder.__action?.name : (reference?.name ?? embedder);
  const name = parse('The embedder', ID, named);
  // Unlike `embed`, Genkit's `embedMany` drops a reference's config and version, and fails on one that has no `info`.
  const merged: Record<string, unknown> = {
    ...(reference?.version && { version: reference.version }),
    ...reference?.config,
    ...settings.config,
  };
  const config = Object.keys(merged).length > 0 ? merged : undefined;
  const target = typeof embedder === 'function' ? embedder : name;
  // Google's two retrieval tasks are a pair: naming either one gives each side its own.
  const retrieves = /^RETRIEVAL_(?:DOCUMENT|QUERY)$/.test(String(merged.taskType));
  const forQueries = settings.queryConfig ?? (retrieves && { taskType: 'RETRIEVAL_QUERY' });
  const embedding =
    (own?: object): Embedder['embed'] =>
    async (texts: string[]): Promise<Float32Array[]> => {
      const embeddings = await ai.embedMany({ embedder: target, content: texts, options: own });
      return embeddings.map((each) => Float32Array.from(each.embedding));
    };
  return {
    // A new API key is no new model.
    id: settings.id ?? (config ? `${name}#${digest(stringify({ ...config, apiKey: undefined }))}` : name),
    baseline: settings.baseline,
    embed: embedding(retrieves ? { ...config, taskType: 'RETRIEVAL_DOCUMENT' } : config),
    ...(forQueries && { embedQueries: embedding({ ...config, ...forQueries }) }),
  };
}
