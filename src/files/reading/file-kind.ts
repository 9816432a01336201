import { stat } from 'node:fs/promises';
import { readChunks, unreadable } from './lines.js';
import { unusable } from './rows.js';

const SAVE = 'Save it as .xlsx or CSV.';
/** By their first bytes, because exports often carry the wrong ending. */
const OTHER_FORMATS: readonly [start: string, problem: string][] = [
  ['\xd0\xcf\x11\xe0', 'is an old Excel workbook (.xls), or has a password. Save it as .xlsx or CSV, without one.'],
  ['\x1f\x8b', 'is compressed with gzip. Unpack it.'],
  ['PAR1\x15', `is a Parquet file. ${SAVE}`],
  ['%PDF-', 'is a PDF. Export its table as .xlsx or CSV.'],
  ['SQLite format', 'is a database. Export a table as CSV.'],
  ['<?xml', `is XML. Open it in a spreadsheet program. ${SAVE}`],
  ['<html', `is a web page. Open it in a spreadsheet program. ${SAVE}`],
];

/** Throws for a path that holds neither a workbook nor text. */
export async function fileKind(path: string): Promise<'workbook' | 'text'> {
  const stats = await stat(path).catch((cause: unknown) => Promise.reject(unreadable(path, cause)));
  if (stats.isDirectory()) throw unusable(path, 'is a folder. Name a CSV, Excel or JSON Lines file in it.');
  if (!stats.isFile()) throw unusable(path, 'is a pipe or a device, which cannot be read twice. Save it to a file.');
  for await (const chunk of readChunks(path, 16)) {
    const start = chunk.toString('latin1');
    const [, problem] = OTHER_FORMATS.find(([bytes]) => start.startsWith(bytes)) ?? [];
    if (problem) throw unusable(path, problem);
    return start.startsWith('PK\x03\x04') ? 'workbook' : 'text';
  }
  return 'text';
}
