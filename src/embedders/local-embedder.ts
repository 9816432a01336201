import { HindsightError, messageOf } from '../core/errors.js';
import { checkId, checkKeys, optional } from '../core/input/arguments.js';
import type { Embedder } from '../core/ports/embedder.js';

const DEFAULT_MODEL = 'Xenova/all-MiniLM-L6-v2';
/** Imported through a name, so that neither the compiler nor a bundler needs the package. */
const PACKAGE: string = '@huggingface/transformers';
const TEXTS_PER_PASS = 16;

type Extractor = (texts: string[], options: { pooling: 'mean'; normalize: true }) => Promise<{ data: Float32Array }>;

interface Transformers {
  pipeline(task: 'feature-extraction', model: string, options: { dtype: 'fp32' }): Promise<Extractor>;
}

export interface LocalEmbedderOptions {
  /** A mean-pooled ONNX model: its name on the Hugging Face hub, or a folder's absolute path. */
  model?: string;
}

/** Embeds in this process. The model is downloaded and loaded on first use, or by `load()`. */
export function localEmbedder(options: LocalEmbedderOptions = {}): Embedder & { load(): Promise<void> } {
  checkKeys('localEmbedder', options, ['model']);
  const model = optional('model', options.model, checkId) ?? DEFAULT_MODEL;
  let loading: Promise<Extractor> | undefined;
  const extractor = (): Promise<Extractor> => {
    loading ??= extractorOf(model).catch((error: unknown) => {
      loading = undefined;
      throw error;
    });
    return loading;
  };
  return {
    id: `local/${model}`,
    load: async (): Promise<void> => void (await extractor()),
    embed: async (texts: string[]): Promise<Float32Array[]> => embedWith(await extractor(), texts),
  };
}

async function extractorOf(model: string): Promise<Extractor> {
  const { pipeline }: Transformers = await import(/* webpackIgnore: true */ PACKAGE).catch((cause: unknown) => {
    throw new HindsightError('missing_dependency', `localEmbedder needs ${PACKAGE}. Run: npm install ${PACKAGE}`, {
      cause,
    });
  });
  return pipeline('feature-extraction', model, { dtype: 'fp32' }).catch((cause: unknown) => {
    throw new HindsightError(
      'embedder_failed',
      `The model "${model}" did not load. Check its name, and that the hub can be reached on first use. ${messageOf(cause)}`,
      { cause },
    );
  });
}

async function embedWith(extract: Extractor, texts: string[]): Promise<Float32Array[]> {
  // A pass pads its texts to the longest, so like lengths go together.
  const byLength = texts.map((text, place) => ({ text, place })).sort((a, b) => a.text.length - b.text.length);
  const vectors = new Array<Float32Array>(texts.length);
  for (let from = 0; from < byLength.length; from += TEXTS_PER_PASS) {
    const pass = byLength.slice(from, from + TEXTS_PER_PASS);
    const { data } = await extract(
      pass.map(({ text }) => text),
      { pooling: 'mean', normalize: true },
    );
    const dimensions = data.length / pass.length;
    pass.forEach(({ place }, i) => {
      vectors[place] = data.slice(i * dimensions, (i + 1) * dimensions);
    });
  }
  return vectors;
}
