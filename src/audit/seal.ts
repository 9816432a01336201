import { createHmac, hash, randomUUID } from 'node:crypto';
import { digest } from '../core/records/digest.js';
import type { Quote, RecordPointer, Seal, StoredRecord } from '../core/records/record.js';

/** Cached, since every run uses the same secret. */
let latest: { secret: string; keyId: string } | undefined;

/** Names a secret without giving it away, so that a record says which one it needs. */
export function keyIdOf(secret: string): string {
  if (latest?.secret !== secret)
    latest = { secret, keyId: createHmac('sha256', secret).update('key id').digest('hex').slice(0, 8) };
  return latest.keyId;
}

function sha256(parts: unknown[]): string {
  return hash('sha256', JSON.stringify(parts), 'base64url');
}

/** Lets an erased record show whose it was to someone who knows that already, and to no one else. */
export function ownerProof(key: string, owner: string): string {
  return digest('owner', key, owner).slice(0, 12);
}

export function quoteDigest({ salt, text, source, at, owners }: Quote): string {
  return sha256([salt, text, source, at, owners]);
}

/**
 * A salted digest of all that an erasure destroys. The salt is erased too, so the digest cannot be used to test a
 * guess.
 */
export function contentDigest(record: StoredRecord): string {
  const { salt, revision, body, tags, owners, claim, measure, quotes = [] } = record;
  const context = quotes.map(({ seal, text, source }) =>
    seal ? [seal.digest, seal.owners] : [text, source, 'own words'],
  );
  return sha256([salt, revision, tags, owners, claim, measure, context, body]);
}

/** The hash of all that survives an erasure. With a secret it is an HMAC. */
export function hashOf({ format, key, type, at }: StoredRecord, seal: Omit<Seal, 'hash'>, secret?: string): string {
  const { trail, content, owners, after, category, keepUntil, keyId } = seal;
  const parts = [format, key, type, at, trail, content, owners, after, category, keepUntil, keyId];
  return secret === undefined
    ? sha256(parts)
    : createHmac('sha256', secret).update(JSON.stringify(parts)).digest('base64url');
}

/** A quotation that its owners' erasure can blank, in the record with this key. */
export function sealedQuote(key: string, quote: Quote): Quote {
  const salted = Object.assign({}, quote, { salt: randomUUID() });
  const owners = quote.owners.map((owner) => ownerProof(key, owner));
  return Object.assign(salted, { seal: { digest: quoteDigest(salted), owners } });
}

/** Identifies a whole seal, with no secret needed. */
export function sealId(record: StoredRecord, seal: Seal): string {
  return `${hashOf(record, seal)}${seal.hash}`;
}

export function sealed(
  plain: StoredRecord,
  terms: Pick<Seal, 'trail' | 'after' | 'category' | 'keepUntil'>,
  secret?: string,
): StoredRecord & { seal: Seal } {
  const quotes = plain.quotes?.map((quote) => (quote.owners.length === 0 ? quote : sealedQuote(plain.key, quote)));
  const record = { ...plain, ...(quotes && { quotes }), tags: [terms.trail, ...plain.tags], salt: randomUUID() };
  const seal = {
    ...terms,
    content: contentDigest(record),
    owners: record.owners.map((owner) => ownerProof(plain.key, owner)),
    ...(secret !== undefined && { keyId: keyIdOf(secret) }),
  };
  return { ...record, seal: { ...seal, hash: hashOf(record, seal, secret) } };
}

export function linkTo({ key, seal }: StoredRecord & { seal: Seal }): RecordPointer {
  return [key, seal.hash];
}
