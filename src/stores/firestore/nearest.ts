import type { DocumentData } from 'firebase-admin/firestore';
import type { CandidateQuery } from '../../core/ports/search.js';
import { PartitionIndex } from '../../memory/search/index/partition-index.js';
import { dimensionsOf } from '../../memory/search/index/vectors.js';
import { rank } from '../../memory/search/rank.js';
import type { Closest } from '../backend.js';
import { distinctRows } from '../working-set.js';
import { headFromDocument, type RecordHead, ROW_FIELDS } from './document.js';
import { lacksIndex } from './failure.js';
import type { Layout } from './layout.js';

/** Firestore's limits for a vector field and for the results of a vector search. */
const MOST_DIMENSIONS = 2048;
const MOST_RESULTS = 1000;
/** For each place in the answer, so many records are fetched for their meaning, and for their other signals. */
const NEAREST_PER_PLACE = 8;
const OTHERS_PER_PLACE = 4;

/** How many numbers a row puts in the vector index. The start of a longer vector still finds its candidates. */
export function indexedDimensions({ entry }: RecordHead): number {
  return entry?.vector ? Math.min(dimensionsOf(entry.vector), MOST_DIMENSIONS) : 0;
}

/** The fields that vector search reads, which a record gets as it is compacted. */
export function vectorFields({ sdk }: Layout, partition: string, row: RecordHead): DocumentData {
  const vector = row.entry?.vector;
  if (!vector) return {};
  const values = Array.from(new Int8Array(Buffer.from(vector.bytes, 'base64')), (value) => value * vector.scale);
  return {
    space: `${partition}/${vector.space}`,
    embedding: sdk.FieldValue.vector(values.slice(0, MOST_DIMENSIONS)),
  };
}

/** Firestore's own vector search, which finds rows outside the working set and spares a new process its vectors. */
export class NearestSearch {
  /** The dimensions for which the database has no vector index. */
  private readonly unindexed = new Set<number>();

  constructor(
    private readonly layout: Layout,
    private readonly onMissingIndex: (advice: string) => void,
  ) {}

  /** Labels must apply before the limit, and the vector index does not have them. */
  serves({ meaning, required, limit }: CandidateQuery): boolean {
    if (!meaning || limit === 0 || required.length > 0 || limit * NEAREST_PER_PLACE > MOST_RESULTS) return false;
    return meaning.vector.length <= MOST_DIMENSIONS && !this.unindexed.has(meaning.vector.length);
  }

  /** It is billed by the partition's size, so a case with facts, which are what make cases alike, goes without. */
  async closest(partition: string, { meaning, facts, limit }: CandidateQuery): Promise<Closest> {
    if (!meaning || facts.length > 0 || limit === 0) return { rows: [] };
    return { rows: (await this.search(partition, meaning, Math.min(limit * NEAREST_PER_PLACE, MOST_RESULTS))) ?? [] };
  }

  /** `index` with the vectors of this query's contenders, or undefined when the query needs all the vectors. */
  async indexFor(partition: string, index: PartitionIndex, query: CandidateQuery): Promise<PartitionIndex | undefined> {
    const { meaning, since = -Infinity, until = Infinity, limit } = query;
    if (!meaning || index.blocks.some(({ at }) => at.some((time) => time < since || time > until))) return undefined;
    const nearest = await this.search(partition, meaning, limit * NEAREST_PER_PLACE);
    if (!nearest) return undefined;
    const others = rank([index], { ...query, meaning: undefined, limit: limit * OTHERS_PER_PLACE })
      .candidates.map(({ key }) => key)
      .filter((key) => !nearest.some((row) => row.key === key));
    const fetched = [...(await this.layout.read(this.layout.records, others, ROW_FIELDS)).values()];
    const rows = [
      ...nearest,
      ...fetched.filter(({ exists }) => exists).map((doc) => headFromDocument(doc.data() ?? {})),
    ];
    const withVectors = Object.assign(new PartitionIndex(index.blocks), { bounds: index.bounds });
    withVectors.add(distinctRows(rows.filter((row) => row.partition === partition)));
    return withVectors;
  }

  private async search(
    partition: string,
    { space, vector: whole }: NonNullable<CandidateQuery['meaning']>,
    limit: number,
  ): Promise<RecordHead[] | undefined> {
    const vector = whole.slice(0, MOST_DIMENSIONS);
    if (this.unindexed.has(vector.length)) return undefined;
    const search = this.layout.records
      .where('space', '==', `${partition}/${space}`)
      .select(...ROW_FIELDS)
      .findNearest({ vectorField: 'embedding', queryVector: [...vector], limit, distanceMeasure: 'DOT_PRODUCT' });
    try {
      return (await search.get()).docs.map((doc) => headFromDocument(doc.data()));
    } catch (error) {
      if (!lacksIndex(error)) throw error;
      if (!this.unindexed.has(vector.length)) this.onMissingIndex(adviceFor(this.layout, vector.length));
      this.unindexed.add(vector.length);
      return undefined;
    }
  }
}

function adviceFor({ firestore, records }: Layout, dimensions: number): string {
  return [
    `Firestore has no vector index of ${dimensions} dimensions, so a new process downloads vectors before its first recall, and a large category's older memories are found by their words alone. Run:`,
    `gcloud firestore indexes composite create --database='${firestore.databaseId}' --collection-group=${records.id}`,
    '--query-scope=COLLECTION --field-config=order=ASCENDING,field-path=space',
    `--field-config=field-path=embedding,vector-config='{"dimension":"${dimensions}","flat":"{}"}'`,
  ].join(' ');
}
