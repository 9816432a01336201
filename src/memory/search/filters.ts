import type { CandidateQuery } from '../../core/ports/search.js';
import type { Corpus } from './index/corpus.js';
import type { Outcomes } from './outcomes.js';
import { BY_ESTIMATE, BY_RULE } from './text/features.js';

/** 1 where a row is known, is recent enough, has every required label, and has the outcome that is asked for. */
export function passingRows(corpus: Corpus, outcomes: Outcomes, query: CandidateQuery): Uint8Array {
  const { required, alternatives, since, outcome } = query;
  const passing = corpus.flags(corpus.known);
  for (const label of required) {
    const postings = (alternatives?.[label] ?? [label]).flatMap((each) => corpus.postings(each));
    for (const { base, block, from, to } of postings)
      for (let i = from; i < to; i++) passing[base + block.rows[i]!]! |= 2;
    for (let position = 0; position < corpus.size; position++) passing[position] = Number(passing[position] === 3);
  }
  if (since !== undefined) corpus.clearBefore(passing, since);
  for (const { block, base } of outcome === undefined ? [] : corpus.parts) {
    const { names, labels } = outcomes.inBlock(block);
    for (let row = 0; row < block.size; row++)
      if (names[labels[row]!] !== outcome || outcomes.hidden.has(base + row)) passing[base + row] = 0;
  }
  return passing;
}

/**
 * The passing rows that may be candidates: no runs of another policy and, as precedents, neither a rule's decisions nor
 * the estimate's until they have an outcome.
 */
export function allowedRows(
  corpus: Corpus,
  passing: Uint8Array,
  { resolved }: Outcomes,
  { policy, wants }: CandidateQuery,
): Uint8Array {
  const allowed = corpus.flags(passing);
  for (const { block, base } of corpus.parts) {
    if (policy === undefined || block.names.length === 1) continue;
    const [policies, own] = [block.policy, block.names.indexOf(policy)];
    for (let row = 0; row < policies.length; row++)
      if (policies[row] !== 0 && policies[row] !== own) allowed[base + row] = 0;
  }
  if (!wants?.precedents) return allowed;
  for (const { base, block, from, to } of corpus.postings(BY_RULE))
    for (let i = from; i < to; i++) allowed[base + block.rows[i]!] = 0;
  for (const { base, block, from, to } of corpus.postings(BY_ESTIMATE))
    for (let i = from; i < to; i++) allowed[base + block.rows[i]!]! &= resolved[base + block.rows[i]!]!;
  return allowed;
}
