import { isAbsolute } from 'node:path';
import { HindsightError, messageOf } from '../../core/errors.js';
import { cacheFolder, REVISIONS } from './model-files.js';

/** Imported through a name, so that neither the compiler nor a bundler needs the package. */
const PACKAGE: string = '@huggingface/transformers';

interface Hub {
  env: { cacheDir: string | null };
  AutoTokenizer: { from_pretrained(model: string): Promise<unknown> };
}

/** Loads a model on first use, and tries again after a failure. `user` is the function that messages name. */
export function onFirstUse<Library, Loaded>(
  user: string,
  model: string,
  load: (library: Library, revision?: string) => Promise<Loaded>,
): () => Promise<Loaded> {
  let loading: Promise<Loaded> | undefined;
  const loaded = async (): Promise<Loaded> => {
    const library: Library & Hub = await import(/* webpackIgnore: true */ PACKAGE).catch((cause: unknown) => {
      const message = `${user} needs ${PACKAGE}. Run: npm install ${PACKAGE}`;
      throw new HindsightError('missing_dependency', message, { cause });
    });
    try {
      return await load(library, await prepare(library, model));
    } catch (cause) {
      const message = `The model "${model}" did not load. Check its name, and that the hub can be reached on first use.`;
      throw new HindsightError('embedder_failed', `${message} ${messageOf(cause)}`, { cause });
    }
  };
  return (): Promise<Loaded> => {
    loading ??= loaded().catch((error: unknown) => {
      loading = undefined;
      throw error;
    });
    return loading;
  };
}

/** Readies the library's cache, and gives the model's revision if it is pinned. */
async function prepare({ env, AutoTokenizer }: Hub, model: string): Promise<string | undefined> {
  // Set for the whole library, since some of its reads ignore the option `cache_dir`.
  if (env.cacheDir && !isAbsolute(model)) env.cacheDir = cacheFolder(env.cacheDir, model);
  const revision = REVISIONS.get(model);
  // It looks for a tokenizer on the main branch whatever the revision, so without that copy it cannot load offline.
  if (revision) await AutoTokenizer.from_pretrained(model);
  return revision;
}

/** Works through texts a few at a time. A pass pads its texts to the longest, so like lengths go together. */
export async function inPasses<T>(
  texts: readonly string[],
  size: number,
  work: (texts: string[]) => Promise<T[]>,
): Promise<T[]> {
  const byLength = texts.map((text, place) => ({ text, place })).sort((a, b) => a.text.length - b.text.length);
  const results = new Array<T>(texts.length);
  for (let from = 0; from < byLength.length; from += size) {
    const pass = byLength.slice(from, from + size);
    const found = await work(pass.map(({ text }) => text));
    for (const [i, { place }] of pass.entries()) results[place] = found[i] as T;
  }
  return results;
}
