import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { HindsightError } from '../core/errors.js';
import { sizeOfJson } from '../core/input/json-size.js';
import type { Store } from '../core/ports/store.js';
import { DERIVED } from '../core/records/derived.js';
import { checkFormat, type StoredRecord } from '../core/records/record.js';
import { TWIN_ROWS } from '../core/records/twin-rows.js';
import { unreadable } from './reading/lines.js';

const START = '{"hindsightArchive":';
const HEADER = `${START}1}`;
/** Few enough that a page of the largest records fits a small heap. */
const PAGE = 50;
/** Several times what any record has. */
const LINE = { characters: 8 * 2 ** 20, values: 250_000 };

interface Trailer {
  end: { records: number; sha256: string };
}

/** A header, every record on a line of its own, and last their count and digest. */
export async function* archiveOf(store: Store, onRecords: (count: number) => void): AsyncGenerator<string> {
  const hash = createHash('sha256');
  let records = 0;
  yield `${HEADER}\n`;
  for (let page = await store.scan({ limit: PAGE }); page.length > 0; ) {
    // Twins cannot be made again, and a version would answer differently without them.
    const kept = page.filter(({ type }) => type === TWIN_ROWS || !DERIVED.includes(type));
    for (const record of kept) {
      const line = `${JSON.stringify(record)}\n`;
      hash.update(line);
      yield line;
    }
    records += kept.length;
    onRecords(kept.length);
    page = page.length < PAGE ? [] : await store.scan({ after: page.at(-1)?.key, limit: PAGE });
  }
  yield `${JSON.stringify({ end: { records, sha256: hash.digest('hex') } } satisfies Trailer)}\n`;
}

export async function isArchive(path: string): Promise<boolean> {
  const file = await stat(path).catch((cause: unknown) => Promise.reject(unreadable(path, cause)));
  return file.isFile() && (await text(createReadStream(path, { end: START.length + 2 }))).startsWith(START);
}

/** Damage may show only at the end, so read an archive through once before acting on it. */
export async function* readArchive(path: string): AsyncGenerator<StoredRecord> {
  const refusal = (problem: string): HindsightError =>
    new HindsightError('invalid_file', `The archive ${path} ${problem}. Export or copy it again.`);
  const hash = createHash('sha256');
  let [line, records, ended] = [0, 0, false];
  let unparsed: number | undefined;
  for await (const content of linesOf(path)) {
    if (++line === 1) checkHeader(path, content);
    if (line === 1 || content === '') continue;
    if (ended) throw refusal(`is damaged: line ${line} comes after its end`);
    if (unparsed) throw refusal(`is damaged at line ${unparsed}`);
    const item = parsed(content);
    if (!item) unparsed = line;
    else if ('end' in item) {
      ended = item.end?.records === records && item.end.sha256 === hash.digest('hex');
      if (!ended) throw refusal('is damaged: its records do not match its checksum');
    } else {
      checkFormat(item);
      hash.update(`${content}\n`);
      records++;
      yield item;
    }
  }
  if (!ended) throw refusal(`is cut short after ${records} records`);
}

/** Not `readline`, which from Node 24 also ends a line at U+2028 and U+2029: JSON leaves those unescaped. */
async function* linesOf(path: string): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let rest = '';
  for await (const chunk of createReadStream(path)) {
    const lines = decoder.decode(chunk, { stream: true }).split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    for (const line of lines) yield line.replace(/\r$/, '');
    if (rest.length > LINE.characters)
      throw new HindsightError('invalid_file', `The archive ${path} has a line over 8 MiB. Export or copy it again.`);
  }
  yield rest;
}

function checkHeader(path: string, header: string): void {
  if (!/^\{"hindsightArchive":(?!1\})\d+[,}]/.test(header)) return;
  throw new HindsightError('newer_format', `A later release wrote the archive ${path}. Upgrade genkitx-hindsight.`);
}

function parsed(line: string): StoredRecord | Trailer | undefined {
  if (line.length > LINE.values && sizeOfJson(line).values > LINE.values) return undefined;
  try {
    const item = JSON.parse(line);
    const isRecord = typeof item?.key === 'string' && typeof item.format === 'number' && Array.isArray(item.owners);
    return isRecord || item?.end ? item : undefined;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
