import type { DocumentData, DocumentSnapshot } from 'firebase-admin/firestore';
import { RECORD_FORMAT, type SearchEntry, type StoredRecord, tagsOf } from '../../core/records/record.js';
import { termsOf } from '../working-set.js';
import { LAYOUT_FORMAT } from './layout.js';

export type RecordHead = Omit<StoredRecord, 'body'>;

/** The fields that hold all of a record but its body. */
export const ROW_FIELDS = ['at', 'revision', 'measure', 'events', 'features', 'values', 'rest', 'type'];
/** A document takes 40,000 index entries. */
const MOST_TERMS = 2000;

/** The record's fields of a document. One that the record lacks is `undefined`. */
export function toDocumentFields(record: StoredRecord): DocumentData {
  const { at, revision, body, measure, events, entry, ...rest } = record;
  const { features, values, ...restOfEntry } = entry ?? ({} as Partial<SearchEntry>);
  const Values = values?.every((value) => Math.fround(value) === value) ? Float32Array : Float64Array;
  // Release 0.2.0 would change or erase a memory without its case row, so it is shown a format that it refuses.
  const guard = record.type === 'memory' && { format: Math.max(LAYOUT_FORMAT, rest.format), ownFormat: rest.format };
  return {
    type: undefined,
    at,
    revision,
    body,
    measure,
    tags: tagsOf(record),
    terms: entry && termsOf(record).slice(-MOST_TERMS),
    // Not as one JSON text, where escaping their bodies again could double their size.
    events: events && JSON.parse(JSON.stringify(events)),
    features: features && bytesOf(Uint32Array.from(features)),
    values: values && bytesOf(new Values(values)),
    rest: JSON.stringify({ ...rest, ...guard, entry: entry && restOfEntry }),
  };
}

/** What stays of a record that is dropped or has left a partition, so that other processes take it out of their indexes. */
export function trace(key: string): StoredRecord {
  return { format: RECORD_FORMAT, key, type: 'trace', revision: '0', at: 0, body: null, tags: [], owners: [] };
}

export function headFromDocument(data: DocumentData): RecordHead {
  const { ownFormat, ...rest } = JSON.parse(data.rest);
  const row: RecordHead = { ...rest, format: ownFormat ?? rest.format, at: data.at, revision: data.revision };
  if (data.measure !== undefined) row.measure = data.measure;
  if (data.events) row.events = data.events;
  if (row.entry) {
    const Values = data.values.length === data.features.length ? Float32Array : Float64Array;
    row.entry.features = Array.from(new Uint32Array(aligned(data.features)));
    row.entry.values = Array.from(new Values(aligned(data.values)));
  }
  return row;
}

export function recordFromDocument(snapshot: DocumentSnapshot | undefined): StoredRecord | undefined {
  const data = snapshot?.data();
  return data && !data.dropped ? { ...headFromDocument(data), body: data.body } : undefined;
}

function bytesOf(view: ArrayBufferView): Buffer {
  return Buffer.from(view.buffer, view.byteOffset, view.byteLength);
}

function aligned(bytes: Uint8Array): ArrayBuffer {
  return new Uint8Array(bytes).buffer;
}
