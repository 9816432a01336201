import type { ReportedOutcome } from '../../../core/domain/outcome.js';
import { normalizeWord } from '../../../core/domain/vocabulary.js';
import type { RecordEvent, SearchEntry, StoredRecord } from '../../../core/records/record.js';
import { revisionAt, tickOf } from '../../../core/records/revision.js';
import { eventLabel, judges, REPLACED } from '../text/features.js';
import { SKETCH_WORDS } from '../text/sketch.js';
import { lowerBound, viewAllocator } from './bits.js';
import { invert } from './inversion.js';
import { dimensionsOf, Vectors } from './vectors.js';

/** What the index takes from a record. A row with no entry removes its key. */
export type IndexRow = Pick<StoredRecord, 'key' | 'at' | 'revision' | 'entry' | 'events'>;

/** Over all rows of a block. The times are NaN if a row removes its key. */
interface BlockTotals {
  earliest: number;
  latest: number;
  length: number;
}

export const BLOCK_ROWS = 1024;
/** The most that a block's bytes, or its vectors' bytes, may take: each fits in one Firestore document. */
const MOST_BYTES = 900_000;
const SEEK_REACH = 32;
const NO_ROWS = new Uint16Array(0);
const HEADER_BYTES = 24;
const KEY_BYTES = 16;
const ROW_BYTES = 101;
const FEATURE_BYTES = 8;
const POSTING_BYTES = 6;
const OUTCOME_BYTES = 15;
/** The most that one character of a name takes in JSON. */
const NAME_BYTES = 6;

/** In place of a name: an outcome that withdraws the label before it, or the verdict too. */
export const WITHDRAWN = { label: -1, all: -2 };

/**
 * An inverted index of up to `BLOCK_ROWS` rows that never changes. Its arrays are views of one buffer, so a store can
 * keep the bytes and a new process can search them without parsing anything. `SearchEntry` explains the columns.
 */
export class Block {
  readonly size: number;
  /** NaN in a row that removes its key. */
  readonly at: Float64Array;
  /** Orders rows with one `at`. */
  readonly tick: Float64Array;
  readonly keys: Uint32Array;
  readonly thread: Uint32Array;
  readonly speaker: Uint32Array;
  readonly asks: Uint8Array;
  /** Four numbers for each row, as in `keys`. A case key is all zeros where the memory has none. */
  readonly fingerprints: Uint32Array;
  readonly caseKeys: Uint32Array;
  /** Each decision, policy and outcome label once. Columns refer to them by place, and to place 0 for none. */
  readonly names: readonly (string | null)[];
  readonly decision: Uint16Array;
  readonly policy: Uint16Array;
  readonly stance: Uint32Array;
  readonly sketch: Int32Array;
  readonly length: Float32Array;
  /** Sorted. The postings of `features[i]` are those from `starts[i]` to `starts[i + 1]` in `rows` and `values`. */
  readonly features: Uint32Array;
  readonly starts: Uint32Array;
  readonly values: Float32Array;
  readonly rows: Uint16Array;
  /** Every row's outcomes, oldest first within a row. `correct` is 1, -1 or, when not stated, 0. */
  readonly outcomes: { at: Float64Array; label: Int32Array; row: Uint16Array; correct: Int8Array };

  private anyThread?: boolean;
  private anyCaseKey?: boolean;
  private summed?: BlockTotals;
  private ended?: [row: number, at: number][];

  private constructor(
    readonly buffer: ArrayBuffer,
    readonly vectors?: Vectors,
  ) {
    const [size = 0, features = 0, postings = 0, outcomes = 0, names = 0] = new Uint32Array(buffer, 0, 5);
    const next = viewAllocator(buffer, HEADER_BYTES);
    this.size = size;
    this.at = next(Float64Array, size);
    this.tick = next(Float64Array, size);
    const at = next(Float64Array, outcomes);
    const label = next(Int32Array, outcomes);
    this.keys = next(Uint32Array, size * 4);
    this.fingerprints = next(Uint32Array, size * 4);
    this.caseKeys = next(Uint32Array, size * 4);
    this.thread = next(Uint32Array, size);
    this.speaker = next(Uint32Array, size);
    this.stance = next(Uint32Array, size);
    this.sketch = next(Int32Array, size * SKETCH_WORDS);
    this.length = next(Float32Array, size);
    this.features = next(Uint32Array, features);
    this.starts = next(Uint32Array, features + 1);
    this.values = next(Float32Array, postings);
    this.rows = next(Uint16Array, postings);
    this.decision = next(Uint16Array, size);
    this.policy = next(Uint16Array, size);
    this.outcomes = { at, label, row: next(Uint16Array, outcomes), correct: next(Int8Array, outcomes) };
    this.asks = next(Uint8Array, size);
    this.names = JSON.parse(Buffer.from(buffer, buffer.byteLength - names).toString());
  }

  /** From what `bytes` and `vectorBytes` gave. A block without its vectors is found by everything but meaning. */
  static fromBytes(bytes: Uint8Array, vectorBytes?: Uint8Array | null): Block {
    return new Block(ownBuffer(bytes), vectorBytes ? new Vectors(ownBuffer(vectorBytes)) : undefined);
  }

  /** As few blocks as hold the rows, in order. A block has the vectors of one embedder only. */
  static of(rows: readonly IndexRow[]): Block[] {
    const blocks: Block[] = [];
    let from = 0;
    let bytes = 0;
    let space: number | undefined;
    let vectorBytes = 0;
    rows.forEach(({ entry, events = [] }, i) => {
      const own =
        ROW_BYTES +
        (entry?.features.length ?? 0) * (FEATURE_BYTES + POSTING_BYTES) +
        ((entry?.decision?.length ?? 0) + (entry?.policy?.length ?? 0)) * NAME_BYTES +
        events.reduce((sum, { body }) => sum + OUTCOME_BYTES + Buffer.byteLength(body), 0);
      const vector = entry?.vector;
      const otherSpace = vector && space !== undefined && vector.space !== space;
      if (vector) vectorBytes = Vectors.bytesPerRow(dimensionsOf(vector));
      const full = i - from === BLOCK_ROWS || Math.max(bytes + own, (i - from + 1) * vectorBytes) > MOST_BYTES;
      if (i > from && (full || otherSpace)) {
        blocks.push(Block.build(rows.slice(from, i)));
        from = i;
        bytes = 0;
        space = undefined;
        if (!vector) vectorBytes = 0;
      }
      space ??= vector?.space;
      bytes += own;
    });
    if (from < rows.length) blocks.push(Block.build(rows.slice(from)));
    return blocks;
  }

  private static build(rows: readonly IndexRow[]): Block {
    const inversion = invert(rows.map(({ entry }) => entry));
    const outcomes = rows.reduce((sum, { events }) => sum + (events?.length ?? 0), 0);
    const counts = [rows.length, inversion.features.length, inversion.rows.length, outcomes];
    const places = new Map<string | undefined, number>([[undefined, 0]]);
    const namePlace = (name?: string): number => places.get(name) ?? places.set(name, places.size).size - 1;
    const decisions = rows.map(({ entry }) => namePlace(entry?.decision));
    const policies = rows.map(({ entry }) => namePlace(entry?.policy));
    const labels = rows.flatMap(({ events = [] }) => events.map((event) => labelPlace(event, namePlace)));
    const names = Buffer.from(JSON.stringify([...places.keys()]));
    const sizes = [ROW_BYTES, FEATURE_BYTES, POSTING_BYTES, OUTCOME_BYTES];
    const buffer = new ArrayBuffer(
      counts.reduce((sum, count, i) => sum + count * sizes[i]!, HEADER_BYTES + 4 + names.length),
    );
    new Uint32Array(buffer, 0, 5).set([...counts, names.length]);
    names.copy(new Uint8Array(buffer), buffer.byteLength - names.length);
    const block = new Block(buffer, Vectors.of(rows.map(({ entry }) => entry?.vector)));
    block.features.set(inversion.features);
    block.starts.set(inversion.starts);
    block.rows.set(inversion.rows);
    block.values.set(inversion.values);
    block.decision.set(decisions);
    block.policy.set(policies);
    block.outcomes.label.set(labels);
    const bytes = Buffer.from(buffer);
    const write = (column: Uint32Array, row: number, digest = ''): number =>
      bytes.write(digest, column.byteOffset + row * KEY_BYTES, KEY_BYTES, 'hex');
    let outcome = 0;
    rows.forEach(({ key, at, revision, entry, events = [] }, row) => {
      write(block.keys, row, key);
      block.at[row] = entry ? at : Number.NaN;
      block.tick[row] = tickOf(revision);
      for (const event of events) {
        block.outcomes.at[outcome] = event.at;
        const correct = judges(event, entry?.decision) ? event.correct : undefined;
        block.outcomes.correct[outcome] = Number(correct === true) - Number(correct === false);
        block.outcomes.row[outcome++] = row;
      }
      if (!entry) return;
      block.thread[row] = entry.turn?.thread ?? 0;
      block.speaker[row] = entry.turn?.speaker ?? 0;
      block.asks[row] = Number(entry.turn?.asks ?? false);
      write(block.fingerprints, row, entry.fingerprint ?? key);
      write(block.caseKeys, row, entry.caseKey);
      block.stance[row] = entry.stance;
      block.sketch.set(entry.sketch, row * SKETCH_WORDS);
      block.length[row] = entry.length;
    });
    return block;
  }

  get threaded(): boolean {
    this.anyThread ??= this.thread.some((thread) => thread !== 0);
    return this.anyThread;
  }

  get hasCaseKeys(): boolean {
    this.anyCaseKey ??= this.caseKeys.some((word) => word !== 0);
    return this.anyCaseKey;
  }

  get totals(): BlockTotals {
    this.summed ??= sumRows(this);
    return this.summed;
  }

  /** The rows whose memories another has replaced, and when. */
  get endings(): readonly [row: number, at: number][] {
    if (this.ended) return this.ended;
    const [high, low] = [REPLACED.high, REPLACED.low].map((feature) =>
      this.values.subarray(this.starts[this.seek(feature)]),
    );
    this.ended = Array.from(this.rowsWith(REPLACED.high), (row, i) => [row, high![i]! * REPLACED.unit + low![i]!]);
    return this.ended;
  }

  get byteLength(): number {
    return this.buffer.byteLength + (this.vectors?.buffer.byteLength ?? 0);
  }

  bytes(): Buffer {
    return Buffer.from(this.buffer);
  }

  vectorBytes(): Buffer | null {
    return this.vectors ? Buffer.from(this.vectors.buffer) : null;
  }

  keyAt(row: number): string {
    return this.digestAt(this.keys, row);
  }

  caseKeyAt(row: number): string | undefined {
    const { caseKeys } = this;
    const hasKey = caseKeys[row * 4]! | caseKeys[row * 4 + 1]! | caseKeys[row * 4 + 2]! | caseKeys[row * 4 + 3]!;
    return hasKey ? this.digestAt(caseKeys, row) : undefined;
  }

  isCopy(row: number, other: Block, otherRow: number): boolean {
    for (let i = 0; i < 4; i++)
      if (this.fingerprints[row * 4 + i] !== other.fingerprints[otherRow * 4 + i]) return false;
    return true;
  }

  /** Rows from which `of` would build this block again. */
  toRows(): IndexRow[] {
    const rows = Array.from(this.at, (at, row): IndexRow => {
      const head = { key: this.keyAt(row), at, revision: revisionAt(this.tick[row]!) };
      return Number.isNaN(at) ? head : { ...head, entry: this.entryAt(row) };
    });
    this.features.forEach((feature, f) => {
      for (let i = this.starts[f]!; i < this.starts[f + 1]!; i++) {
        const { features, values } = rows[this.rows[i]!]!.entry!;
        features.push(feature);
        values.push(this.values[i]!);
      }
    });
    const { outcomes, names } = this;
    outcomes.row.forEach((row, i) => {
      const [place, verdict] = [outcomes.label[i]!, outcomes.correct[i]!];
      const withdrawn: ReportedOutcome['withdrawn'] = place === WITHDRAWN.all ? ['label', 'correct'] : ['label'];
      const told = place < 0 ? { withdrawn } : { label: names[place] ?? undefined };
      const event = { id: '', at: outcomes.at[i]!, body: JSON.stringify(told), label: eventLabel(told) };
      rows[row]!.events = [...(rows[row]!.events ?? []), verdict === 0 ? event : { ...event, correct: verdict > 0 }];
    });
    return rows;
  }

  /** With no features yet. */
  private entryAt(row: number): SearchEntry {
    const thread = this.thread[row]!;
    return {
      features: [],
      values: [],
      length: this.length[row]!,
      fingerprint: this.digestAt(this.fingerprints, row),
      caseKey: this.caseKeyAt(row),
      decision: this.names[this.decision[row]!] ?? undefined,
      policy: this.names[this.policy[row]!] ?? undefined,
      stance: this.stance[row]!,
      sketch: [...this.sketch.subarray(row * SKETCH_WORDS, (row + 1) * SKETCH_WORDS)],
      turn: thread === 0 ? undefined : { thread, speaker: this.speaker[row]!, asks: this.asks[row] === 1 },
      vector: this.vectors?.at(row),
    };
  }

  private digestAt(column: Uint32Array, row: number): string {
    return Buffer.from(this.buffer, column.byteOffset + row * KEY_BYTES, KEY_BYTES).toString('hex');
  }

  has(row: number, feature: number): boolean {
    return this.rowsWith(feature).includes(row);
  }

  rowsWith(feature: number): Uint16Array {
    const i = this.seek(feature);
    return this.features[i] === feature ? this.rows.subarray(this.starts[i], this.starts[i + 1]) : NO_ROWS;
  }

  /** The place of the first feature that is not below this one. */
  seek(feature: number): number {
    const { features } = this;
    // Hashes are spread evenly, so the place is nearly always close to this guess, and fewer cache lines are read.
    const guess = Math.floor((feature / 2 ** 32) * features.length);
    const low = guess > SEEK_REACH && features[guess - SEEK_REACH]! < feature ? guess - SEEK_REACH : 0;
    const isNear = guess + SEEK_REACH < features.length && features[guess + SEEK_REACH]! >= feature;
    return lowerBound(features, feature, low, isNear ? guess + SEEK_REACH : features.length);
  }
}

function labelPlace(event: RecordEvent, namePlace: (name?: string) => number): number {
  if (event.label === undefined) return 0;
  const { label, withdrawn } = JSON.parse(event.body) as ReportedOutcome;
  if (withdrawn?.includes('label')) return withdrawn.includes('correct') ? WITHDRAWN.all : WITHDRAWN.label;
  return namePlace(label && normalizeWord(label));
}

function sumRows({ at, length: lengths, size }: Block): BlockTotals {
  let earliest = Number.POSITIVE_INFINITY;
  let latest = Number.NEGATIVE_INFINITY;
  let length = 0;
  for (let row = 0; row < size; row++) {
    earliest = Math.min(earliest, at[row]!);
    latest = Math.max(latest, at[row]!);
    length += lengths[row]!;
  }
  return { earliest, latest, length };
}

/** Typed views need an aligned start, so bytes that share their buffer are copied. */
function ownBuffer(bytes: Uint8Array): ArrayBuffer {
  return bytes.byteLength === bytes.buffer.byteLength ? (bytes.buffer as ArrayBuffer) : new Uint8Array(bytes).buffer;
}
