import type { FactValue } from '../../core/domain/memory.js';
import { factKey } from '../../core/input/facts.js';
import type { Category } from '../../core/runtime.js';
import { likenessLabel } from '../../memory/search/text/entry.js';
import { sizeFeature } from '../../memory/search/text/features.js';
import type { Monitoring } from './report.js';
import type { Rows } from './rows.js';
import type { Example } from './runs.js';
import { binAmong, countsOf, decilesOf, psiOf } from './statistics.js';

/** A text's values past this many share one bin. */
const MOST_VALUES = 30;
/** With fewer cases on a side, chance alone would look like drift. */
export const LEAST_CASES = 30;

/** A fact, with a way to put any rows in its bins. */
export interface Binned {
  fact: string;
  size: number;
  binsOf(rows: Rows): Uint8Array;
}

/** The facts that the examples have, apart from identifiers. A number is cut at its deciles among `reference`. */
export function binnedFacts(examples: readonly Example[], reference: Rows, category: Category): Binned[] {
  const seen = new Map<string, { fact: string; values: FactValue[] }>();
  for (const [fact, value] of examples.flatMap(({ facts = {} }) => Object.entries(facts))) {
    if (value === null || !category.allows(fact)) continue;
    if (!seen.has(factKey(fact))) seen.set(factKey(fact), { fact, values: [] });
    seen.get(factKey(fact))!.values.push(...[value].flat());
  }
  for (const link of category.links ?? []) seen.delete(factKey(link));
  return [...seen.values()].flatMap(({ fact, values }): Binned[] => {
    const texts = values.filter((value) => typeof value === 'string' || typeof value === 'boolean');
    if (texts.length * 2 < values.length) {
      const edges = decilesOf(reference.valuesOf(sizeFeature(fact)));
      const binsOf = (rows: Rows): Uint8Array =>
        new Uint8Array(rows.valuesOf(sizeFeature(fact)).map((size) => binAmong(edges, size)));
      return [{ fact, size: edges.length + 2, binsOf }];
    }
    const counts = new Map<number, number>();
    for (const label of texts.map((text) => likenessLabel(fact, text))) counts.set(label, (counts.get(label) ?? 0) + 1);
    const common = [...counts].sort((a, b) => b[1] - a[1]).slice(0, MOST_VALUES);
    if (common.reduce((sum, [, count]) => sum + count, 0) * 2 < texts.length) return [];
    return [{ fact, size: common.length + 1, binsOf: (rows: Rows) => rows.among(common.map(([label]) => [label])) }];
  });
}

export function driftOf(facts: readonly Binned[], before: Rows, runs: Rows): Monitoring['drift'] {
  if (Math.min(before.length, runs.length) < LEAST_CASES) return [];
  return facts
    .map(({ fact, size, binsOf }) => ({
      fact,
      psi: psiOf(countsOf(binsOf(before), size), countsOf(binsOf(runs), size)),
    }))
    .sort((a, b) => b.psi - a.psi);
}
