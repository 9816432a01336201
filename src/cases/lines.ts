import { createReadStream } from 'node:fs';
import { HindsightError } from '../core/errors.js';
import { MAX_ROW_BYTES, quoted } from './rows.js';

/** `text` is absent from a line past the limit on a row's size. */
export type Line = { line: number; bytes: number; text?: string };

/** Without an `encoding`, the file is UTF-8. */
export type TextFile = { path: string; encoding?: string };

/** The file's lines, a batch at a time. They are split before they are decoded, so that a bad byte has a line. */
export async function* readLines({ path, encoding }: TextFile): AsyncGenerator<Line[]> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  let line = 0;
  let parts: Buffer[] = [];
  let bytes = 0;
  let afterReturn = false;

  function add(part: Buffer): void {
    bytes += part.length;
    if (bytes <= MAX_ROW_BYTES) parts.push(part);
  }

  function finish(): Line {
    const next: Line = { line: ++line, bytes };
    try {
      if (bytes <= MAX_ROW_BYTES) next.text = decoder.decode(parts.length === 1 ? parts[0] : Buffer.concat(parts));
    } catch (cause) {
      throw notText(path, encoding, line, cause);
    }
    if (line === 1 && next.text?.includes('\0')) throw notText(path, encoding, line);
    parts = [];
    bytes = 0;
    return next;
  }

  for await (const chunk of encoding ? asUtf8(path, encoding) : readChunks(path)) {
    const batch: Line[] = [];
    let start = 0;
    for (let end = 0; end < chunk.length; end++) {
      const byte = chunk[end];
      if (byte === 13 || (byte === 10 && !afterReturn)) {
        add(chunk.subarray(start, end));
        batch.push(finish());
      }
      if (byte === 13 || byte === 10) start = end + 1;
      afterReturn = byte === 13;
    }
    add(chunk.subarray(start));
    yield batch;
  }
  if (bytes > 0) yield [finish()];
}

/** The encoding's standard name, or nothing for UTF-8. */
export function checkEncoding(label: string = 'utf-8'): string | undefined {
  try {
    const { encoding } = new TextDecoder(label);
    return encoding === 'utf-8' ? undefined : encoding;
  } catch (cause) {
    const message = `--encoding must name an encoding, such as utf-8, windows-1252 or utf-16le, not ${quoted(label)}.`;
    throw new HindsightError('invalid_argument', message, { cause });
  }
}

async function* asUtf8(path: string, encoding: string): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  try {
    // Without `stream`, some releases of Node read windows-1252 as Latin-1, which has no "€" and no curly quotes.
    for await (const chunk of readChunks(path)) yield Buffer.from(decoder.decode(chunk, { stream: true }));
    yield Buffer.from(decoder.decode());
  } catch (cause) {
    if (cause instanceof HindsightError) throw cause;
    throw notText(path, encoding, undefined, cause);
  }
}

async function* readChunks(path: string): AsyncGenerator<Buffer> {
  try {
    yield* createReadStream(path);
  } catch (cause) {
    throw unreadable(path, cause);
  }
}

export function unreadable(path: string, cause: unknown): HindsightError {
  const { code, message } = cause as NodeJS.ErrnoException;
  const problem = code === 'ENOENT' ? 'does not exist' : `cannot be read (${message})`;
  return new HindsightError('invalid_file', `${path} ${problem}. Check the path.`, { cause });
}

function notText(path: string, encoding = 'UTF-8', line?: number, cause?: unknown): HindsightError {
  const cure =
    encoding === 'UTF-8'
      ? 'Name its encoding, such as --encoding windows-1252 or --encoding utf-16le, or save it as "CSV UTF-8".'
      : 'Check --encoding.';
  const message = `${path} is not ${encoding} text${line ? ` (line ${line})` : ''}. ${cure}`;
  return new HindsightError('invalid_file', message, { cause });
}
