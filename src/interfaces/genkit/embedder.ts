import type { EmbedderArgument, Genkit } from 'genkit';
import { stringify } from 'safe-stable-stringify';
import { checkFunction, checkId, checkKeys, checkObject, optional } from '../../core/input/arguments.js';
import type { Embedder } from '../../core/ports/embedder.js';
import { digest } from '../../core/records/digest.js';

export interface GenkitEmbedderOptions {
  /** The model's own options, such as `outputDimensionality`. */
  config?: Record<string, unknown>;
  /** What differs from `config` for a request that is searched for, such as its `taskType`. */
  queryConfig?: Record<string, unknown>;
  /** When absent, the embedder's name and a digest of its config. */
  id?: string;
  /** The cosine of unrelated texts. */
  baseline?: number;
}

/** Any Genkit embedder, given as a name, a reference or an action. */
export function genkitEmbedder(ai: Genkit, embedder: EmbedderArgument, options: GenkitEmbedderOptions = {}): Embedder {
  checkFunction('ai.embedMany', ai?.embedMany);
  checkKeys('genkitEmbedder', options, ['config', 'queryConfig', 'id', 'baseline']);
  const reference = typeof embedder === 'object' ? embedder : undefined;
  const name = checkId(
    'The embedder',
    typeof embedder === 'function' ? embedder.__action?.name : (reference?.name ?? embedder),
  );
  // Unlike `embed`, Genkit's `embedMany` drops a reference's config and version, and fails on one that has no `info`.
  const merged: Record<string, unknown> = {
    ...(reference?.version && { version: reference.version }),
    ...reference?.config,
    ...optional('config', options.config, checkObject),
  };
  const config = Object.keys(merged).length > 0 ? merged : undefined;
  const target = typeof embedder === 'function' ? embedder : name;
  // Google's two retrieval tasks are a pair: naming either one gives each side its own.
  const retrieves = /^RETRIEVAL_(?:DOCUMENT|QUERY)$/.test(String(merged.taskType));
  const forQueries =
    optional('queryConfig', options.queryConfig, checkObject) ?? (retrieves && { taskType: 'RETRIEVAL_QUERY' });
  const embedding =
    (own?: object): Embedder['embed'] =>
    async (texts: string[]): Promise<Float32Array[]> => {
      const embeddings = await ai.embedMany({ embedder: target, content: texts, options: own });
      return embeddings.map((each) => Float32Array.from(each.embedding));
    };
  return {
    // A new API key is no new model.
    id: options.id ?? (config ? `${name}#${digest(stringify({ ...config, apiKey: undefined }))}` : name),
    baseline: options.baseline,
    embed: embedding(retrieves ? { ...config, taskType: 'RETRIEVAL_DOCUMENT' } : config),
    ...(forQueries && { embedQueries: embedding({ ...config, ...forQueries }) }),
  };
}
