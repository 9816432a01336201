import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { localEmbedder, localReranker } from 'genkitx-hindsight/embedders';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { cacheFolder, REVISIONS } from '../../src/memory/embedders/model-files.js';
import { errorWith, setUp } from '../run/set-up.js';
import { scratchFolder } from '../support/scratch.js';

const MODEL = 'Xenova/all-MiniLM-L6-v2';
const hasModel = existsSync(
  `src/memory/embedders/node_modules/@huggingface/transformers/.cache/${MODEL}/${REVISIONS.get(MODEL)}/onnx/model.onnx`,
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

  it("scores as the reranker's model card says, and reads a turn with the one before it", async () => {
    const reranker = localReranker();
    const texts = [
      'Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.',
      'Berlin is well known for its museums.',
    ];
    expect(await reranker.score('How many people live in Berlin?', texts)).toEqual([
      expect.closeTo(8.607, 1),
      expect.closeTo(-4.32, 1),
    ]);
    const { hindsight, recalledIds } = setUp({ reranker, deadlineMs: 50_000 });
    const turns = [
      'Ann: The shop sells dog food and name tags',
      'Ann: What is your dog called?',
      'Bo: His name is Rex',
      'Ann: I must go',
    ];
    await hindsight.retainMany(turns.map((text, i) => ({ category: 'credit', id: `t${i}`, threadId: 't', text })));
    expect((await recalledIds({ request: "What is the name of Bo's dog?" }))[0]).toBe('t2');
  });

  it('names a model that does not load', async () => {
    const loading = localEmbedder({ model: import.meta.dirname }).load();
    await expect(loading).rejects.toMatchObject(errorWith('embedder_failed'));
  });
});

it("caches a model in the library's folder, else in the home folder, else in a temporary one", () => {
  const folder = scratchFolder();
  // No folder can be made under a file, even by root.
  const blocked = join(folder, 'file');
  writeFileSync(blocked, '');
  mkdirSync(join(folder, 'tmp'));
  onTestFinished(() => void vi.unstubAllEnvs());
  const withHome = (home) => {
    for (const name of ['HOME', 'USERPROFILE']) vi.stubEnv(name, home);
    for (const name of ['TMPDIR', 'TEMP']) vi.stubEnv(name, join(folder, 'tmp'));
    return cacheFolder(join(blocked, 'cache'), MODEL);
  };
  expect(cacheFolder(join(folder, 'cache'), MODEL)).toBe(join(folder, 'cache'));
  expect(withHome(folder)).toBe(join(folder, '.cache', 'genkitx-hindsight'));
  expect(dirname(withHome(blocked))).toBe(join(folder, 'tmp'));
});

it('says what to install when @huggingface/transformers is missing', () => {
  const copy = scratchFolder();
  for (const path of [
    'package.json',
    'node_modules/valibot',
    'src/core',
    'src/memory/embedders/local-embedder.ts',
    'src/memory/embedders/model-files.ts',
    'src/memory/embedders/transformers.ts',
  ]) {
    cpSync(path, join(copy, path), { recursive: true });
  }
  const script = `import { localEmbedder } from './src/memory/embedders/local-embedder.ts';
    await localEmbedder().load().catch(({ code, message }) => console.log(code, message));`;
  writeFileSync(join(copy, 'main.js'), script);
  const printed = execFileSync(process.execPath, ['--import=tsx', join(copy, 'main.js')], { encoding: 'utf8' });
  expect(printed).toMatch(/^missing_dependency .*npm install @huggingface\/transformers/);
});
