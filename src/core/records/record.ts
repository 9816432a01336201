import { HindsightError } from '../errors.js';
import { digest } from './digest.js';
import { nextRevision } from './revision.js';

export const RECORD_FORMAT = 1;

/** The one shape that every store keeps. Features give it meaning; a store never reads `body`. */
export interface StoredRecord {
  format: number;
  /** A digest, unique in the store. */
  key: string;
  type: string;
  /** Of two writes to one key the higher revision wins, in whichever order they arrive. */
  revision: string;
  /** Milliseconds since 1970. Lists are in this order. */
  at: number;
  /** JSON, or null in a tombstone. */
  body: string | null;
  /** Digests under which `list` and `count` find the record. */
  tags: string[];
  /** Digests of the people whose erasure erases the record. They work as tags too. */
  owners: string[];
  /** A write to this key with another claim is a conflict. */
  claim?: string;
  /** A number that `count` adds up. */
  measure?: number;
  /** Appended and never edited, oldest first. They outlive a replaced body. */
  events?: RecordEvent[];
  /** Text copied from other records. Erasing one of its owners blanks it. */
  quotes?: Quote[];
  /** The search partition. A tombstone keeps it, so that other processes learn to drop the record. */
  partition?: string;
  entry?: SearchEntry;
  /** The keys of records that were derived from this one. Its erasure drops them. */
  feeds?: string[];
  /** In a person's record: the call that wrote it began at this time on the store's clock, or later. */
  began?: number;
  /** In a run's memory: what `monitor` counts it by. It is outside the body, so that no recall can return it. */
  monitored?: Monitored;
  /** In a memory: the facts that were links when it was written, so that a store can index them from the start. */
  links?: string[];
  /** Beside `links`: the fact that has the amount, which their history reads too. */
  amountFact?: string;
  /** In a run's memory: its links' figures as it saw them, for the risk estimate to learn from. */
  linkFigures?: object;
  /** In a run's memory: the key of its decision record. */
  audit?: string;
  /** In a memory that a person has decided: the keys of those overrides in the trail, oldest first. */
  overrides?: string[];
  /** The remaining fields are set only in audit records. */
  seal?: Seal;
  salt?: string;
  /** Erasures that a retention period or a legal hold has put off. */
  held?: ErasureMark[];
  erasedBy?: ErasureMark;
  /** In a record sealed with `UNKNOWN_OWNER`: the owners and tags found since, for erasure and legal holds. */
  adopted?: Pick<StoredRecord, 'owners' | 'tags'>;
}

export interface Monitored {
  /** By monitored fact: the case's value, or its band. */
  groups?: Record<string, string>;
  /** In a category with a holdout. `unit` is a hash of whom the arm was chosen for, if they can have several cases. */
  arm?: { heldOut: boolean; unit?: number };
  /** The estimate's probability, as the run was decided. */
  risk?: number;
}

/** The owner of an outcome that was recorded while its memory could not be read. */
export const UNKNOWN_OWNER = digest('unknown owner');

/** Points to an earlier audit record. */
export type RecordPointer = [key: string, hash: string];

/** What an audit record keeps even when it is erased. It holds digests only. */
export interface Seal {
  /** The tag of the tenant's trail. */
  trail: string;
  after: RecordPointer[];
  content: string;
  owners: string[];
  category?: string;
  keepUntil?: number;
  keyId?: string;
  hash: string;
}

export interface ErasureMark {
  owner: string;
  revision: string;
}

export interface RecordEvent {
  /** A revision. Appending one id twice counts once. */
  id: string;
  at: number;
  body: string;
  /** What search knows of an outcome: a hash of its label, and whether the decision was right. */
  label?: number;
  correct?: boolean;
  /** A hash of the decision that `correct` judged, where that was known. */
  judged?: number;
}

export interface Quote {
  owners: string[];
  text: string | null;
  /** The id of the memory or lesson that is quoted. */
  source?: string;
  /** The keys of the records that are quoted. */
  of?: string[];
  /** The time of the quoted memory. A later record may quote it before an erasure has reached every machine. */
  at?: number;
  /** In an audit record, a quote that can be erased has a salt and a seal of its own. */
  salt?: string;
  seal?: { digest: string; owners: string[] };
  erasedBy?: ErasureMark;
}

/** What search knows of a memory: hashes and numbers, and none of its text. */
export interface SearchEntry {
  /** Of the text analysis that made it. Absent before format 2. */
  version?: number;
  /** Unsigned 32-bit hashes of words, labels and fact names, each with the value at the same place in `values`. */
  features: number[];
  values: number[];
  /** How many words the text has. */
  length: number;
  /** A full digest of the text, the facts and the decision. Memories that share it are copies. */
  fingerprint?: string;
  /** A full digest of the memory's `caseId`, as in its `StoredCaseRow`. */
  caseKey?: string;
  /** In lower case. */
  decision?: string;
  /** Of a run: its `policyVersion`, or "". */
  policy?: string;
  /** Equal for memories with the same facts and decision. Only those can be near-duplicates. */
  stance: number;
  /** Close for memories with nearly the same words. */
  sketch: number[];
  /** For a memory in a thread: its label, the word before the colon in "Agent: …", and whether it asks something. */
  turn?: { thread: number; speaker: number; asks: boolean };
  vector?: EntryVector;
}

/** An embedding of length 1: each signed byte of `bytes` (base64), times `scale`. */
export interface EntryVector {
  /** A hash of the embedder's id and the number of dimensions. */
  space: number;
  scale: number;
  bytes: string;
}

/** `seen` is the revision that it replaces, where that is known. */
export function newRecord(
  head: Pick<StoredRecord, 'key' | 'type' | 'at'> & Partial<StoredRecord>,
  body: unknown,
  seen?: string,
): StoredRecord & { body: string } {
  const revision = head.revision ?? nextRevision(seen);
  return { format: RECORD_FORMAT, tags: [], owners: [], ...head, revision, body: JSON.stringify(body) };
}

export function quotedTag(owner: string): string {
  return `q${owner}`;
}

export function heldTag(trail: string): string {
  return `h${trail}`;
}

export function peopleOf({ owners, adopted }: Pick<StoredRecord, 'owners' | 'adopted'>): string[] {
  return adopted ? [...owners, ...adopted.owners] : owners;
}

/** Every tag under which a store must list the record. */
export function tagsOf(record: StoredRecord): string[] {
  const quoted = record.quotes?.flatMap((quote) => quote.owners.map(quotedTag)) ?? [];
  const held = record.held && record.seal ? [heldTag(record.seal.trail)] : [];
  return [...new Set([...record.tags, ...peopleOf(record), ...quoted, ...held])];
}

/** A record that is not a tombstone. */
export type LiveRecord = StoredRecord & { body: string };

export function isLive(record: StoredRecord | undefined): record is LiveRecord {
  return record !== undefined && record.body !== null;
}

export function checkFormat(record: Pick<StoredRecord, 'format' | 'key'>): void {
  if (record.format <= RECORD_FORMAT) return;
  throw new HindsightError(
    'newer_format',
    `Record ${record.key} has format ${record.format}, and this release reads formats up to ${RECORD_FORMAT}. Upgrade genkitx-hindsight.`,
  );
}

export function bodyOf<T>(record: StoredRecord & { body: string }): T {
  checkFormat(record);
  return JSON.parse(record.body) as T;
}
