import type { Memory } from '../../core/domain/memory.js';
import { newestWith } from '../../memory/search/labelled.js';
import type { Ranking } from '../../memory/search/rank.js';
import { byScore, type Contender } from '../../memory/search/shortlist.js';
import { CHANGES, statementIn } from '../../memory/search/text/changes.js';
import { CHANGE, EXTRACTED, featureOf, STATEMENT } from '../../memory/search/text/features.js';

const CHANGE_FEATURES = [...CHANGES].map((term) => featureOf('word', term));
const READ = { statements: 8, changes: 8, unmarked: 4 };
const SHOWN = 8;

/** The user's own rows, apart from extracted facts, from the newest. It stops soon after `most`. */
export function ownRows({ corpus, inScope }: Ranking, most: number): Contender[] {
  const rows: Contender[] = [];
  for (const { block, base } of corpus.parts.filter(({ partition }) => partition === 0)) {
    const facts = new Set(block.rowsWith(EXTRACTED));
    for (let row = 0; row < block.size; row++)
      if (inScope[base + row] === 1 && !facts.has(row)) rows.push({ block, row, position: base + row, score: 0 });
    if (rows.length > most) rows.sort(byScore).length = most;
  }
  return rows.sort(byScore);
}

/** The user's own newest rows with a label. */
export function ownWith({ corpus, inScope }: Ranking, labels: readonly number[], most: number): Contender[] {
  const own = corpus.flags();
  for (const { block, base, partition } of corpus.parts)
    if (partition === 0) own.set(inScope.subarray(base, base + block.size), base);
  const rows = new Map<number, Contender>();
  for (const each of labels.flatMap((label) => newestWith(corpus, label, most, own)))
    rows.set(each.position, { ...each, score: (rows.get(each.position)?.score ?? 0) + 1 });
  // The index has a reply's words too, so a row with several such words is the likelier to be the user's news.
  return [...rows.values()].sort(byScore).slice(0, most);
}

/** The rows worth reading for what may have changed. Release 0.1.0 marked none, so its rows are found by age and words. */
export function latestRows(ranking: Ranking): Contender[] {
  return [
    ...ownWith(ranking, [STATEMENT], READ.statements),
    ...ownWith(ranking, [CHANGE], READ.changes),
    ...ownRows(ranking, READ.unmarked),
    ...ownWith(ranking, CHANGE_FEATURES, READ.unmarked),
  ];
}

export function saidIn({ request, text }: Memory): string {
  return request ?? text;
}

/** Of a user's memories, newest first: the weightiest of those that tell of a change, or state anything `since` then. */
export function statementsAmong(newestFirst: readonly Memory[], since: string): Memory[] {
  const distinct = [...new Map(newestFirst.toReversed().map((memory) => [saidIn(memory), memory])).values()];
  const own = newestFirst.filter((memory) => distinct.includes(memory));
  const stating = own.flatMap((memory) => {
    const stated = statementIn(saidIn(memory));
    return stated && (stated.isNews || memory.at >= since) ? { memory, ...stated } : [];
  });
  const chosen = new Set(
    stating
      .sort((a, b) => b.weight - a.weight)
      .slice(0, SHOWN)
      .map(({ memory }) => memory),
  );
  return own.filter((memory) => chosen.has(memory));
}
