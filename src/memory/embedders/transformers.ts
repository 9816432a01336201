import { HindsightError, messageOf } from '../../core/errors.js';

/** Imported through a name, so that neither the compiler nor a bundler needs the package. */
const PACKAGE: string = '@huggingface/transformers';

/** Loads a model on first use, and tries again after a failure. `user` is the function that messages name. */
export function onFirstUse<Library, Loaded>(
  user: string,
  model: string,
  load: (library: Library) => Promise<Loaded>,
): () => Promise<Loaded> {
  let loading: Promise<Loaded> | undefined;
  const loaded = async (): Promise<Loaded> => {
    const library: Library = await import(/* webpackIgnore: true */ PACKAGE).catch((cause: unknown) => {
      throw new HindsightError('missing_dependency', `${user} needs ${PACKAGE}. Run: npm install ${PACKAGE}`, {
        cause,
      });
    });
    return load(library).catch((cause: unknown) => {
      const advice = 'Check its name, and that the hub can be reached on first use.';
      throw new HindsightError('embedder_failed', `The model "${model}" did not load. ${advice} ${messageOf(cause)}`, {
        cause,
      });
    });
  };
  return (): Promise<Loaded> => {
    loading ??= loaded().catch((error: unknown) => {
      loading = undefined;
      throw error;
    });
    return loading;
  };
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
