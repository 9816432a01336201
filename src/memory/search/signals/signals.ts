import type { CandidateQuery, Unseen } from '../../../core/ports/search.js';
import type { Corpus, Part } from '../index/corpus.js';
import type { Neighbours } from '../neighbours.js';
import { type Contender, shortlist, type Variety } from '../shortlist.js';
import { isFarFrom, nearnessTo } from '../text/dates.js';
import type { FactWeights } from './fact-weights.js';
import { type FactSignals, factSignals } from './facts.js';
import { meaningSignal } from './meaning.js';
import { numberSignal } from './numbers.js';
import { threadSignal } from './threads.js';
import { ENOUGH, type WordSignal, wordSignal } from './words.js';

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
/** Recency is a half at this age. */
const HALF_RECENT_MS = 90 * 86_400_000;
/** So many of the best matches get an exact cosine, and lend to their threads. */
const LEADERS = 24;
/** Memories less far apart than this are one telling, not a statement and its update. */
const UPDATE_AFTER_MS = 86_400_000;

/** Every signal of one query, for every position of its corpus. */
export class Signals {
  private readonly evidence: Uint8Array;
  private readonly text: Float32Array;
  private readonly numbers: Float32Array;
  private readonly facts: FactSignals;
  private readonly meaning?: Float32Array;
  private readonly thread?: Float32Array;
  /** How well the text answers the request: words, and meaning where there is any. */
  private readonly said: Float32Array;
  /** Present while `text` is incomplete. */
  private readonly incomplete?: WordSignal;
  private bestSaid = 0;
  /** How much numbers count: in full in a request that is little else. */
  private readonly numbered: number;

  constructor(
    private readonly corpus: Corpus,
    private readonly query: CandidateQuery & { unseen: Unseen[] },
    /** The rows that pass the filters, and those of them that may be candidates. */
    private readonly rows: { inScope: Uint8Array; allowed: Uint8Array; filtered: boolean },
    private readonly variety: Variety,
    weights?: FactWeights,
  ) {
    const telling = query.words.filter((word) => word.telling !== 'no').length;
    this.numbered = Math.min(1, (2 * query.numbers.length) / Math.max(1, telling));
    this.evidence = corpus.flags();
    // Filters with nothing to rank by ask for the newest that pass them.
    if (rows.filtered && query.words.length + query.facts.length === 0) this.evidence.fill(ENOUGH);
    const words = wordSignal(corpus, query, this.evidence);
    this.text = words.scores;
    this.numbers = numberSignal(corpus, query.numbers);
    this.facts = factSignals(corpus, query, weights);
    this.said = this.text;
    const embedded = query.meaning && corpus.parts.some(({ block }) => block.vectors?.space === query.meaning?.space);
    const led = query.periods.length > 0 || corpus.parts.some(({ block }) => block.threaded);
    // These signals build on the words of rows that are not themselves among the best.
    if (embedded || led) words.completeAll();
    else this.incomplete = words;
    if (query.meaning && embedded) {
      const favoured = this.best(LEADERS + query.limit).map(({ position }) => position);
      this.meaning = meaningSignal(corpus, query.meaning, this.rows.inScope, favoured, query.limit);
      this.said = this.withMeaning(this.meaning);
    }
    if (led) {
      const leaders = this.best(LEADERS);
      this.bestSaid = Math.max(0, ...leaders.map(({ position }) => this.said[position]!));
      this.thread = threadSignal(corpus, query, leaders, this.said, this.evidence);
    }
  }

  /**
   * The best of the rows that are allowed and relevant, by all signals together. Ask once. The neighbours are drawn from
   * every policy in the same pass.
   */
  best(size: number, neighbours: readonly Neighbours[] = []): Contender[] {
    const scorer =
      neighbours.length > 0 ? this.fuseFor.bind(this, neighbours) : this.fuse.bind(this, this.rows.allowed);
    return shortlist(this.corpus, scorer, size, this.variety);
  }

  /** How alike each row's facts are to the request's, from 0 to 1. */
  get likeness(): Float32Array {
    return this.facts.facts;
  }

  /** A row that `best` may have passed over, with a score that leaves out the date and the plainest words. */
  contender({ base, block }: Pick<Part, 'base' | 'block'>, row: number): Contender {
    const score = this.likenessOf(base + row, 0, 0) * (1 + WEIGHTS.recency * this.recencyOf(block.at[row]!));
    return { position: base + row, block, row, score };
  }

  /** The signals that counted for a row. */
  of({ position, block, row }: Contender): Record<string, number> {
    const all = {
      text: this.text[position],
      meaning: this.meaning?.[position],
      numbers: this.numbers[position],
      facts: this.facts.facts[position],
      risk: this.facts.risk?.[position],
      thread: Math.min(1, this.thread?.[position] ?? 0),
      date: nearnessTo(this.query.periods, block.at[row]!),
      recency: this.recencyOf(block.at[row]!),
    };
    return Object.fromEntries(Object.entries(all).filter((signal): signal is [string, number] => Boolean(signal[1])));
  }

  /** Whether a later memory has every word, number, fact and date of the request that an earlier one has. */
  restates(newer: Contender, older: Contender): boolean {
    const [later, earlier] = [newer.block.at[newer.row]!, older.block.at[older.row]!];
    const { periods, words } = this.query;
    if (later - earlier < UPDATE_AFTER_MS || nearnessTo(periods, later) < nearnessTo(periods, earlier)) return false;
    if ([this.numbers, this.facts.alike].some((signal) => signal[newer.position]! < signal[older.position]!))
      return false;
    const shared = words.filter(({ feature, telling }) => telling !== 'no' && older.block.has(older.row, feature));
    return shared.length > 0 && shared.every(({ feature }) => newer.block.has(newer.row, feature));
  }

  private fuseFor(
    neighbours: readonly Neighbours[],
    part: Part,
    floor: number,
    rows: Uint16Array,
    scores: Float32Array,
  ): number {
    const seen = this.fuse(
      this.rows.inScope,
      part,
      Math.min(floor, ...neighbours.map((each) => each.floor)),
      rows,
      scores,
    );
    for (const each of neighbours) each.see(part, seen, rows, scores);
    let count = 0;
    for (let i = 0; i < seen; i++) {
      if (this.rows.allowed[part.base + rows[i]!] === 0) continue;
      rows[count] = rows[i]!;
      scores[count++] = scores[i]!;
    }
    return count;
  }

  private fuse(allowed: Uint8Array, part: Part, floor: number, rows: Uint16Array, scores: Float32Array): number {
    const { block, base } = part;
    const dated = this.thread !== undefined && !isFarFrom(this.query.periods, block.totals);
    // Below this, not even the newest memory reaches the floor, however its score is rounded.
    const count = this.screen(allowed, part, (floor / (1 + WEIGHTS.recency)) * 0.9999 - 1e-6, dated, rows);
    if (count > 0) this.incomplete?.complete(base, rows.subarray(0, count));
    for (let i = 0; i < count; i++) {
      const at = block.at[rows[i]!]!;
      const likeness = this.likenessOf(base + rows[i]!, dated ? nearnessTo(this.query.periods, at) : 0, 0);
      scores[i] = (likeness + 1e-6) * (1 + WEIGHTS.recency * this.recencyOf(at));
    }
    return count;
  }

  /** Writes the allowed and relevant rows whose likeness may be `least` or more, and returns how many they are. */
  private screen(
    allowed: Uint8Array,
    { block: { at, size }, base }: Part,
    least: number,
    dated: boolean,
    rows: Uint16Array,
  ): number {
    const { evidence, said, query } = this;
    const { facts } = this.facts;
    const lacking = this.incomplete?.lacking ?? 0;
    const saidAlone = !this.thread && query.facts.length + query.numbers.length === 0;
    const leastSaid = saidAlone ? least - lacking : -1;
    const weighs = !saidAlone && least > 0;
    let count = 0;
    for (let row = 0; row < size; row++) {
      const position = base + row;
      if (said[position]! < leastSaid) continue;
      const date = dated ? nearnessTo(query.periods, at[row]!) : 0;
      if ((weighs && this.likenessOf(position, date, lacking) < least) || allowed[position] === 0) continue;
      if (evidence[position] === ENOUGH || facts[position]! >= RELEVANT.facts || date === 1) rows[count++] = row;
    }
    return count;
  }

  private likenessOf(position: number, date: number, moreSaid: number): number {
    const { said, thread, numbers, numbered, facts } = this;
    let match = said[position]! + moreSaid + (thread ? thread[position]! : 0);
    match += date * (DATED.best * this.bestSaid + DATED.own * match);
    // Like numbers multiply the match too, or meaning, to which 9500 looks like 95000, would drown them.
    return match + (match + WEIGHTS.numbers) * numbered * numbers[position]! + WEIGHTS.facts * facts.alike[position]!;
  }

  private withMeaning(meaning: Float32Array): Float32Array {
    const { text, evidence } = this;
    const said = this.corpus.column();
    for (const { base, block } of this.corpus.parts) {
      for (let position = base; position < base + block.size; position++) {
        const cosine = meaning[position]!;
        said[position] =
          position < this.variety.sharedFrom || block.thread[position - base] !== 0
            ? WORDS_IN_TALK * text[position]! + (1 - WORDS_IN_TALK) * cosine * cosine
            : WORDS_BESIDE_MEANING * text[position]! + (1 - WORDS_BESIDE_MEANING) * cosine * cosine * cosine;
        if (cosine >= RELEVANT.meaning) evidence[position] = ENOUGH;
      }
    }
    return said;
  }

  private recencyOf(at: number): number {
    return HALF_RECENT_MS / (HALF_RECENT_MS + Math.max(0, this.query.now - at));
  }
}
