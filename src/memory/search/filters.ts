import type { CandidateQuery } from '../../core/ports/search.js';
import type { Corpus } from './index/corpus.js';
import type { Outcomes } from './outcomes.js';
import { BY_ESTIMATE, BY_RULE } from './text/features.js';

/** 1 where a row is known, is recent enough, has every required label, and has the outcome that is asked for. */
export function passingRows(corpus: Corpus, outcomes: Outcomes, query: CandidateQuery): Uint8Array {
  const { required, alternatives, since = Number.NEGATIVE_INFINITY, outcome } = query;
  if (required.length === 0 && query.since === undefined && outcome === undefined) return corpus.known;
  const passing = corpus.flags();
  passing.set(corpus.known);
  for (const label of required) {
    const postings = (alternatives?.[label] ?? [label]).flatMap((each) => corpus.postings(each));
    for (const { base, block, from, to } of postings)
      for (let i = from; i < to; i++) passing[base + block.rows[i]!]! |= 2;
    for (let position = 0; position < corpus.size; position++) passing[position] = Number(passing[position] === 3);
  }
  for (const { block, base } of query.since === undefined && outcome === undefined ? [] : corpus.parts) {
    const labels = outcome === undefined ? undefined : outcomes.inBlock(block).labels;
    for (let row = 0; row < block.size; row++) {
      const hasOutcome = !labels || (labels[row] === outcome && !outcomes.isHidden(base + row));
      if (block.at[row]! < since || !hasOutcome) passing[base + row] = 0;
    }
  }
  return passing;
}

/** `rows` without what is no precedent: a rule's decisions, and the estimate's until they have an outcome. */
export function asPrecedents(corpus: Corpus, rows: Uint8Array, { resolved }: Outcomes): Uint8Array {
  const [ruled, settled] = [corpus.postings(BY_RULE), corpus.postings(BY_ESTIMATE)];
  if (ruled.length + settled.length === 0) return rows;
  const kept = corpus.flags();
  kept.set(rows);
  for (const { base, block, from, to } of ruled) for (let i = from; i < to; i++) kept[base + block.rows[i]!] = 0;
  for (const { base, block, from, to } of settled)
    for (let i = from; i < to; i++) kept[base + block.rows[i]!]! &= resolved[base + block.rows[i]!]!;
  return kept;
}

/** `rows` without the runs of any other policy. */
export function underPolicy(corpus: Corpus, rows: Uint8Array, policy: string): Uint8Array {
  let kept = rows;
  for (const { block, base } of corpus.parts) {
    const own = block.names.indexOf(policy);
    for (let row = 0; block.names.length > 1 && row < block.size; row++) {
      if (block.policy[row] === 0 || block.policy[row] === own) continue;
      if (kept === rows) {
        kept = corpus.flags();
        kept.set(rows);
      }
      kept[base + row] = 0;
    }
  }
  return kept;
}
