import { randomInt } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { DocumentData, DocumentSnapshot, WriteBatch } from 'firebase-admin/firestore';
import type { Memory } from '../../core/domain/memory.js';
import { factKey } from '../../core/input/facts.js';
import type { CaseRow } from '../../core/ports/cases.js';
import { outcomeAt } from '../../core/records/case-row.js';
import { bodyOf, isLive, type StoredRecord } from '../../core/records/record.js';
import { DAY_MS } from '../../core/time.js';
import { datedKeys, labelList, packRow, sortKey, subjectKeys, valueKeys } from './case-fields.js';
import type { Layout } from './layout.js';

/** A page takes rows until it has had so many bytes, and at most `ROWS_AT_ONCE` of a commit. That keeps it under 1 MiB. */
const PAGE_BYTES = 64 * 1024;
const ROWS_AT_ONCE = 200;
/** So many rows may be added to a page with no condition, so that the writers of a burst do not wait for each other. */
const FEW_ROWS = 4;
/** For the same reason, a few rows move a page's bounds further than they need. */
const SLACK_MS = 60_000;
/** A value or subject that has filled so many pages is busy, and goes on with several pages side by side. */
const BUSY_PAGES = 4;
const BUSY_SHARDS = 8;
/** A category's rows share a page only within such a period, in whichever order they arrive. */
const PERIOD_MS = 30 * DAY_MS;

export interface RowChange {
  key: string;
  record?: StoredRecord;
  /** The row as it is stored, and as it will be. */
  was?: CaseRow;
  row?: CaseRow;
  snapshot?: DocumentSnapshot;
  /** A value whose pages an unchanged row is to join. */
  joins?: string;
}

/** Pages that are filled one after another. The first knows the number of the latest. */
interface Chain {
  id: string;
  /** The keys by which a query finds its pages. */
  lists: string[];
  /** True where `id` is one of several shards already. */
  sharded: boolean;
}

interface PageEdit {
  /** By key. A row that leaves is undefined. */
  rows: Map<string, CaseRow | undefined>;
  /** The change in the number of rows. */
  size: number;
  added?: { rows: CaseRow[]; lists: string[]; page: DocumentSnapshot };
  latest?: number;
}

/** Stages each row's copies in the pages of its category, label, subjects and linked values. Returns the pages' ids by key. */
export async function stagePages(
  layout: Layout,
  batch: WriteBatch,
  changed: readonly RowChange[],
  shard: number,
): Promise<Map<string, string[]>> {
  const edits = new Map<string, PageEdit>();
  const edit = (id: string): PageEdit => {
    const known = edits.get(id) ?? { rows: new Map(), size: 0 };
    edits.set(id, known);
    return known;
  };
  const pagesByKey = new Map<string, string[]>();
  const waiting = new Map<string, Chain & { rows: CaseRow[] }>();
  for (const { key, record, was, row, snapshot, joins } of changed) {
    // An outcome changes neither a row's place nor its facts, so the row stays in all its pages but its label's.
    const stays = row && isDeepStrictEqual({ ...was, outcomes: [] }, { ...row, outcomes: [] });
    const [before, after] = [was, row].map((each) => (joins ? undefined : listOfLabel(each)));
    const held: string[] = snapshot?.get('pages') ?? [];
    const kept = stays ? held.filter((id) => before === after || !id.startsWith(`${before}_`)) : [];
    pagesByKey.set(key, kept);
    for (const id of joins ? [] : held) {
      edit(id).rows.set(key, kept.includes(id) ? row : undefined);
      if (!kept.includes(id)) edit(id).size--;
    }
    if (!row) continue;
    const chains = !stays && isLive(record) ? chainsFor(record, row, shard) : [];
    if (joins) chains.push(valueChain(joins));
    if (after && !(stays && before === after)) chains.push(labelChain(after, shard));
    for (const chain of chains) {
      if (!waiting.has(chain.id)) waiting.set(chain.id, { ...chain, rows: [] });
      waiting.get(chain.id)?.rows.push(row);
    }
  }

  // Each round reads the next page of every chain that still has rows to place.
  let open = [...waiting.values()].map((chain) => ({ ...chain, number: 0 }));
  const pageId = ({ id, number, sharded }: (typeof open)[number]): string =>
    `${id}_${number}_${sharded || number < BUSY_PAGES ? 0 : shard % BUSY_SHARDS}`;
  const latest = new Map<string, number>();
  while (open.length > 0) {
    const pages = await layout.read(layout.pages, open.map(pageId), ['bytes', 'first', 'last', 'latest']);
    for (const chain of open) {
      const { id, lists, number } = chain;
      const page = pages.get(pageId(chain)) as DocumentSnapshot;
      if (number === 0) latest.set(id, page.get('latest') ?? 0);
      const known = latest.get(id) ?? 0;
      chain.number = Math.max(number + 1, known);
      if (number < known || page.get('bytes') >= PAGE_BYTES) continue;
      const rows = chain.rows.splice(0, ROWS_AT_ONCE);
      const into = Object.assign(edit(page.id), { added: { rows, lists, page } });
      into.size += rows.length;
      for (const row of rows) {
        into.rows.set(row.key, row);
        pagesByKey.get(row.key)?.push(page.id);
      }
      if (number > known) edit(pageId({ ...chain, number: 0 })).latest = number;
    }
    open = open.filter(({ rows }) => rows.length > 0);
  }
  for (const [id, each] of edits) stagePage(layout, batch, id, each);
  return pagesByKey;
}

/** Copies into a value's pages the rows that were stored before its fact was a link. A lost race leaves them for later. */
export async function fillPages(layout: Layout, value: string, docs: readonly DocumentSnapshot[]): Promise<void> {
  const missing = docs.flatMap((snapshot): RowChange[] => {
    const row: CaseRow = JSON.parse(snapshot.get('row'));
    const [joins = value] = datedKeys([value], row.undated);
    const isHeld = snapshot.get('pages').some((id: string) => id.startsWith(joins));
    return isHeld ? [] : [{ key: row.key, was: row, row, snapshot, joins }];
  });
  if (missing.length === 0) return;
  const batch = layout.firestore.batch();
  const pages = await stagePages(layout, batch, missing, 0);
  for (const { id, ref, updateTime } of docs.filter(({ id }) => pages.has(id)))
    batch.update(ref, { pages: pages.get(id) }, { lastUpdateTime: updateTime });
  await batch.commit();
}

function listOfLabel(row: CaseRow | undefined): string | undefined {
  const label = row && outcomeAt(row)?.label;
  return row && label !== undefined ? labelList(row.category, label) : undefined;
}

function valueChain(id: string): Chain {
  return { id, lists: [id], sharded: false };
}

/** Most of a category's outcomes may have one label, so it is busy from the start. */
function labelChain(list: string, shard: number): Chain {
  return { id: `${list}_${shard % BUSY_SHARDS}`, lists: [list], sharded: true };
}

function chainsFor(record: StoredRecord & { body: string }, row: CaseRow, shard: number): Chain[] {
  const links = record.links?.map(factKey) ?? [];
  const own = [...subjectKeys(row), ...valueKeys(row, (name) => links.includes(factKey(name)))];
  const lists = datedKeys([row.partition, row.category], row.undated);
  // One user's memories are too few to share out.
  const lane = bodyOf<Memory>(record).userId === undefined ? shard : 0;
  return [
    { id: `${lists[0]}_${Math.floor(row.at / PERIOD_MS)}_${lane}`, lists, sharded: true },
    ...datedKeys(own, row.undated).map(valueChain),
  ];
}

function stagePage({ pages, sdk }: Layout, batch: WriteBatch, id: string, edit: PageEdit): void {
  const { rows, size, added, latest } = edit;
  const texts = new Map([...rows].map(([key, row]) => [key, row && packRow(row)]));
  const bytes = added?.rows.reduce((sum, { key }) => sum + Buffer.byteLength(texts.get(key) ?? ''), 0) ?? 0;
  const bounds = added ? widerBounds(added.page, added.rows) : {};
  const fields: DocumentData = { ...bounds, nonce: randomInt(2 ** 32), ...(latest && { latest }) };
  if (added && !added.page.exists) {
    batch.create(pages.doc(id), { ...fields, lists: added.lists, rows: Object.fromEntries(texts), size, bytes });
    return;
  }
  for (const [key, text] of texts) fields[`rows.${key}`] = text ?? sdk.FieldValue.delete();
  Object.assign(fields, { size: sdk.FieldValue.increment(size), bytes: sdk.FieldValue.increment(bytes) });
  const needsTurn = added && (added.rows.length > FEW_ROWS || Object.keys(bounds).length > 0);
  batch.update(pages.doc(id), fields, needsTurn ? { lastUpdateTime: added.page.updateTime } : { exists: true });
}

/** The bounds that must move for a page to take these rows. */
function widerBounds(page: DocumentSnapshot, rows: readonly CaseRow[]): { first?: string; last?: string } {
  const slack = rows.length > FEW_ROWS ? 0 : SLACK_MS;
  const moved = (by: number): string[] => rows.map(({ at, revision }) => sortKey({ at: at + by, revision })).sort();
  const [[first = ''], [last = '']] = [moved(0), moved(0).reverse()];
  return {
    ...(!(page.get('first') <= first) && { first: moved(-slack)[0] }),
    ...(!(page.get('last') >= last) && { last: moved(slack).at(-1) }),
  };
}
