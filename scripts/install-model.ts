// Installs @huggingface/transformers and downloads the models of localEmbedder and localReranker, for the tests and the benchmarks.
import { execFileSync, execSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { localEmbedder } from 'genkitx-hindsight/embedders';
import { localReranker } from '../src/memory/embedders/local-reranker.js';
import { REVISIONS } from '../src/memory/embedders/model-files.js';

const FOLDER = 'scripts/transformers';
/** Only this folder imports the package, and `npm install` would prune a link in the root's node_modules. */
const LINK = 'src/memory/embedders/node_modules';

if (!existsSync(`${FOLDER}/node_modules/@huggingface/transformers`)) {
  // The CPU runtime is in the package; its install script would only fetch the GPU's.
  execSync('npm ci --ignore-scripts', { cwd: FOLDER, stdio: 'inherit' });
}
rmSync(LINK, { force: true });
symlinkSync(resolve(FOLDER, 'node_modules'), LINK, 'junction');
const embedder = localEmbedder();
await embedder.load();
console.log(`${embedder.id} is ready.`);

const reranker = localReranker();
await reranker.load().catch(async (error: unknown): Promise<void> => {
  console.log(`${String(error)}\nSome mirrors of the hub lack the ONNX file, so it is now made from the weights.`);
  const model = reranker.id.replace('local/', '');
  const venv = mkdtempSync(join(tmpdir(), 'onnx-'));
  const run = (...command: string[]): unknown => execFileSync(command[0] ?? '', command.slice(1), { stdio: 'inherit' });
  process.env.HF_HUB_DISABLE_TELEMETRY = '1';
  run('python3', '-m', 'venv', venv);
  run(`${venv}/bin/pip`, 'install', '--quiet', 'onnx', 'safetensors', 'huggingface_hub');
  run(
    `${venv}/bin/python`,
    'scripts/export-reranker.py',
    model,
    `${LINK}/@huggingface/transformers/.cache/${model}/${REVISIONS.get(model)}/onnx/model.onnx`,
  );
  rmSync(venv, { recursive: true });
  await reranker.load();
});
console.log(`${reranker.id} is ready.`);
