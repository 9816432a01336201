import { type CheckedScope, ownersOf, partitionOf } from '../../core/domain/scope.js';
import { HindsightError } from '../../core/errors.js';
import { derivedTag } from '../../core/records/derived.js';
import { digest } from '../../core/records/digest.js';
import { pagesOf, strictReader } from '../../core/records/pages.js';
import { bodyOf, isLive, newRecord, type StoredRecord } from '../../core/records/record.js';
import { eraseTwins, shortKey, TWIN_ROWS, type TwinRow, twinsTag } from '../../core/records/twin-rows.js';
import type { Runtime } from '../../core/runtime.js';
import { type Fit, type Snapshot, settingsDigest } from './fit.js';
import type { Model } from './model/model.js';

const RECORDS_PER_READ = 200;

/** The version that has won so far under one set of settings, and the outcomes as of its latest challenger. */
export interface Champion extends Snapshot {
  settings: string;
  version: string;
}

/** Which of a scope's versions runs use. */
export interface Head {
  pinned?: string;
  /**
   * One for each set of settings, latest last, so that old and new instances in a rolling deployment do not keep
   * swapping.
   */
  champions: Champion[];
}

export interface HeadState {
  head: Head;
  revision?: string;
  /** The champion for this instance's settings. */
  champion?: Champion;
  /** The revision of the tenant's latest erasure. */
  epoch: string;
}

const headKey = (scope: CheckedScope): string => digest('estimate head', partitionOf(scope));
export const versionsTag = (scope: CheckedScope): string => digest('estimate versions', partitionOf(scope));
const versionKey = (scope: CheckedScope, version: string): string => digest('estimate', partitionOf(scope), version);
const twinsKey = ({ tenantId, category, userId }: CheckedScope, version: string): string =>
  digest(TWIN_ROWS, tenantId, category, userId, version);

export async function readHead(runtime: Runtime, scope: CheckedScope): Promise<HeadState> {
  const [record, epoch] = await strictReader(runtime.store).get([headKey(scope), derivedTag(scope.tenantId)]);
  const head = isLive(record) ? bodyOf<Head>(record) : { champions: [] };
  const settings = settingsDigest(runtime.category(scope.category));
  const champion = head.champions.find((each) => each.settings === settings);
  return { head, champion, revision: record?.revision, epoch: epoch?.revision ?? '' };
}

/** The version in use. For settings that have none, it is the one that was in use last. */
export function activeVersion({ pinned, champions }: Head, settings?: string): string | undefined {
  return pinned ?? (champions.find((each) => each.settings === settings) ?? champions.at(-1))?.version;
}

export function headRecord(scope: CheckedScope, head: Head, seen?: string): StoredRecord {
  return newRecord({ key: headKey(scope), type: 'estimate_head', at: 0, owners: ownersOf(scope) }, head, seen);
}

export function versionRecord(scope: CheckedScope, fit: Fit, at: number): StoredRecord {
  const [tags, body] = [[versionsTag(scope)], { ...fit, model: withoutTwinRows(fit.model) }];
  return newRecord({ key: versionKey(scope, fit.version), type: 'estimate', at, tags, owners: ownersOf(scope) }, body);
}

/** Reads a version, with the near twins that have not been erased. */
export async function readVersion(runtime: Runtime, scope: CheckedScope, version?: string): Promise<Fit | undefined> {
  const [record] = await strictReader(runtime.store).get(version === undefined ? [] : [versionKey(scope, version)]);
  if (!isLive(record)) return undefined;
  const fit = bodyOf<Fit>(record);
  if (!fit.model?.twins) return fit;
  const [twins] = await strictReader(runtime.store).get([twinsKey(scope, fit.version)]);
  fit.model.twins.rows = isLive(twins) ? bodyOf<TwinRow[]>(twins) : [];
  return fit;
}

/** Reads a version that a caller has named, or throws `not_found`. */
export async function knownVersion(runtime: Runtime, scope: CheckedScope, version: string): Promise<Fit> {
  const fit = await readVersion(runtime, scope, version);
  if (fit?.model) return fit;
  throw new HindsightError(
    'not_found',
    `The risk estimate of "${scope.category}" has no version "${version}". Check the tenant, and list its versions.`,
  );
}

/** Newest first, and few at a time, since each holds a whole model. */
export async function* readVersions({ store }: Runtime, scope: CheckedScope): AsyncGenerator<Fit & { at: number }> {
  for await (const page of pagesOf(strictReader(store), { tag: versionsTag(scope), limit: 20, order: 'newest' }))
    for (const record of page.filter(isLive)) yield { ...bodyOf<Fit>(record), at: record.at };
}

/** Near twins are single cases, so they are stored apart from their model, where an erasure can take out a row. */
export function withoutTwinRows(model: Model | undefined): Model | undefined {
  return model?.twins ? { ...model, twins: { ...model.twins, rows: undefined } } : model;
}

/** Stores the twins of a fit that was just made, except those erased since it began. */
export async function saveTwins({ store }: Runtime, scope: CheckedScope, fit: Fit): Promise<void> {
  const rows = fit.model?.twins?.rows;
  if (!rows) return;
  const [key, derived, reader] = [twinsKey(scope, fit.version), derivedTag(scope.tenantId), strictReader(store)];
  let checked = fit.epoch;
  async function erasedMeanwhile(): Promise<string[]> {
    const epoch = (await reader.get([derived]))[0]?.revision ?? '';
    const keys = epoch === checked ? [] : rows!.map(([memory]) => memory);
    checked = epoch;
    const gone: string[] = [];
    for (let from = 0; from < keys.length; from += RECORDS_PER_READ) {
      const page = keys.slice(from, from + RECORDS_PER_READ);
      const records = await reader.get(page);
      gone.push(...page.filter((_, i) => !isLive(records[i])));
    }
    return gone;
  }

  const [before] = await reader.get([key]);
  const gone = new Set(await erasedMeanwhile());
  const kept = rows.filter(([memory]) => !gone.has(memory)).map(([memory, row]): TwinRow => [shortKey(memory), row]);
  const head = { key, type: TWIN_ROWS, at: Date.now(), tags: [twinsTag(derived)], owners: ownersOf(scope) };
  // A conditional write, so that it never waits in an outbox, where no erasure would find it.
  const record = newRecord(head, kept, before?.revision);
  await store.apply([{ op: 'put', record, ifRevision: before?.revision ?? null }]);
  // An erasure changes the epoch before its last look for twins, so one of the two finds the other.
  await eraseTwins(store, derived, await erasedMeanwhile());
}
