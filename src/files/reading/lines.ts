import { createReadStream } from 'node:fs';
import { HindsightError } from '../../core/errors.js';
import { MAX_ROW_BYTES, quoted } from './rows.js';

/** `text` is absent from a line past the limit on a row's size. */
export type Line = { line: number; bytes: number; text?: string };
export type TextFile = { path: string; encoding: string };

const LINE_END = /\r\n?|\n/;

/** The file's lines, a batch at a time. Unlike node:readline, it never holds more of a line than the limit. */
export async function* readLines({ path, encoding }: TextFile): AsyncGenerator<Line[]> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  let line = 0;
  let rest = '';

  function decode(chunk?: Buffer): string {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch (cause) {
      const readable = /^\ufffd*[^\ufffd]*/.exec(new TextDecoder(encoding).decode(chunk));
      throw notText(path, encoding, line + `${rest}${readable}`.split(LINE_END).length, cause);
    }
  }

  function toLine(text: string): Line {
    const bytes = Buffer.byteLength(text);
    if (++line === 1 && text.includes('\0')) throw notText(path, encoding, line);
    return bytes > MAX_ROW_BYTES ? { line, bytes } : { line, bytes, text };
  }

  for await (const chunk of readChunks(path)) {
    // A return at the very end waits for the line feed that may follow it.
    const texts = (rest + decode(chunk)).split(/\r\n|\r(?!$)|\n/);
    rest = (texts.pop() as string).slice(-MAX_ROW_BYTES - 2);
    yield texts.map(toLine);
  }
  rest += decode();
  if (rest) yield [toLine(rest.replace(/\r$/, ''))];
}

/** The encoding's standard name. */
export function checkEncoding(label: string = 'utf-8'): string {
  try {
    return new TextDecoder(label).encoding;
  } catch (cause) {
    const message = `--encoding must name an encoding, such as utf-8, windows-1252 or utf-16le, not ${quoted(label)}.`;
    throw new HindsightError('invalid_argument', message, { cause });
  }
}

export async function* readChunks(path: string, highWaterMark?: number): AsyncGenerator<Buffer> {
  try {
    yield* createReadStream(path, { highWaterMark });
  } catch (cause) {
    throw unreadable(path, cause);
  }
}

export function unreadable(path: string, cause: unknown): HindsightError {
  const { code, message } = cause as NodeJS.ErrnoException;
  const problem = code === 'ENOENT' ? 'does not exist' : `cannot be read (${message})`;
  return new HindsightError('invalid_file', `${path} ${problem}. Check the path.`, { cause });
}

function notText(path: string, encoding: string, line: number, cause?: unknown): HindsightError {
  const problem =
    encoding === 'utf-8'
      ? `UTF-8 text (line ${line}). Name its encoding, such as --encoding windows-1252 or --encoding utf-16le, or save it as "CSV UTF-8".`
      : `${encoding} text (line ${line}). Check --encoding.`;
  return new HindsightError('invalid_file', `${path} is not ${problem}`, { cause });
}
