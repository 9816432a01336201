import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { unitVector } from '../src/memory/search/index/vectors.js';
import { featureHash } from '../src/memory/search/text/features.js';
import { withoutReference } from './data.js';

export const DIMENSIONS = 384;
const CACHE = join(homedir(), '.cache', 'genkitx-hindsight-bench', 'minilm.v8');

export interface Embedder {
  id: string;
  embed(texts: string[]): Promise<Float32Array[]>;
}

/** MiniLM's vectors of these texts, computed once and kept on disk. A text with a reference gets its original's. */
export async function precomputedMiniLm(texts: readonly string[]): Promise<Embedder> {
  const vectors: Map<string, Float32Array> = existsSync(CACHE) ? deserialize(readFileSync(CACHE)) : new Map();
  const missing = [...new Set(texts.map((text) => text.trim()))].filter((text) => !vectors.has(text));
  if (missing.length > 0) {
    console.error(`Embedding ${missing.length} texts into ${CACHE}`);
    const { localEmbedder } = await import('genkitx-hindsight/embedders');
    for (const [i, vector] of (await localEmbedder().embed(missing)).entries()) vectors.set(missing[i]!, vector);
    mkdirSync(dirname(CACHE), { recursive: true });
    writeFileSync(CACHE, serialize(vectors));
  }
  const vectorOf = (text: string): Float32Array => {
    const vector = vectors.get(text.trim()) ?? vectors.get(withoutReference(text).trim());
    if (!vector) throw new Error(`No vector was computed for "${text}".`);
    return vector;
  };
  return { id: 'precomputed-minilm', embed: async (batch: string[]) => batch.map(vectorOf) };
}

/** Not a model: the sum of a fixed random direction for each word. It costs a search what a model's vectors would. */
export const hashedWords: Embedder = {
  id: 'hashed-words',
  embed: async (texts: string[]) =>
    texts.map((text) => {
      const sum = new Float32Array(DIMENSIONS);
      for (const word of text.toLowerCase().match(/\w+/g) ?? [text]) {
        let state = featureHash('word', word) | 1;
        for (let i = 0; i < DIMENSIONS; i++) {
          state ^= state << 13;
          state ^= state >>> 17;
          state ^= state << 5;
          sum[i]! += state / 2 ** 31;
        }
      }
      return unitVector(sum);
    }),
};
