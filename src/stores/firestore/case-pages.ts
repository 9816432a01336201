import { isDeepStrictEqual } from 'node:util';
import type { DocumentData, DocumentSnapshot, WriteBatch } from 'firebase-admin/firestore';
import type { Memory } from '../../core/domain/memory.js';
import { factKey } from '../../core/input/facts.js';
import type { StoredCaseRow } from '../../core/ports/cases.js';
import { outcomeAt } from '../../core/records/case-row.js';
import { bodyOf, isLive, type StoredRecord } from '../../core/records/record.js';
import { DAY_MS } from '../../core/time.js';
import { datedKeys, labelList, type PackedRow, packRow, sortKey, subjectKeys, valueKeys } from './case-fields.js';
import { ifUnchanged } from './conditional-commit.js';
import { type Layout, newNonce } from './layout.js';

/**
 * A page accepts rows until it has had so many bytes, and at most `ROWS_AT_ONCE` of a commit. That keeps it under 1
 * MiB.
 */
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
  was?: StoredCaseRow;
  row?: StoredCaseRow;
  snapshot?: DocumentSnapshot;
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
  rows: Map<string, PackedRow | undefined>;
  /** The change in the number of rows. */
  size: number;
  added?: { rows: PackedRow[]; lists: string[]; page: DocumentSnapshot };
  latest?: number;
}

/** Stages each row's copies in the pages of its category, label, subjects and linked values. Returns the pages' ids by key. */
export async function stagePages(
  layout: Layout,
  batch: WriteBatch,
  changed: readonly RowChange[],
  shard: number,
): Promise<Map<string, string[]>> {
  const edits = new PageEdits(layout, shard);
  for (const { key, record, was, row, snapshot } of changed) {
    // An outcome changes neither a row's place nor its facts, so the row stays in all its pages but its label's.
    const stays = row && isDeepStrictEqual({ ...was, outcomes: [] }, { ...row, outcomes: [] });
    const [before, after] = [listOfLabel(was), listOfLabel(row)];
    const packed = row && packRow(row, record);
    for (const id of (snapshot?.get('pages') ?? []) as string[])
      edits.replace(id, key, stays && (before === after || !id.startsWith(`${before}_`)) ? packed : undefined);
    if (!row || !packed) continue;
    if (!stays && isLive(record)) for (const chain of chainsFor(record, row, shard)) edits.append(chain, packed);
    if (after && !(stays && before === after)) edits.append(labelChain(after, shard), packed);
  }
  return edits.stage(batch);
}

/** Copies into a value's pages the rows that were stored before its fact was a link. A lost race leaves them for later. */
export async function fillPages(layout: Layout, value: string, docs: readonly DocumentSnapshot[]): Promise<void> {
  const edits = new PageEdits(layout, 0);
  for (const doc of docs) {
    const row: PackedRow = JSON.parse(doc.get('row'));
    const [list = value] = datedKeys([value], row.undated);
    if (!doc.get('pages').some((id: string) => id.startsWith(list))) edits.append(valueChain(list), row);
  }
  const batch = layout.firestore.batch();
  const added = await edits.stage(batch);
  for (const doc of docs.filter(({ id }) => added.has(id)))
    ifUnchanged(batch, doc, { pages: doc.get('pages').concat(added.get(doc.id)) });
  if (added.size > 0) await batch.commit();
}

/** What one commit does to pages. */
class PageEdits {
  private readonly edits = new Map<string, PageEdit>();
  /** With the rows that are still to be placed, the number of the page to try next, and what its first page says. */
  private readonly chains = new Map<string, Chain & { rows: PackedRow[]; number: number; latest?: number }>();

  constructor(
    private readonly layout: Layout,
    private readonly shard: number,
  ) {}

  /** With no row, the key leaves the page. */
  replace(page: string, key: string, row: PackedRow | undefined): void {
    this.edit(page).rows.set(key, row);
    if (!row) this.edit(page).size--;
  }

  append(chain: Chain, row: PackedRow): void {
    if (!this.chains.has(chain.id)) this.chains.set(chain.id, { ...chain, rows: [], number: 0 });
    this.chains.get(chain.id)?.rows.push(row);
  }

  /** Returns, by key, the pages that it has put a row in. */
  async stage(batch: WriteBatch): Promise<Map<string, string[]>> {
    for (const chain of this.chains.values())
      if (chain.rows.length <= FEW_ROWS) chain.number = this.layout.openPages.get(chain.id) ?? 0;
    while (this.chains.size > 0) await this.tryNextPages();
    const pages = new Map<string, string[]>();
    for (const [id, edit] of this.edits) {
      stagePage(this.layout, batch, id, edit);
      for (const [key, row] of edit.rows) if (row) pages.set(key, [...(pages.get(key) ?? []), id]);
    }
    return pages;
  }

  private async tryNextPages(): Promise<void> {
    const ids = [...this.chains.values()].map((chain) => this.pageId(chain, chain.number));
    const pages = await this.layout.read(this.layout.pages, ids, ['bytes', 'first', 'last', 'latest']);
    for (const chain of this.chains.values()) {
      const { number, lists } = chain;
      const page = pages.get(this.pageId(chain, number)) as DocumentSnapshot;
      if (number === 0) chain.latest = page.get('latest') ?? 0;
      const { latest = number } = chain;
      // Where a remembered page is full, the first one tells where to go on.
      chain.number = chain.latest === undefined ? 0 : Math.max(number + 1, latest);
      if (number < latest || page.get('bytes') >= PAGE_BYTES) continue;
      const [edit, rows] = [this.edit(page.id), chain.rows.splice(0, ROWS_AT_ONCE)];
      edit.added = { rows, lists, page };
      edit.size += rows.length;
      for (const row of rows) edit.rows.set(row.key, row);
      if (number > 0) this.layout.openPages.set(chain.id, number);
      if (number > latest) this.edit(this.pageId(chain, 0)).latest = number;
      if (chain.rows.length === 0) this.chains.delete(chain.id);
    }
  }

  private pageId({ id, sharded }: Chain, number: number): string {
    return `${id}_${number}_${sharded || number < BUSY_PAGES ? 0 : this.shard % BUSY_SHARDS}`;
  }

  private edit(page: string): PageEdit {
    const edit = this.edits.get(page) ?? { rows: new Map(), size: 0 };
    this.edits.set(page, edit);
    return edit;
  }
}

function listOfLabel(row: StoredCaseRow | undefined): string | undefined {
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

function chainsFor(record: StoredRecord & { body: string }, row: StoredCaseRow, shard: number): Chain[] {
  const links = record.links?.map(factKey) ?? [];
  const own = [...subjectKeys(row), ...valueKeys(row, (name) => links.includes(factKey(name)))];
  const lists = datedKeys([row.partition, row.category], row.undated);
  // One user's memories are too few to shard.
  const lane = bodyOf<Memory>(record).userId === undefined ? shard : 0;
  return [
    { id: `${lists[0]}_${Math.floor(row.at / PERIOD_MS)}_${lane}`, lists, sharded: true },
    ...datedKeys(own, row.undated).map(valueChain),
  ];
}

function stagePage({ pages, sdk }: Layout, batch: WriteBatch, id: string, edit: PageEdit): void {
  const { rows, size, added, latest } = edit;
  const texts = new Map([...rows].map(([key, row]) => [key, row && JSON.stringify(row)]));
  const bytes = added?.rows.reduce((sum, { key }) => sum + Buffer.byteLength(texts.get(key) ?? ''), 0) ?? 0;
  const bounds = added ? widerBounds(added.page, added.rows) : {};
  const fields: DocumentData = { ...bounds, nonce: newNonce(), ...(latest && { latest }) };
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
function widerBounds(page: DocumentSnapshot, rows: readonly PackedRow[]): { first?: string; last?: string } {
  const slack = rows.length > FEW_ROWS ? 0 : SLACK_MS;
  const moved = (by: number): string[] => rows.map(({ at, revision }) => sortKey({ at: at + by, revision })).sort();
  const [[first = ''], [last = '']] = [moved(0), moved(0).reverse()];
  return {
    ...(!(page.get('first') <= first) && { first: moved(-slack)[0] }),
    ...(!(page.get('last') >= last) && { last: moved(slack).at(-1) }),
  };
}
