import type { CandidateQuery } from '../../core/ports/search.js';
import type { Counted } from './census.js';
import type { Corpus } from './index/corpus.js';
import { RUN } from './text/features.js';

/** 1 where a row is known, is recent enough and has every required label. */
export function allowedBy(corpus: Corpus, { required, alternatives, since }: CandidateQuery): Uint8Array {
  if (required.length === 0 && since === undefined) return corpus.known;
  const allowed = corpus.flags();
  allowed.set(corpus.known);
  for (const label of required) {
    for (const { base, block, from, to } of (alternatives?.[label] ?? [label]).flatMap((each) =>
      corpus.postings(each),
    )) {
      for (let i = from; i < to; i++) allowed[base + block.rows[i]!]! |= 2;
    }
    for (let position = 0; position < corpus.size; position++) allowed[position] = Number(allowed[position] === 3);
  }
  if (since === undefined) return allowed;
  for (const { block, base } of corpus.parts) {
    for (let row = 0; row < block.size; row++) if (block.at[row]! < since) allowed[base + row] = 0;
  }
  return allowed;
}

/** `allowed` without the rows that have another label, or none. */
export function withLabel(
  corpus: Corpus,
  census: readonly Counted[][],
  allowed: Uint8Array,
  labels: Uint32Array,
  label: number,
): Uint8Array {
  const kept = corpus.flags();
  for (let position = 0; position < kept.length; position++)
    if (labels[position] === label) kept[position] = allowed[position]!;
  for (const { base, partition, place } of corpus.parts)
    for (const [row, news] of census[partition]![place]!.outcomes.news)
      if (news === label) kept[base + row] = allowed[base + row]!;
  return kept;
}

/** `allowed` without the runs of any other policy. */
export function underPolicy(corpus: Corpus, allowed: Uint8Array, policy: number): Uint8Array {
  const [runs, own] = [corpus.postings(RUN), corpus.postings(policy)];
  if (corpus.frequency(runs) === corpus.frequency(own)) return allowed;
  const kept = corpus.flags();
  kept.set(allowed);
  for (const { base, block, from, to } of runs) for (let i = from; i < to; i++) kept[base + block.rows[i]!] = 0;
  for (const { base, block, from, to } of own) {
    for (let i = from; i < to; i++) kept[base + block.rows[i]!] = allowed[base + block.rows[i]!]!;
  }
  return kept;
}
