import type { FactValue } from '../../../core/domain/memory.js';
import type { CandidateQuery, Weights } from '../../../core/ports/search.js';
import type { Block } from '../index/block.js';
import { type Corpus, isInWorkingSet } from '../index/corpus.js';
import type { Outcomes } from '../outcomes.js';
import { FIRST_CATEGORY, FIRST_SIZE } from '../text/features.js';
import { queryFacts } from '../text/query.js';

/** Smoothing: every estimate is shrunk towards "no effect" as if by this many ordinary cases. */
const PRIOR_CASES = 20;
/** Nothing is learned from fewer cases of either kind, or of one value. */
const LEAST_CASES = 5;
/** The weight of a fact that predicts nothing. One that doubles the odds has about three times as much. */
const PLAIN_WEIGHT = 0.3;

/** From so many outcomes, weights are learned again only once there are this share more, or after this time. */
const LAG = { from: 2000, share: 0.01, ms: 60_000 };

interface Sums {
  cases: number;
  adverse: number;
  sum: number;
  squares: number;
  adverseSum: number;
}

/** A fact's share of the log odds: `slope * (value - centre)`. A category's value is 1. */
interface Effect {
  slope: number;
  centre: number;
  strength: number;
}

/** By the index that has the outcomes. */
const cached = new WeakMap<object, FactWeights>();

/**
 * Naive Bayes from a scope's facts to its adverse outcome. It is a function of the outcomes that a query may see, so it
 * needs no storing, and forgets with them.
 */
export class FactWeights {
  private readonly effects = new Map<number, Effect>();
  private readonly risks = new WeakMap<Block, Float32Array>();
  private readonly spread: number;
  private readonly lastsUntil = performance.now() + LAG.ms;
  /** How many outcomes it was learned from. */
  private readonly cases: number;
  readonly plain: Weights;

  /** Undefined while there is too little to learn from. */
  static of(corpus: Corpus, outcomes: Outcomes, query: CandidateQuery): FactWeights | undefined {
    const { blindTo, until, ignored = [] } = query;
    const { cases, adverse, state } = outcomes.training;
    if (Math.min(adverse, cases - adverse) < LEAST_CASES) return undefined;
    const owner = corpus.parts.find(({ block }) => block.outcomes.at.length > 0)?.index.base ?? corpus;
    let model = cached.get(owner);
    const mayLag = blindTo === undefined && until === undefined;
    if (model?.ignored.join() !== ignored.join() || !(model.state === state || (mayLag && model.isRecent(cases))))
      model = new FactWeights(corpus, outcomes, state, ignored);
    if (until === undefined) cached.set(owner, model);
    return model.effects.size > 0 ? model : undefined;
  }

  private constructor(
    corpus: Corpus,
    outcomes: Outcomes,
    private readonly state: number,
    private readonly ignored: readonly number[],
  ) {
    const { cases: ended, adverse } = outcomes.training;
    this.cases = ended;
    const share = adverse / ended;
    const sums = new Map<number, Sums>();
    for (const { block, base } of corpus.parts.filter(isInWorkingSet)) {
      const endings = outcomes.endings.subarray(base, base + block.size);
      if (endings.some(Boolean)) addSums(sums, block, endings);
    }
    for (const feature of ignored) sums.delete(feature);
    let variance = 0;
    for (const [feature, each] of [...sums].filter(([, { cases }]) => cases >= LEAST_CASES).sort(([a], [b]) => a - b)) {
      const effect = feature >= FIRST_SIZE ? numberEffect(each, share) : categoryEffect(each, share);
      if (!effect || Number.isNaN(effect.slope)) continue;
      this.effects.set(feature, effect);
      variance += (effect.strength ** 2 * each.cases) / ended;
    }
    this.spread = Math.sqrt(variance) + 1e-6;
    this.plain = { version: `${this.cases}-${state.toString(16)}`, effects: Object.fromEntries(this.effects) };
  }

  /** The request's facts, each weighted by how much it says of the outcome. */
  weighted(facts: CandidateQuery['facts']): CandidateQuery['facts'] {
    return facts.map((fact) => ({
      ...fact,
      weight: fact.weight * (PLAIN_WEIGHT + (this.effects.get(fact.feature)?.strength ?? 0)),
    }));
  }

  /** How near each row's predicted risk is to the request's, from 0 to 1. */
  nearness(corpus: Corpus, facts: CandidateQuery['facts']): Float32Array {
    const own = logOdds(this.plain, facts);
    const { spread } = this;
    const scores = corpus.column();
    for (const { block, base } of corpus.parts) {
      const risks = this.blockRisks(block);
      for (let row = 0; row < risks.length; row++) scores[base + row] = spread / (spread + Math.abs(risks[row]! - own));
    }
    return scores;
  }

  private isRecent(cases: number): boolean {
    const more = cases - this.cases;
    return cases > LAG.from && more > 0 && more < cases * LAG.share && performance.now() < this.lastsUntil;
  }

  private blockRisks(block: Block): Float32Array {
    let risks = this.risks.get(block);
    if (risks) return risks;
    risks = new Float32Array(block.size);
    const { features, starts, rows, values } = block;
    for (let f = block.seek(FIRST_CATEGORY); f < features.length; f++) {
      const effect = this.effects.get(features[f]!);
      if (!effect) continue;
      for (let i = starts[f]!; i < starts[f + 1]!; i++) risks[rows[i]!]! += effect.slope * (values[i]! - effect.centre);
    }
    this.risks.set(block, risks);
    return risks;
  }
}

/** How far one fact moves the log odds of an adverse ending. */
export function factEffect(weights: Weights | undefined, name: string, fact: FactValue): number {
  return logOdds(weights, queryFacts({ [name]: fact }));
}

function logOdds(weights: Weights | undefined, facts: CandidateQuery['facts']): number {
  return facts.reduce((sum, { feature, value = 1 }) => {
    const { slope = 0, centre = 0 } = weights?.effects[feature] ?? {};
    return sum + slope * (value - centre);
  }, 0);
}

function addSums(sums: Map<number, Sums>, block: Block, endings: Uint8Array): void {
  const { features, starts, rows, values } = block;
  for (let f = block.seek(FIRST_CATEGORY); f < features.length; f++) {
    const each = sums.get(features[f]!) ?? { cases: 0, adverse: 0, sum: 0, squares: 0, adverseSum: 0 };
    for (let i = starts[f]!; i < starts[f + 1]!; i++) {
      const ending = endings[rows[i]!]!;
      if (ending === 0) continue;
      const value = values[i]!;
      each.cases++;
      each.adverse += ending - 1;
      each.sum += value;
      each.squares += value * value;
      each.adverseSum += (ending - 1) * value;
    }
    if (each.cases > 0) sums.set(features[f]!, each);
  }
}

function categoryEffect({ cases, adverse }: Sums, share: number): Effect {
  const own = (adverse + PRIOR_CASES * share) / (cases + PRIOR_CASES);
  const slope = Math.log((own * (1 - share)) / ((1 - own) * share));
  return { slope, centre: 0, strength: Math.abs(slope) };
}

function numberEffect({ cases, adverse, sum, squares, adverseSum }: Sums, share: number): Effect | undefined {
  const centre = sum / cases;
  const deviation = Math.sqrt(squares / cases - centre * centre);
  if (!(deviation > 1e-5)) return undefined;
  const perDeviation = (adverseSum - adverse * centre) / deviation / (cases + PRIOR_CASES) / (share * (1 - share));
  return { slope: perDeviation / deviation, centre, strength: Math.abs(perDeviation) };
}
