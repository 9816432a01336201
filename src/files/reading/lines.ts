import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { HindsightError } from '../../core/errors.js';
import { MAX_ROW_BYTES, quoted, unusable } from './rows.js';

/** `text` is absent from a line past the limit on its size. */
export type Line = { line: number; text?: string };

export function* readChunks(path: string, size = 64 * 1024): Generator<Buffer> {
  let file: number | undefined;
  try {
    const stats = statSync(path);
    if (stats.isDirectory()) throw unusable(path, 'is a folder. Name a CSV, Excel or JSON Lines file in it.');
    if (!stats.isFile()) throw unusable(path, 'is a pipe or a device, which cannot be read twice. Save it to a file.');
    file = openSync(path, 'r');
    for (;;) {
      const chunk = Buffer.allocUnsafe(size);
      const length = readSync(file, chunk);
      if (length === 0) return;
      yield chunk.subarray(0, length);
    }
  } catch (cause) {
    if (cause instanceof HindsightError) throw cause;
    const { code, message } = cause as NodeJS.ErrnoException;
    const problem = code === 'ENOENT' ? 'does not exist' : `cannot be read (${message})`;
    throw unusable(path, `${problem}. Check the path.`, cause);
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

/** Not node:readline, which holds a line of any length, and from Node 24 ends one at U+2028, which JSON leaves bare. */
export function* readLines(
  path: string,
  { encoding = 'utf-8', maxBytes = MAX_ROW_BYTES, fatal = true },
): Generator<Line> {
  const decoder = decoderFor(encoding, fatal);
  let line = 0;
  let rest = '';

  function notText(badLine: number, cause?: unknown): HindsightError {
    const problem =
      decoder.encoding === 'utf-8'
        ? `UTF-8 text (line ${badLine}). Name its encoding, such as --encoding windows-1252 or --encoding utf-16le, or save it as "CSV UTF-8".`
        : `${decoder.encoding} text (line ${badLine}). Check --encoding.`;
    return unusable(path, `is not ${problem}`, cause);
  }

  function decode(chunk?: Buffer): string {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch (cause) {
      const readable = /^\ufffd*[^\ufffd]*/.exec(new TextDecoder(encoding).decode(chunk));
      throw notText(line + `${rest}${readable}`.split(/\r\n?|\n/).length, cause);
    }
  }

  function toLine(text: string): Line {
    if (++line === 1 && text.includes('\0')) throw notText(line);
    return Buffer.byteLength(text) > maxBytes ? { line } : { line, text };
  }

  for (const chunk of readChunks(path)) {
    const text = decode(chunk);
    if (rest.length > maxBytes && !/[\r\n]/.test(rest.at(-1) + text)) continue;
    // A return at the very end waits for the line feed that may follow it.
    const texts = (rest + text).split(/\r\n|\r(?!$)|\n/);
    rest = texts.pop() as string;
    yield* texts.map(toLine);
  }
  rest += decode();
  if (rest) yield toLine(rest.replace(/\r$/, ''));
}

function decoderFor(encoding: string, fatal: boolean): InstanceType<typeof TextDecoder> {
  try {
    return new TextDecoder(encoding, { fatal });
  } catch (cause) {
    const message = `--encoding must name an encoding, such as utf-8, windows-1252 or utf-16le, not ${quoted(encoding)}.`;
    throw new HindsightError('invalid_argument', message, { cause });
  }
}
