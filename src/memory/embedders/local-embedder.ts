import * as v from 'valibot';
import { ID, type Input, options, parseOptions } from '../../core/input/schema.js';
import type { Embedder } from '../../core/ports/embedder.js';
import { inPasses, onFirstUse } from './transformers.js';

const OPTIONS = options({
  /** An ONNX model: its name on the Hugging Face hub, or a folder's absolute path. */
  model: v.optional(ID, 'Xenova/all-MiniLM-L6-v2'),
});
const TEXTS_PER_PASS = 16;

type FeaturePipeline = (
  texts: string[],
  options: { pooling: 'mean'; normalize: true },
) => Promise<{ data: Float32Array }>;

interface EmbeddingLibrary {
  pipeline(
    task: 'feature-extraction',
    model: string,
    options: { dtype: 'fp32'; revision?: string },
  ): Promise<FeaturePipeline>;
}

/** Embeds in this process, with mean pooling. The model is downloaded and loaded on first use, or by `load()`. */
export function localEmbedder(given: Input<typeof OPTIONS> = {}): Embedder & { load(): Promise<void> } {
  const { model } = parseOptions('localEmbedder', OPTIONS, given);
  const extractor = onFirstUse('localEmbedder', model, ({ pipeline }: EmbeddingLibrary, revision) =>
    pipeline('feature-extraction', model, { dtype: 'fp32', revision }),
  );
  return {
    id: `local/${model}`,
    load: async (): Promise<void> => void (await extractor()),
    embed: async (texts: string[]): Promise<Float32Array[]> => embedWith(await extractor(), texts),
  };
}

function embedWith(extract: FeaturePipeline, texts: string[]): Promise<Float32Array[]> {
  return inPasses(texts, TEXTS_PER_PASS, async (pass) => {
    const { data } = await extract(pass, { pooling: 'mean', normalize: true });
    const dimensions = data.length / pass.length;
    return pass.map((_, i) => data.slice(i * dimensions, (i + 1) * dimensions));
  });
}
