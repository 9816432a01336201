import type { Erasure } from '../ports/store.js';
import { DAY_MS } from '../time.js';
import { type ErasureMark, peopleOf, type Quote, type StoredRecord } from './record.js';
import { justAfter } from './revision.js';

/** Until when an audit record must be kept, by its own rule or by today's, whichever is later. */
function keptUntil({ seal, at }: StoredRecord, { keepDays = {} }: Erasure): number {
  const days = seal?.category === undefined ? undefined : keepDays[seal.category];
  return Math.max(
    seal?.keepUntil ?? Number.NEGATIVE_INFINITY,
    days === undefined ? Number.NEGATIVE_INFINITY : at + days * DAY_MS,
  );
}

/** Only audit records are ever kept against an erasure. */
function mustKeep(record: StoredRecord, erasure: Erasure): boolean {
  if (!record.seal) return false;
  const names = [...peopleOf(record), ...record.tags, ...(record.adopted?.tags ?? [])];
  const onHold = erasure.holds?.some((tag) => names.includes(tag));
  return onHold || keptUntil(record, erasure) > (erasure.now ?? erasure.at);
}

/** Whether all of a record is known to be from after the erasure was asked for. */
export function cameAfter({ began, events = [], revision }: StoredRecord, { askedBy }: Erasure): boolean {
  return began !== undefined && askedBy !== undefined && began > askedBy && events.every(({ id }) => id > revision);
}

/** What an erasure leaves of a record; the record itself where it changes nothing. */
export function erased(record: StoredRecord, erasure: Erasure): StoredRecord {
  const { owner, revision, asked = revision, at, late, only } = erasure;
  if (only && !only.includes(record.key)) return record;
  const waits = record.held?.some((mark) => mark.owner === owner && mark.revision === asked);
  const newer = late && record.revision > revision && !waits;
  const owns = !newer && !cameAfter(record, erasure) && peopleOf(record).includes(owner);
  const quoted = (quote: Quote): boolean =>
    quote.owners.includes(owner) && (!newer || (quote.at !== undefined && quote.at <= at));
  if (!owns && !record.quotes?.some(quoted)) return record;
  const mark: ErasureMark = { owner, revision: asked };
  const others = record.held?.filter((each) => each.owner !== owner) ?? [];
  if (mustKeep(record, erasure))
    return record.held?.some((each) => each.owner === owner) ? record : { ...record, held: [...others, mark] };
  if (owns) return tombstoneOf(record, mark, revision);
  const quotes = record.quotes?.map((quote): Quote => {
    if (!quoted(quote)) return quote;
    return { owners: [], text: null, ...(quote.seal && { seal: quote.seal, erasedBy: mark }) };
  });
  const { held: _held, ...rest } = record;
  return { ...rest, quotes, ...(others.length > 0 && { held: others }) };
}

/** A sealed record keeps its seal and its place in the trail, so that the trail still verifies. */
function tombstoneOf(
  { format, key, type, partition, seal, at, revision }: StoredRecord,
  mark: ErasureMark,
  erasure: string,
): StoredRecord {
  return {
    format,
    key,
    type,
    revision: revision > erasure ? justAfter(revision) : erasure,
    at: 0,
    body: null,
    tags: [],
    owners: [],
    ...(partition && { partition }),
    ...(seal && { seal, at, tags: [seal.trail], erasedBy: mark }),
  };
}
