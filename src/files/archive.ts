import { createHash } from 'node:crypto';
import { HindsightError } from '../core/errors.js';
import { sizeOfJson } from '../core/input/json-size.js';
import type { Store } from '../core/ports/store.js';
import { DERIVED } from '../core/records/derived.js';
import { checkFormat, type StoredRecord } from '../core/records/record.js';
import { TWIN_ROWS } from '../core/records/twin-rows.js';
import { readChunks, readLines } from './reading/lines.js';

const START = '{"hindsightArchive":';
/** Few enough that a page of the largest records fits a small heap. */
const PAGE = 50;
/** Several times what any record has. */
const LINE = { bytes: 8 * 2 ** 20, values: 250_000 };

interface Trailer {
  end: { records: number; sha256: string };
}

/** A header, every record on a line of its own, and last their count and digest. */
export async function* archiveLines(store: Store, onRecords: (count: number) => void): AsyncGenerator<string> {
  const hash = createHash('sha256');
  let records = 0;
  yield `${START}1}\n`;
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

export function isArchive(path: string): boolean {
  const [start] = readChunks(path, 32);
  return new TextDecoder().decode(start).startsWith(START);
}

/** Damage may show only at the end, so read an archive through once before acting on it. */
export function* readArchive(path: string): Generator<StoredRecord> {
  const refusal = (problem: string): HindsightError =>
    new HindsightError('invalid_file', `The archive ${path} ${problem}. Export or copy it again.`);
  const hash = createHash('sha256');
  let [records, ended] = [0, false];
  let unparsed: number | undefined;
  // Bytes that are no text show in the checksum.
  for (const { line, text } of readLines(path, { maxBytes: LINE.bytes, fatal: false })) {
    if (text === undefined) throw refusal('has a line over 8 MiB');
    if (line === 1 && /^\{"hindsightArchive":(?!1\})\d+[,}]/.test(text)) {
      throw new HindsightError('newer_format', `A later release wrote the archive ${path}. Upgrade genkitx-hindsight.`);
    }
    if (line === 1 || text === '') continue;
    if (ended) throw refusal(`is damaged: line ${line} comes after its end`);
    if (unparsed) throw refusal(`is damaged at line ${unparsed}`);
    const item = parsed(text);
    if (!item) unparsed = line;
    else if ('end' in item) {
      ended = item.end?.records === records && item.end.sha256 === hash.digest('hex');
      if (!ended) throw refusal('is damaged: its records do not match its checksum');
    } else {
      checkFormat(item);
      hash.update(`${text}\n`);
      records++;
      yield item;
    }
  }
  if (!ended) throw refusal(`is cut short after ${records} records`);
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
