import { ReadableStream } from 'node:stream/web';
import { everyRow, listCases } from '../../analysis/reports/listing.js';
import { type Row, readRows } from '../../analysis/reports/memories.js';
import { HindsightError } from '../../core/errors.js';
import { memoriesAsCsv } from '../../files/spreadsheet.js';
import { listQuery } from './list-query.js';
import type { Visit } from './visit.js';

/** The list as a spreadsheet. A failure before the first line is a page, and a later one breaks the download off. */
export async function download(visit: Visit): Promise<{ name: string; body: ReadableStream<Uint8Array> }> {
  const { runtime, report, degraded } = visit;
  const query = { ...listQuery(visit), sort: undefined, after: undefined, isThorough: true };
  const found = query.text === undefined ? undefined : await listCases(runtime, query, report);
  const pages = (): AsyncIterable<Row[]> => (found ? readRows(runtime.store, found.hits) : everyRow(runtime, query));
  const csv = memoriesAsCsv(runtime.store, pages);
  const next = async (): Promise<string | undefined> => {
    const { value } = await csv.next();
    if (degraded.has('store'))
      throw new HindsightError('store_unavailable', 'Not every case can be read now. Export the list later.');
    return value;
  };
  async function* lines(header?: string): AsyncGenerator<Uint8Array> {
    for (let text = header; text !== undefined; text = await next()) yield Buffer.from(text);
  }
  return { name: found?.isPartial ? 'some-cases.csv' : 'cases.csv', body: ReadableStream.from(lines(await next())) };
}
