import { createReadStream } from 'node:fs';
import { getHeapStatistics } from 'node:v8';
import { Unzip, UnzipInflate } from 'fflate';
import { HindsightError } from '../../core/errors.js';

/** A sheet is read whole, so a small heap lowers the limits. */
const HEAP_MIB = getHeapStatistics().heap_size_limit / 2 ** 20;
const MAX_MIB = Math.min(64, Math.floor(HEAP_MIB / 10));
const MAX_PARTS = 1000;
const MAX_CELLS = Math.min(5_000_000, Math.floor(HEAP_MIB) * 5000);
/** Deflate packs about 1,000 to 1 at most, so a chunk this small never unpacks far past the limit. */
const CHUNK_BYTES = 8 * 1024;

/** The XML files of a workbook, within the limits. The sizes that a zip file declares may be false, so they are counted. */
export async function unpackWorkbook(path: string): Promise<Map<string, Buffer>> {
  const parts = new Map<string, Uint8Array[]>();
  const unfinished = new Set<string>();
  let packed = 0;
  let unpacked = 0;
  const zip = new Unzip((file) => {
    if (!/\.xml(?:\.rels)?$/.test(file.name)) return;
    const chunks: Uint8Array[] = [];
    parts.set(file.name, chunks);
    unfinished.add(file.name);
    file.ondata = (error, chunk, last): void => {
      if (error) throw error;
      unpacked += chunk.length;
      chunks.push(chunk);
      if (last) unfinished.delete(file.name);
    };
    file.start();
  });
  zip.register(UnzipInflate);
  for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES })) {
    zip.push(chunk);
    packed += chunk.length;
    if (Math.max(packed, unpacked) > MAX_MIB * 2 ** 20) throw tooLarge(path, `${MAX_MIB} MiB, unpacked`);
    if (parts.size > MAX_PARTS) throw tooLarge(path, '1,000 parts');
  }
  zip.push(new Uint8Array(), true);
  if (unfinished.size > 0) throw new Error('it is cut short');

  const files = new Map([...parts].map(([name, chunks]) => [name, Buffer.concat(chunks)]));
  const cells = [...files.values()].reduce((sum, xml) => sum + countCells(xml.toString('latin1')), 0);
  if (cells > MAX_CELLS)
    throw tooLarge(path, `${MAX_CELLS.toLocaleString('en')} cells, with the empty ones between them`);
  return files;
}

/** The library fills a sheet's whole rectangle, so one far cell in a tiny file could take gigabytes. */
function countCells(xml: string): number {
  if (!xml.includes('sheetData')) return 0;
  let rows = 0;
  let columns = 0;
  // A cell that closes itself has a style at most, and takes no room.
  for (const [tag, kind] of xml.matchAll(/<(?:\w+:)?(row\b|c(?=\s[^<>]*[^/<>]>))[^<>]*/g)) {
    const [, letters = '', digits] = /\sr\s*=\s*["']([^\d"']*)([^"']*)/.exec(tag) ?? [];
    const column = [...letters.slice(0, 9)].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0);
    rows = Math.max(rows + Number(kind === 'row'), Number(digits) || 0);
    columns = Math.max(columns, column);
  }
  // An empty row costs about as much memory as four cells.
  return rows * Math.max(columns, 4);
}

function tooLarge(path: string, limit: string): HindsightError {
  const message = `${path} is past a workbook's limit of ${limit}. Save the sheet as CSV, which can be of any length.`;
  return new HindsightError('limit_exceeded', message);
}
