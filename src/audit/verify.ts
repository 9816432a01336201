import { LRUCache } from 'lru-cache';
import { checkTenant } from '../core/domain/scope.js';
import { HindsightError } from '../core/errors.js';
import { checkBoolean, checkKeys, invalid, optional } from '../core/input/arguments.js';
import { whole } from '../core/records/pages.js';
import type { RecordPointer, StoredRecord } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { checkedPages, isListed } from './checked-pages.js';
import { trailTag } from './ends.js';
import { HoldCheck } from './hold-check.js';
import { checkMemories, checkOverridden } from './memory-check.js';
import { type Problem, Problems } from './problems.js';
import { RecordCheck } from './record-check.js';

const PAGE = 200;
/** Records name recent ones, so nearly every link is checked against this many without a read. */
const REMEMBERED = 5000;

/** The ends of a trail at one time. Keep it where the store's administrators cannot write. */
export interface Checkpoint {
  tenantId: string;
  at: string;
  heads: RecordPointer[];
}

export interface VerifyQuery {
  tenantId?: string;
  checkpoint?: Checkpoint;
  /** Accepts every record that has no signature. Anyone can forge those. */
  allowUnsigned?: boolean;
}

export interface Verification {
  ok: boolean;
  /** Records of every kind in the trail: decisions, outcomes, erasures and holds. */
  checked: number;
  /** The first 1,000. */
  problems: Problem[];
  /** Given to a later `verify`, it proves that all that was checked here is still there, unchanged. */
  checkpoint: Checkpoint;
  /** Records from before the store had a secret, or from a lost one. They are known to be unchanged only since `at`. */
  vouched?: { records: number; at: string };
}

export async function verify(runtime: Runtime, query: VerifyQuery = {}): Promise<Verification> {
  checkKeys('verify', query, ['tenantId', 'checkpoint', 'allowUnsigned']);
  const tenantId = checkTenant(query.tenantId);
  const anchors = query.checkpoint === undefined ? [] : headsOf(query.checkpoint, tenantId);
  const store = whole(runtime.store);
  const problems = new Problems();
  const tag = trailTag(tenantId);
  const trust = await runtime.keys.trust();
  const check = new RecordCheck(
    store,
    tag,
    trust,
    optional('allowUnsigned', query.allowUnsigned, checkBoolean),
    problems,
    runtime.now,
  );
  const hashes = new LRUCache<string, string>({ max: REMEMBERED });
  const heads = new Map<string, string>();
  /** Named before they were listed, as happens when clocks differ. */
  const early = new Set<string>();
  const holds = new HoldCheck();
  let checked = 0;

  const follow = async (links: readonly { link: RecordPointer; from?: StoredRecord }[]): Promise<void> => {
    const unknown = [...new Set(links.map(({ link: [key] }) => key).filter((key) => !hashes.has(key)))];
    const found = new Map((await store.get(unknown)).map((record, i) => [unknown[i], record]));
    for (const {
      link: [key, hash],
      from,
    } of links) {
      const record = found.get(key);
      const actual = hashes.get(key) ?? record?.seal?.hash;
      if (actual === undefined) problems.missing(key, from);
      else if (actual !== hash) problems.add('rewritten', record ?? (await store.get([key]))[0] ?? key);
      else if (record && !(await isListed(store, tag, record))) problems.add('hidden', record);
      if (from && !heads.delete(key) && record && record.at >= from.at) early.add(key);
    }
  };

  for await (const page of checkedPages(store, tag, problems)) {
    checked += page.filter(({ type }) => type !== 'closing').length;
    const sound = await check.records(page);
    holds.see(sound);
    await checkOverridden(store, sound, problems);
    for (const { key, seal } of page) {
      if (!seal) continue;
      hashes.set(key, seal.hash);
      if (!early.delete(key)) heads.set(key, seal.hash);
    }
    // The links of a record that fails its own check would only point at innocent ones.
    await follow(sound.flatMap((from) => from.seal?.after.map((link) => ({ link, from })) ?? []));
    await new Promise(setImmediate);
  }
  for (let from = 0; from < anchors.length; from += PAGE)
    await follow(anchors.slice(from, from + PAGE).map((link) => ({ link })));
  await holds.check(store, tenantId, problems);
  await checkMemories(store, tenantId, problems);
  const checkpoint = { tenantId, at: new Date(runtime.now()).toISOString(), heads: [...heads] };
  const [records, at] = [check.vouched.size, new Date(trust.vouchedAt ?? runtime.now()).toISOString()];
  return {
    ok: problems.found.length === 0,
    checked,
    problems: problems.found,
    checkpoint,
    ...(records > 0 && { vouched: { records, at } }),
  };
}

function headsOf(checkpoint: Checkpoint, tenantId: string): RecordPointer[] {
  const isLink = (link: unknown): boolean =>
    Array.isArray(link) && /^[\da-f]{32}$/.test(link[0]) && typeof link[1] === 'string';
  if (!Array.isArray(checkpoint?.heads) || !checkpoint.heads.every(isLink))
    throw invalid('checkpoint', 'one that verify returned', checkpoint);
  if (checkpoint.tenantId === tenantId) return checkpoint.heads;
  throw new HindsightError('invalid_argument', "This checkpoint is another tenant's. Pass its tenantId.");
}
