import type { Store } from '../core/ports/store.js';
import type { StoredRecord } from '../core/records/record.js';

const MOST_PROBLEMS = 1000;

const MESSAGES = {
  edited: 'was changed after it was written, or was not written by this package',
  rewritten: 'is not the one that a later record or the checkpoint names',
  missing: 'is gone',
  hidden: 'is in the store, but has been taken out of the listing or moved in it',
  blanked: 'was blanked, in whole or in part, with no erasure to account for it or inside its retention period',
  unsigned: 'is not signed with any secret of this instance',
  memory: 'is a memory that does not agree with the audit records of its run',
};

export interface Problem {
  code: keyof typeof MESSAGES;
  /** The record's key in the store. */
  key: string;
  /** Present where it can still be read. */
  runId?: string;
  message: string;
}

/** What reading a record throws when it has lost its shape. */
export function isMalformed(error: unknown): boolean {
  return error instanceof SyntaxError || error instanceof TypeError;
}

/** A body that has been tampered with need not be JSON. */
function runIdOf({ body }: StoredRecord): string | undefined {
  const [, quoted] = /^\{"(?:runId|id)":("(?:[^"\\\p{Cc}]|\\["\\bfnrt]|\\u[\da-f]{4}){1,512}")/u.exec(body ?? '') ?? [];
  return quoted && JSON.parse(quoted);
}

/** One problem for each record, the first that was found. */
export class Problems {
  private readonly byKey = new Map<string, Problem>();

  get found(): Problem[] {
    return [...this.byKey.values()];
  }

  add(code: Problem['code'], record: StoredRecord | string, runId?: string, detail = ''): void {
    const key = typeof record === 'string' ? record : record.key;
    const run = runId ?? (typeof record === 'string' ? undefined : runIdOf(record));
    const known = this.byKey.get(key);
    const namesItsRun = known?.code === code && known.runId === undefined && run !== undefined;
    if (known ? !namesItsRun : this.byKey.size === MOST_PROBLEMS) return;
    const message = `Record ${key}${run === undefined ? '' : ` of run ${run}`} ${MESSAGES[code]}${detail}.`;
    this.byKey.set(key, { code, key, ...(run !== undefined && { runId: run }), message });
  }

  has(key: string): boolean {
    return this.byKey.has(key);
  }

  missing(key: string, namedBy?: StoredRecord): void {
    const by = namedBy
      ? `the record of ${new Date(namedBy.at).toJSON()} (${runIdOf(namedBy) ?? namedBy.key})`
      : 'the checkpoint';
    this.add('missing', key, undefined, `, and ${by} names it`);
  }
}

/** Whether the listing has the record at the place that its own time gives it. */
export async function isListed(
  store: Pick<Store, 'list'>,
  tag: string,
  { key, at, revision }: StoredRecord,
): Promise<boolean> {
  const after = { at, revision: revision.slice(0, -1) };
  return (await store.list({ tag, after, until: at, limit: 4, order: 'oldest' })).some((record) => record.key === key);
}

/** Whether the listing lacks a record that is still as it was read. One replaced or erased a moment ago has only moved. */
export async function isHidden(
  store: Pick<Store, 'get' | 'list'>,
  tag: string,
  record: StoredRecord,
): Promise<boolean> {
  if (await isListed(store, tag, record)) return false;
  const [current] = await store.get([record.key]);
  return current?.revision === record.revision;
}
