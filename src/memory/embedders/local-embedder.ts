import { checkId, checkKeys, optional } from '../../core/input/arguments.js';
import type { Embedder } from '../../core/ports/embedder.js';
import { inPasses, onFirstUse } from './transformers.js';

const DEFAULT_MODEL = 'Xenova/all-MiniLM-L6-v2';
const TEXTS_PER_PASS = 16;

type Extractor = (texts: string[], options: { pooling: 'mean'; normalize: true }) => Promise<{ data: Float32Array }>;

interface Transformers {
  pipeline(
    task: 'feature-extraction',
    model: string,
    options: { dtype: 'fp32'; revision?: string },
  ): Promise<Extractor>;
}

export interface LocalEmbedderOptions {
  /** A mean-pooled ONNX model: its name on the Hugging Face hub, or a folder's absolute path. */
  model?: string;
}

/** Embeds in this process. The model is downloaded and loaded on first use, or by `load()`. */
export function localEmbedder(options: LocalEmbedderOptions = {}): Embedder & { load(): Promise<void> } {
  checkKeys('localEmbedder', options, ['model']);
  const model = optional('model', options.model, checkId) ?? DEFAULT_MODEL;
  const extractor = onFirstUse('localEmbedder', model, ({ pipeline }: Transformers, revision) =>
    pipeline('feature-extraction', model, { dtype: 'fp32', revision }),
  );
  return {
    id: `local/${model}`,
    load: async (): Promise<void> => void (await extractor()),
    embed: async (texts: string[]): Promise<Float32Array[]> => embedWith(await extractor(), texts),
  };
}

function embedWith(extract: Extractor, texts: string[]): Promise<Float32Array[]> {
  return inPasses(texts, TEXTS_PER_PASS, async (pass) => {
    const { data } = await extract(pass, { pooling: 'mean', normalize: true });
    const dimensions = data.length / pass.length;
    return pass.map((_, i) => data.slice(i * dimensions, (i + 1) * dimensions));
  });
}
