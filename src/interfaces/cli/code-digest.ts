import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { Session } from 'node:inspector';
import { join } from 'node:path';
import { digest } from '../../core/records/digest.js';

/** Genkit's folder for Dotprompt files. */
const PROMPTS = 'prompts';

/**
 * Runs `load`, and gives a digest of the user's code that it brought in, and of their prompt files. A candidate is often
 * three lines that call a flow, so its own text says little. Only the inspector lists a process's ES modules.
 */
export async function withCodeDigest<T>(load: () => Promise<T>): Promise<{ loaded: T; code: string }> {
  const hashes = new Set<string>();
  const session = new Session();
  session.connect();
  try {
    // This reports the scripts that are loaded already, so the listener comes after it.
    session.post('Debugger.enable');
    session.on('Debugger.scriptParsed', ({ params: { url, hash } }) => {
      if (url.startsWith('file:') && !url.includes('/node_modules/')) hashes.add(hash);
    });
    const loaded = await load();
    return { loaded, code: digest(...[...hashes].sort(), ...promptTexts()) };
  } finally {
    session.disconnect();
  }
}

function promptTexts(): string[] {
  const names = existsSync(`${PROMPTS}/`) ? readdirSync(PROMPTS, { recursive: true, encoding: 'utf8' }) : [];
  return names
    .filter((name) => name.endsWith('.prompt'))
    .sort()
    .map((name) => readFileSync(join(PROMPTS, name), 'utf8'));
}
