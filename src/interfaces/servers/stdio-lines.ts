import { messageOf } from '../../core/errors.js';
import { parseRequest, REQUEST_BYTES, requestTooLarge } from '../operations/size.js';

const NEWLINE = 10;
const INVALID_REQUEST = -32_600;
/** Clients write a request's id before its parameters or after them, so it is at one end of the line. */
const END_BYTES = 256;
const ID = String.raw`"id"\s*:\s*(-?(?:0|[1-9]\d*)|"[ !#-[\]-~]*")\s*`;
const MEMBER = String.raw`\s*"\w+"\s*:\s*"[^"]*"\s*`;
const ID_FIRST = new RegExp(String.raw`^\s*\{(?:${MEMBER},)*\s*${ID},`);
const ID_LAST = new RegExp(String.raw`,\s*${ID}(?:,${MEMBER})*\}\s*$`);

/** A line to serve, or the JSON-RPC error that answers it. Each ends in a newline. */
export type CheckedLine = { request: string } | { refusal: string };

/** The lines of a stream. Of one that is past the limit, only the start and the end are ever held. */
export async function* checkedLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<CheckedLine> {
  let parts: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(NEWLINE, start);
      const part = chunk.subarray(start, newline < 0 ? undefined : newline);
      start += part.length + 1;
      bytes += part.length;
      parts.push(part);
      if (bytes > REQUEST_BYTES) {
        const held = Buffer.concat(parts);
        parts = [held.subarray(0, END_BYTES), held.subarray(-END_BYTES)];
      }
      if (newline < 0) break;
      const line = Buffer.concat(parts).toString();
      if (bytes > REQUEST_BYTES) yield refusalOf(line, requestTooLarge());
      else if (line.trim() !== '') yield checked(line);
      [parts, bytes] = [[], 0];
    }
  }
}

function checked(line: string): CheckedLine {
  try {
    parseRequest(line);
    return { request: `${line}\n` };
  } catch (error) {
    return refusalOf(line, error);
  }
}

function refusalOf(line: string, error: unknown): CheckedLine {
  const [, id = 'null'] = ID_FIRST.exec(line.slice(0, END_BYTES)) ?? ID_LAST.exec(line.slice(-END_BYTES)) ?? [];
  const answer = { jsonrpc: '2.0', id: JSON.parse(id), error: { code: INVALID_REQUEST, message: messageOf(error) } };
  return { refusal: `${JSON.stringify(answer)}\n` };
}
