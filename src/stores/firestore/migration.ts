import type { DocumentSnapshot, Query } from 'firebase-admin/firestore';
import { hasCode } from '../../core/errors.js';
import { inBatches } from '../../core/records/batches.js';
import type { StoredRecord } from '../../core/records/record.js';
import { nameWrites } from '../../core/records/tenants.js';
import { isOldEntry, memoryKeyOf, upgradedEntry } from '../../memory/learning/upgrade.js';
import { withCurrentEntry } from '../../memory/records.js';
import { type Migration, migrateIfSmall } from '../migration.js';
import { applyWrites, asUpdate, stageChanges } from './commit.js';
import type { Compactor } from './compactor.js';
import { committed, ifUnchanged, retryOnConflict } from './conditional-commit.js';
import { recordFromDocument, toDocumentFields } from './document.js';
import { LAYOUT_FORMAT, type Layout } from './layout.js';

const BATCH = 200;
/** Release 0.2.0 may go on adding records for a while after an upgrade. */
const RECHECK_MS = 60_000;
const OLD_TYPES = ['memory', 'trace', 'flag', 'verdict', 'lesson', 'decision'];
const NO_BLOCKS = { shelf: undefined, shelves: undefined, scrub: undefined };

/**
 * Only format 1 gave a document a `type`, and the commit that migrates a document removes it. So there is no cursor to
 * lose, any number of processes can migrate at once, and what release 0.2.0 adds later is found the same way.
 */
export class FirestoreMigration implements Migration {
  private checked?: { at: number; done: Promise<void> };

  constructor(
    private readonly layout: Layout,
    private readonly compactor: Compactor,
  ) {}

  async remaining(most?: number): Promise<number> {
    const memories = this.unmigrated(['memory']);
    return (await (most ? memories.limit(most) : memories).count().get()).data().count;
  }

  async step(): Promise<number | undefined> {
    const taken = await retryOnConflict(async () => {
      const { docs } = await this.unmigrated(OLD_TYPES).limit(BATCH).get();
      const [batch] = inBatches(docs, (doc) =>
        [recordFromDocument(doc) ?? []].flat().map((record) => ({ op: 'put', record })),
      );
      return batch && migrateDocuments(this.layout, batch);
    });
    const partitions = new Set(taken?.flatMap(({ partition }) => partition ?? []));
    await Promise.all([...partitions].map((partition) => this.compactor.start(partition)));
    return taken?.length;
  }

  /** For work that needs every document in the current format. */
  async afterwards<T>(work: () => Promise<T>): Promise<T> {
    await this.catchUp();
    return work().catch((error: unknown) => {
      if (!hasCode(error, 'migration_needed')) throw error;
      this.checkAgain();
      return this.catchUp().then(work);
    });
  }

  checkAgain(): void {
    this.checked = undefined;
  }

  private catchUp(): Promise<void> {
    if (this.checked && performance.now() - this.checked.at < RECHECK_MS) return this.checked.done;
    const found = this.unmigrated(OLD_TYPES).select().limit(1).get();
    const done = found.then(({ empty }) => (empty ? undefined : migrateIfSmall(this, 'This Firestore store')));
    this.checked = { at: performance.now(), done };
    done.catch(() => this.checkAgain());
    return done;
  }

  /** Oldest first, so that pages and blocks fill in the order of time. */
  private unmigrated(types: string[]): Query {
    return this.layout.records.where('type', 'in', types).orderBy('at');
  }
}

/** Returns the memories among the documents, or false where another writer changed one of them first. */
async function migrateDocuments(layout: Layout, docs: readonly DocumentSnapshot[]): Promise<StoredRecord[] | false> {
  const partitions = docs.flatMap((doc): string[] => [doc.get('unsealed') ?? [], doc.get('shelves') ?? []].flat());
  await Promise.all(
    [...new Set(partitions.map((each) => each.replace(/\/\d+$/, '')))].map((id) => dropOldShelves(layout, id)),
  );
  const records = docs.flatMap((doc) => recordFromDocument(doc) ?? []);
  await applyWrites(layout, nameWrites(records));
  const about = await layout.read(layout.records, records.filter(isOldEntry).map(memoryKeyOf));

  const batch = layout.firestore.batch();
  for (const doc of docs) {
    const record = recordFromDocument(doc);
    if (!record || record.type === 'trace') ifUnchanged(batch, doc);
    else if (record.type !== 'memory') {
      const upgraded =
        isOldEntry(record) &&
        toDocumentFields(upgradedEntry(record, recordFromDocument(about.get(memoryKeyOf(record)))));
      ifUnchanged(batch, doc, asUpdate(layout, { ...upgraded, ...NO_BLOCKS, type: undefined, unsealed: undefined }));
    }
  }
  const memories = records.filter(({ type }) => type === 'memory');
  const changes = memories.map((record) => ({ key: record.key, before: record, after: withCurrentEntry(record) }));
  await stageChanges(layout, batch, changes, new Map(docs.map((doc) => [doc.id, doc])), NO_BLOCKS);
  return (await committed(batch)) && memories;
}

/** The first commit makes release 0.2.0 refuse the partition. `old` counts the shelves that are still to go. */
async function dropOldShelves(layout: Layout, partition: string): Promise<void> {
  const left = await retryOnConflict(async () => {
    const head = await layout.partitions.doc(partition).get();
    const old: number = (head.get('format') < LAYOUT_FORMAT ? head.get('versions').length : head.get('old')) ?? 0;
    if (old === 0) return 0;
    const { blocks, vectors } = layout.shelf(partition, old - 1);
    const batch = layout.firestore.batch().delete(blocks).delete(vectors);
    ifUnchanged(batch, head, { format: LAYOUT_FORMAT, versions: [], old: old - 1 });
    return (await committed(batch)) && old - 1;
  });
  if (left > 0) await dropOldShelves(layout, partition);
}
