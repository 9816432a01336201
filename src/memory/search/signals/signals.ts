import type { CandidateQuery, Unseen } from '../../../core/ports/search.js';
import { DAY_MS } from '../../../core/time.js';
import type { Corpus, CorpusRow, Part } from '../index/corpus.js';
import type { Contender } from '../shortlist.js';
import { isFarFrom, nearnessTo } from '../text/dates.js';
import type { FactWeights } from './fact-weights.js';
import { type FactSignals, factSignals } from './facts.js';
import { meaningSignal } from './meaning.js';
import { threadSignal } from './threads.js';
import { ENOUGH, numberSignal, wordSignal } from './words.js';

/** Against a full match of words, or of words and meaning, which counts 1. */
const WEIGHTS = { numbers: 0.3, facts: 2, recency: 0.02 };
/** With an embedder, the share that words keep. Meaning is cubed: a cosine says little until it is high. */
const WORDS_BESIDE_MEANING = 0.4;
/** In a conversation, every turn sounds like the others, and it is names and things that find the right one. */
const WORDS_IN_TALK = 0.75;
/** With no word in common, a memory is relevant from this likeness of facts, or of meaning. */
const RELEVANT = { facts: 0.2, meaning: 0.3 };
/** A memory from a named date gets this share of the best match, beside a share of its own. */
const DATED = { best: 0.3, own: 0.7 };
/** Of a row that is a candidate for another reason than its likeness. */
const LEAST_SCORE = 1e-6;
/** The recency signal is 0.5 at this age. */
const HALF_RECENT_MS = 90 * DAY_MS;
/** So many of the best matches get an exact cosine, and boost their threads. */
const LEADERS = 24;
/** Memories less far apart than this are one account, not a statement and its update. */
const UPDATE_AFTER_MS = DAY_MS;

interface Context {
  /** 1 where a row passes the query's filters. */
  inScope: Uint8Array;
  unseen: readonly Unseen[];
  weights?: FactWeights;
  /** Picks the best candidates by some scores. Meaning and threads build on the best so far. */
  best(scores: Float32Array, size: number): Contender[];
}

/** Every signal of one query, for every position of its corpus. */
export class Signals {
  /** All signals together; 0 where a row is not relevant, or does not pass the filters. */
  readonly scores: Float32Array;
  readonly facts: FactSignals;
  private readonly evidence: Uint8Array;
  private readonly text: Float32Array;
  private readonly numbers: Float32Array;
  private readonly meaning?: Float32Array;
  private readonly thread?: Float32Array;
  /** How well the text answers the request: words, and meaning where there is any. */
  private readonly said: Float32Array;
  private readonly bestSaid: number = 0;
  /** How much numbers count: in full in a request that is little else. */
  private readonly numberShare: number;

  constructor(
    private readonly corpus: Corpus,
    private readonly query: CandidateQuery,
    { inScope, unseen, weights, best }: Context,
  ) {
    const { words, numbers, meaning, limit } = query;
    const telling = words.filter((word) => word.telling !== 'no').length;
    this.numberShare = Math.min(1, (2 * numbers.length) / Math.max(1, telling));
    this.evidence = corpus.flags();
    // Filters with nothing to rank by ask for the newest that pass them.
    const isFiltered = query.required.length > 0 || query.outcome !== undefined;
    if (isFiltered && words.length + query.facts.length === 0) this.evidence.fill(ENOUGH);
    this.text = wordSignal(corpus, words, unseen, this.evidence);
    this.numbers = numberSignal(corpus, numbers);
    this.facts = factSignals(corpus, query, weights);
    this.said = this.text;
    if (meaning && corpus.parts.some(({ block }) => block.vectors?.space === meaning.space)) {
      const favoured = best(this.fuse(inScope), LEADERS + limit).map(({ position }) => position);
      this.meaning = meaningSignal(corpus, meaning, inScope, favoured, limit);
      this.said = this.withMeaning(this.meaning);
    }
    if (query.periods.length > 0 || corpus.parts.some(({ block }) => block.threaded)) {
      const leaders = best(this.fuse(inScope), LEADERS);
      this.bestSaid = Math.max(0, ...leaders.map(({ position }) => this.said[position]!));
      this.thread = threadSignal(corpus, query, leaders, this.said, this.evidence);
    }
    this.scores = this.fuse(inScope);
  }

  /** A row with its score, even if it is not relevant. */
  contender({ position, block, row }: CorpusRow): Contender {
    return { position, block, row, score: this.scores[position] || LEAST_SCORE };
  }

  /** The signals that counted for a row. */
  of({ position, block, row }: CorpusRow): Record<string, number> {
    const all = {
      text: this.text[position],
      meaning: this.meaning?.[position],
      numbers: this.numbers[position],
      facts: this.facts.likeness[position],
      risk: this.facts.risk?.[position],
      thread: Math.min(1, this.thread?.[position] ?? 0),
      date: nearnessTo(this.query.periods, block.at[row]!),
      recency: recency(this.query.now - block.at[row]!),
    };
    return Object.fromEntries(Object.entries(all).filter((signal): signal is [string, number] => Boolean(signal[1])));
  }

  /** Whether a later memory has every word, number, fact and date of the request that an earlier one has. */
  restates(newer: CorpusRow, older: CorpusRow): boolean {
    const [later, earlier] = [newer.block.at[newer.row]!, older.block.at[older.row]!];
    const { periods, words } = this.query;
    if (later - earlier < UPDATE_AFTER_MS || nearnessTo(periods, later) < nearnessTo(periods, earlier)) return false;
    if ([this.numbers, this.facts.combined].some((signal) => signal[newer.position]! < signal[older.position]!))
      return false;
    const shared = words.filter(({ feature, telling }) => telling !== 'no' && older.block.has(older.row, feature));
    return shared.length > 0 && shared.every(({ feature }) => newer.block.has(newer.row, feature));
  }

  private fuse(inScope: Uint8Array): Float32Array {
    const scores = this.corpus.column();
    for (const part of this.corpus.parts) this.fusePart(part, inScope, scores);
    return scores;
  }

  private fusePart({ base, block: { at, size, totals } }: Part, inScope: Uint8Array, scores: Float32Array): void {
    const { evidence, said, thread, numbers, numberShare, bestSaid } = this;
    const { likeness, combined } = this.facts;
    const { periods, now } = this.query;
    const isDated = thread !== undefined && !isFarFrom(periods, totals);
    for (let row = 0; row < size; row++) {
      const position = base + row;
      const date = isDated ? nearnessTo(periods, at[row]!) : 0;
      const isRelevant = evidence[position] === ENOUGH || likeness[position]! >= RELEVANT.facts || date === 1;
      if (!isRelevant || inScope[position] === 0) continue;
      let match = said[position]!;
      if (thread) match += thread[position]!;
      if (date > 0) match += date * (DATED.best * bestSaid + DATED.own * match);
      // Like numbers multiply the match too, or meaning, to which 9500 looks like 95000, would drown them.
      if (numberShare > 0) match += (match + WEIGHTS.numbers) * numberShare * numbers[position]!;
      match += WEIGHTS.facts * combined[position]!;
      scores[position] = (match + LEAST_SCORE) * (1 + WEIGHTS.recency * recency(now - at[row]!));
    }
  }

  private withMeaning(meaning: Float32Array): Float32Array {
    const { text, evidence, corpus } = this;
    const said = corpus.column();
    for (const { base, block } of corpus.parts) {
      for (let position = base; position < base + block.size; position++) {
        const cosine = meaning[position]!;
        said[position] =
          position < corpus.sharedFrom || block.thread[position - base] !== 0
            ? WORDS_IN_TALK * text[position]! + (1 - WORDS_IN_TALK) * cosine * cosine
            : WORDS_BESIDE_MEANING * text[position]! + (1 - WORDS_BESIDE_MEANING) * cosine * cosine * cosine;
        if (cosine >= RELEVANT.meaning) evidence[position] = ENOUGH;
      }
    }
    return said;
  }
}

function recency(age: number): number {
  return age > 0 ? HALF_RECENT_MS / (HALF_RECENT_MS + age) : 1;
}
