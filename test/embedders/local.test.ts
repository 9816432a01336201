import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { localEmbedder } from 'genkitx-hindsight/embedders';
import { describe, expect, it } from 'vitest';
import { errorWith, setUp } from '../run/set-up.js';
import { scratchFolder } from '../support/scratch.js';

const hasModel = existsSync(
  'src/embedders/node_modules/@huggingface/transformers/.cache/Xenova/all-MiniLM-L6-v2/onnx/model.onnx',
);
if (!hasModel) process.stderr.write("localEmbedder's tests are skipped. Download its model with: npm run model\n");

describe.skipIf(!hasModel)('localEmbedder, with the real MiniLM', () => {
  const embedder = localEmbedder();

  it('finds a paraphrase with no word in common, and nothing for an unrelated request', async () => {
    const { hindsight, recalledIds, events } = setUp({ embedder, deadlineMs: 50_000 });
    const texts = ['The parcel never arrived', 'I forgot my password', 'My card was charged twice'];
    await hindsight.retainMany(texts.map((text) => ({ category: 'credit', id: text, text })));
    expect(await recalledIds({ request: 'package delivery is missing' })).toEqual([texts[0]]);
    expect(await recalledIds({ request: 'volcanoes of Iceland' })).toEqual([]);
    expect(events).toEqual([]);
  });

  it('gives a text the same vector alone as in a batch, beside one longer than the model reads', async () => {
    const [alone] = await embedder.embed(['late fee']);
    const [, batched] = await embedder.embed(['mortgage '.repeat(800), 'late fee']);
    expect(alone).toHaveLength(384);
    expect(alone.reduce((sum, value, i) => sum + value * batched[i], 0)).toBeCloseTo(1, 4);
  });

  it('names a model that does not load', async () => {
    const loading = localEmbedder({ model: import.meta.dirname }).load();
    await expect(loading).rejects.toMatchObject(errorWith('embedder_failed'));
  });
});

it('says what to install when @huggingface/transformers is missing', () => {
  const copy = scratchFolder();
  for (const path of ['package.json', 'src/core', 'src/embedders/local-embedder.ts', 'src/embedders/transformers.ts']) {
    cpSync(path, join(copy, path), { recursive: true });
  }
  const script = `import { localEmbedder } from './src/embedders/local-embedder.ts';
    await localEmbedder().load().catch(({ code, message }) => console.log(code, message));`;
  writeFileSync(join(copy, 'main.js'), script);
  const printed = execFileSync(process.execPath, ['--import=tsx', join(copy, 'main.js')], { encoding: 'utf8' });
  expect(printed).toMatch(/^missing_dependency .*npm install @huggingface\/transformers/);
});
