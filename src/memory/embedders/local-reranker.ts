import * as v from 'valibot';
import { ID, type Input, options, parseOptions } from '../../core/input/schema.js';
import type { Reranker } from '../../core/ports/reranker.js';
import { inPasses, onFirstUse } from './transformers.js';

const OPTIONS = options({
  /** An ONNX model: its name on the Hugging Face hub, or a folder's absolute path. */
  model: v.optional(ID, 'cross-encoder/ms-marco-MiniLM-L6-v2'),
});
/** Few, since a pass blocks the event loop. */
const TEXTS_PER_PASS = 2;
const MOST_TOKENS = 256;

type Tokenizer = (
  requests: string[],
  options: { text_pair: string[]; padding: true; truncation: true; max_length: number },
) => object;
type CrossEncoder = (inputs: object) => Promise<{ logits: { data: Float32Array } }>;

interface RerankingLibrary {
  AutoTokenizer: { from_pretrained(model: string, options: { revision?: string }): Promise<Tokenizer> };
  AutoModelForSequenceClassification: {
    from_pretrained(model: string, options: { dtype: 'fp32'; revision?: string }): Promise<CrossEncoder>;
  };
}

/** A cross-encoder in this process with one output. */
export function localReranker(given: Input<typeof OPTIONS> = {}): Reranker & { load(): Promise<void> } {
  const { model: name } = parseOptions('localReranker', OPTIONS, given);
  const parts = onFirstUse('localReranker', name, async (library: RerankingLibrary, revision) => ({
    tokenize: await library.AutoTokenizer.from_pretrained(name, { revision }),
    model: await library.AutoModelForSequenceClassification.from_pretrained(name, { dtype: 'fp32', revision }),
  }));
  return {
    id: `local/${name}`,
    load: async (): Promise<void> => void (await parts()),
    async score(request: string, texts: string[]): Promise<number[]> {
      const { tokenize, model } = await parts();
      return inPasses(texts, TEXTS_PER_PASS, async (pass) => {
        const inputs = tokenize(
          pass.map(() => request),
          { text_pair: pass, padding: true, truncation: true, max_length: MOST_TOKENS },
        );
        return [...(await model(inputs)).logits.data];
      });
    },
  };
}
