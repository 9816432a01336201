import type { Store } from '../../core/ports/store.js';
import type { RecordPointer, Seal, StoredRecord } from '../../core/records/record.js';
import { TOKEN } from '../redaction.js';
import { hashOf, keyIdOf, sealId } from '../seal.js';
import type { Contents } from './inventory.js';

const PAGE = 500;
/** Keys are digests, so a scan is a random sample. With this many signed and none unsigned, the store always had a secret. */
const ENOUGH_SIGNED = 500;

export interface KeySurvey extends Contents {
  /** The seal of the latest signed record that was seen. */
  signed?: Seal;
}

export async function* recordsIn(store: Store): AsyncGenerator<StoredRecord> {
  for (let after: string | undefined; ; ) {
    const page = await store.scan({ after, limit: PAGE });
    yield* page;
    if (page.length < PAGE) return;
    after = page.at(-1)?.key;
  }
}

/**
 * The tokens among the records, and the seals that have no signature to check and can be vouched for. Where any record
 * is signed, those are only the ones that a signed record leads back to, or else removing the keyring would get a
 * forgery accepted. With `'all'`, they are all that `secrets` did not sign.
 */
export async function survey(
  records: AsyncIterable<StoredRecord>,
  secrets: readonly string[],
  extent?: 'all' | 'every token',
): Promise<KeySurvey> {
  const byId = new Map(secrets.map((secret) => [keyIdOf(secret), secret]));
  const tokens = new Set<string>();
  const unsigned = new Map<string, { id: string; after: RecordPointer[] }>();
  const named = new Set<string>();
  let latest: StoredRecord | undefined;
  let signed = 0;
  for await (const record of records) {
    const { seal, body, events = [] } = record;
    for (const text of [body, ...events.map((event) => event.body)])
      for (const token of text?.match(TOKEN) ?? []) tokens.add(Buffer.from(token).toString());
    if (!seal) continue;
    const secret = byId.get(seal.keyId ?? '');
    const intact = hashOf(record, seal, secret) === seal.hash;
    if (seal.keyId === undefined ? intact : secret === undefined && extent === 'all')
      unsigned.set(seal.hash, { id: sealId(record, seal), after: seal.after });
    if (seal.keyId === undefined) continue;
    if (intact) for (const [, hash] of seal.after) named.add(hash);
    if (record.at >= (latest?.at ?? record.at)) latest = record;
    if (++signed === ENOUGH_SIGNED && unsigned.size === 0 && !extent)
      return { tokens: [], seals: [], signed: latest?.seal };
  }
  for (const hash of named) for (const [, earlier] of unsigned.get(hash)?.after ?? []) named.add(earlier);
  const seals = [...unsigned].filter(([hash]) => extent === 'all' || signed === 0 || named.has(hash));
  return { tokens: [...tokens], seals: seals.map(([, { id }]) => id), signed: latest?.seal };
}
