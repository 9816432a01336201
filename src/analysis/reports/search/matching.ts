import { LRUCache } from 'lru-cache';
import type { Memory } from '../../../core/domain/memory.js';
import { type CheckedScope, partitionOf, visibleScopes } from '../../../core/domain/scope.js';
import { digest } from '../../../core/records/digest.js';
import { bodyOf, isLive } from '../../../core/records/record.js';
import type { Runtime } from '../../../core/runtime.js';
import { ledgerOf } from '../../../memory/learning/counters.js';
import { outcomeRulesOf } from '../../../memory/recall.js';
import { type Counted, censusOf } from '../../../memory/search/census.js';
import type { PartitionIndex } from '../../../memory/search/index/partition-index.js';
import { currentRows, type Hit, readIndexes } from '../indexes.js';
import type { MemoryFilter } from '../memories.js';
import { type Condition, clausesOf } from './conditions.js';
import { Vocabulary } from './vocabulary.js';

/** They are only ever turned into hashes, so no page can show a word of an erased case from here. */
const vocabularies = new LRUCache<string, Vocabulary>({ max: 32, ttl: 600_000 });

/** Every row of one category that meets all of a search, and the filters. Nothing where its index cannot be read. */
export async function matchesIn(
  runtime: Runtime,
  scope: CheckedScope,
  search: string,
  { since = Number.NEGATIVE_INFINITY, until = Number.POSITIVE_INFINITY, flag }: MemoryFilter,
): Promise<Hit[] | undefined> {
  const partitions = visibleScopes(scope).map(partitionOf);
  const vocabulary = vocabularies.get(partitions.join()) ?? new Vocabulary();
  vocabularies.set(partitions.join(), vocabulary);
  const wanted = await readIndexes(runtime, partitions, (indexes) => vocabulary.wanted(indexes));
  if (!wanted) return undefined;
  const examples = wanted.keys.length > 0 ? await runtime.store.get(wanted.keys) : [];
  wanted.learn(examples.filter(isLive).map((record) => bodyOf<Memory>(record).facts));
  const flagged = flag && (await readIndexes(runtime, [ledgerOf(scope)], ledgerKeys));
  const rules = outcomeRulesOf(runtime.category(scope.category));
  return readIndexes(runtime, partitions, (indexes): Hit[] => {
    const blocks = indexes.flatMap((index) => censusOf(index, rules, Number.MAX_VALUE, runtime.now()));
    const current = indexes.flatMap(currentRows);
    const required = clausesOf(search, vocabulary).flatMap(({ whole, parts }): Uint8Array[][] => {
      const met = blocks.map((each) => meeting(each, whole));
      if (parts.length === 0 || met.some((rows) => rows.includes(1))) return [met];
      return parts.map((part) => blocks.map((each) => meeting(each, part)));
    });
    const hits: Hit[] = [];
    for (const [i, { block, outcomes }] of blocks.entries()) {
      const [first, ...others] = required.map((rows) => rows[i]!);
      for (let row = first?.indexOf(1) ?? -1; row >= 0; row = first!.indexOf(1, row + 1)) {
        if (others.some((rows) => rows[row] === 0) || !current[i]!.has(row)) continue;
        if (block.at[row]! < since || block.at[row]! > until) continue;
        if (flag === 'review' && outcomes.labelAt(row) !== 0 && outcomes.presumed[row] === 0) continue;
        if (!flag || flagged?.has(digest('flag', block.keyAt(row)))) hits.push({ block, row });
      }
    }
    return hits;
  });
}

function ledgerKeys(indexes: readonly PartitionIndex[]): Set<string> {
  const keys = new Set<string>();
  for (const { block, has } of indexes.flatMap(currentRows))
    for (let row = 0; row < block.size; row++) if (has(row)) keys.add(block.keyAt(row));
  return keys;
}

/** 1 for each row of a block that meets the condition. */
function meeting({ block, outcomes, ended }: Counted, { features, words, outcomes: labels }: Condition): Uint8Array {
  const met = new Uint8Array(block.size);
  const [rarest, ...others] = words.map((word) => block.rowsWith(word)).sort((a, b) => a.length - b.length);
  const seen = new Uint16Array(rarest?.length ? block.size : 0);
  for (const rows of seen.length > 0 ? others : []) for (const row of rows) seen[row]!++;
  for (const row of rarest ?? []) if (seen[row] === others.length) met[row] = 1;
  for (const feature of features) for (const row of block.rowsWith(feature)) met[row] = 1;
  for (const label of labels.filter((each) => ended.has(each)))
    for (let row = 0; row < block.size; row++) if (outcomes.labels[row] === label) met[row] = 1;
  for (const [row, label] of outcomes.news) if (labels.includes(label)) met[row] = 1;
  return met;
}
