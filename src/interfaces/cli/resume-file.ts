import { appendFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { Session } from 'node:inspector';
import { join } from 'node:path';
import type { ComparedCase } from '../../analysis/comparison/types.js';
import { HindsightError } from '../../core/errors.js';
import { digest } from '../../core/records/digest.js';
import { writePrivateFile } from '../../files/private-file.js';

const KIND = 'genkitx-hindsight comparison 1';
/** Genkit's folder for Dotprompt files. */
const PROMPTS = 'prompts';

/** Digests of what a comparison's answers depend on. */
type Origin = { candidate: string; query: string };
/** `began` is when the comparison was first started. */
type ResumeFile = { began: string; finished: ComparedCase[]; add(compared: ComparedCase): void };

/** Opens or makes the file of a comparison's finished cases: a header, and then a line of JSON for each. */
export async function openResumeFile(path: string, origin: Origin): Promise<ResumeFile> {
  const refusal = (cause: string): HindsightError =>
    new HindsightError('invalid_file', `--resume ${path} ${cause}. To start afresh, name a new file.`);
  const fresh = { kind: KIND, ...origin, began: new Date().toISOString() };
  if (!existsSync(path)) await writePrivateFile(path, JSON.stringify(fresh));
  const [first = '', ...lines] = readFileSync(path, 'utf8').split('\n');
  const [header] = parsed<typeof fresh>(first);
  if (header?.kind !== KIND) throw refusal('is not the file of a comparison');
  if (header.candidate !== origin.candidate) throw refusal('was made with other code, prompts or settings');
  if (header.query !== origin.query)
    throw refusal('was made with another store, scope, period, limit, sample or price');
  // The break comes first, so that a line which a kill has cut short spoils no other.
  const add = (compared: ComparedCase): void => appendFileSync(path, `\n${JSON.stringify(compared)}`);
  return { began: header.began, finished: lines.flatMap(parsed<ComparedCase>), add };
}

/** Skips a truncated line, whose case is then decided again. */
function parsed<T>(line: string): T[] {
  try {
    return [JSON.parse(line)];
  } catch {
    return [];
  }
}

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
  const files = names.filter((name) => name.endsWith('.prompt')).sort();
  return files.map((name) => readFileSync(join(PROMPTS, name), 'utf8'));
}
