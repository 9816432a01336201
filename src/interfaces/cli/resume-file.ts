import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import type { ComparedCase } from '../../analysis/comparison/types.js';
import { HindsightError } from '../../core/errors.js';
import { writePrivateFile } from '../../files/private-file.js';

const KIND = 'genkitx-hindsight comparison 1';

/** Digests of what a comparison's answers depend on. */
export interface Origin {
  candidate: string;
  query: string;
}

interface Header extends Origin {
  kind: string;
  began: string;
}

export interface ResumeFile {
  /** When the comparison was first started. */
  began: string;
  finished: ComparedCase[];
  add(compared: ComparedCase): void;
}

/** Opens or makes the file of a comparison's finished cases: a header, and then a line of JSON for each. */
export async function openResumeFile(path: string, origin: Origin): Promise<ResumeFile> {
  const fresh: Header = { kind: KIND, ...origin, began: new Date().toISOString() };
  if (!existsSync(path)) await writePrivateFile(path, JSON.stringify(fresh));
  const [first = '', ...lines] = readFileSync(path, 'utf8').split('\n');
  const [header] = parsed<Header>(first);
  if (header?.kind !== KIND) throw refusal(path, 'is not the file of a comparison');
  if (header.candidate !== origin.candidate) throw refusal(path, 'was made with other code, prompts or settings');
  if (header.query !== origin.query)
    throw refusal(path, 'was made with another store, scope, period, limit, sample or price');
  return {
    began: header.began,
    finished: lines.flatMap(parsed<ComparedCase>),
    // The break comes first, so that a line which a kill has cut short spoils no other.
    add: (compared: ComparedCase): void => appendFileSync(path, `\n${JSON.stringify(compared)}`),
  };
}

/** Nothing for a line that was cut short, whose case is then decided again. */
function parsed<T>(line: string): T[] {
  try {
    return [JSON.parse(line)];
  } catch {
    return [];
  }
}

function refusal(path: string, cause: string): HindsightError {
  return new HindsightError('invalid_file', `--resume ${path} ${cause}. To start afresh, name a new file.`);
}
