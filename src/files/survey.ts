import type { Facts } from '../core/domain/memory.js';
import { type CheckedScope, memoriesTag } from '../core/domain/scope.js';
import type { DecisionMeaning, LabelMeaning } from '../core/domain/vocabulary.js';
import { decisionMeaning, isDecisionCategory, labelMeaning, normalizeWord } from '../core/domain/vocabulary.js';
import { pagesOf, strictReader } from '../core/records/pages.js';
import { isLive } from '../core/records/record.js';
import type { Category, Runtime } from '../core/runtime.js';
import { type EndedCase, PROTECTED, type ScreenedFact, screenFacts } from '../evidence/risk/model/screening.js';
import { factsWhere } from '../memory/fact-filter.js';
import { memoryOf } from '../memory/records.js';
import { MAX_COLUMNS, type Paths } from './reading/rows.js';

/** Each label's sample has at most this many cases, and all samples together about this many characters. */
const SAMPLE = { cases: 5000, characters: 16_000_000 };
/** Past this many different labels, decisions or facts, the further ones are not counted. */
const MOST_WORDS = 1000;
/** Nothing can be wrong with the labels of a category that decides nothing, so only its newest memories are read. */
const NEWEST_OF_OTHER_CATEGORIES = 5000;

export interface SurveyedCase extends Omit<EndedCase<Facts>, 'adverse'> {
  label?: string;
  decision?: string;
  /** Where a nested fact was, since a setting may name any part of that. */
  paths?: Paths;
}

export interface SurveyedColumn extends Partial<Pick<ScreenedFact, 'type' | 'auc'>> {
  fact: string;
  missing: number;
  leftOut?: ScreenedFact['leftOut'] | { kind: 'excluded'; why: string };
}

/** What a file or a stored category holds. Counts and missing shares are exact, and the rest is from a sample. */
export interface Survey {
  cases: number;
  labels: { label: string; count: number; meaning: LabelMeaning }[];
  decisions: { decision: string; count: number; meaning: DecisionMeaning }[];
  columns: SurveyedColumn[];
}

/** A uniform sample of a stream. It is seeded, so a dry run and the import see the same cases. */
class Reservoir {
  readonly cases: SurveyedCase[] = [];
  private seen = 0;
  private seed = 1;

  add(each: SurveyedCase, size: number): void {
    this.seed = (this.seed * 48_271) % 2_147_483_647;
    const place = this.seen++ < size ? this.cases.length : this.seed % this.seen;
    if (place < size) this.cases[place] = each;
    if (this.cases.length > size) this.cases.length = size;
  }
}

/** Builds a survey one case at a time, in bounded memory. */
export class Surveyor {
  private cases = 0;
  private characters = 0;
  private readonly labels = new Map<string, number>();
  private readonly decisions = new Map<string, number>();
  private readonly filled = new Map<string, number>();
  private readonly paths = new Map<string, string>();
  /** Rare adverse cases have a sample of their own, or a long file would leave too few of them to judge by. */
  private readonly samples = { adverse: new Reservoir(), good: new Reservoir(), other: new Reservoir() };

  constructor(private readonly category: Category) {}

  addCase({ paths, ...each }: SurveyedCase): void {
    for (const [name, path] of paths ?? []) if (this.paths.size < MAX_COLUMNS) this.paths.set(name, path.join('.'));
    this.cases++;
    if (each.decision !== undefined) count(this.decisions, normalizeWord(each.decision));
    for (const [name, value] of Object.entries(each.facts)) {
      if (value !== null) count(this.filled, name);
      this.characters += 16 + (typeof value === 'number' ? 0 : String(value).length);
    }
    const meaning = each.label === undefined ? 'open' : labelMeaning(this.category, each.label);
    const size = Math.min(SAMPLE.cases, Math.ceil((SAMPLE.characters / 3) * (this.cases / this.characters)));
    this.samples[meaning === 'adverse' || meaning === 'good' ? meaning : 'other'].add(each, size);
  }

  /** Apart from its case, since a late outcome comes without one. */
  addLabel(label: string): void {
    count(this.labels, normalizeWord(label));
  }

  sample(): SurveyedCase[] {
    return Object.values(this.samples).flatMap(({ cases }) => cases);
  }

  result(): Survey {
    const { category } = this;
    const kept = new Set([...this.filled.keys()].filter((name) => category.allows(this.paths.get(name) ?? name)));
    const ended = this.endedCases();
    const sample = (ended ?? this.sample()).map((each) => ({
      adverse: false,
      ...each,
      facts: factsWhere(each.facts, (name) => kept.has(name)),
    }));
    const screened = screenFacts(sample, category);
    const column = ([fact, filled]: [string, number]): SurveyedColumn => {
      const missing = 1 - filled / this.cases;
      if (category.protects(this.paths.get(fact) ?? fact))
        return { fact, missing, leftOut: { kind: 'protected', why: PROTECTED } };
      if (!kept.has(fact)) return { fact, missing, leftOut: { kind: 'excluded', why: 'is excluded' } };
      const found = screened.find((each) => each.fact === fact);
      return { ...found, fact, missing, auc: ended && found?.auc };
    };
    return {
      cases: this.cases,
      labels: byCount(this.labels).map(([label, count]) => ({ label, count, meaning: labelMeaning(category, label) })),
      decisions: byCount(this.decisions).map(([decision, count]) => ({
        decision,
        count,
        meaning: decisionMeaning(category, decision),
      })),
      columns: [...this.filled].map(column),
    };
  }

  /**
   * The sampled cases in two groups by their ending, if there are two. Undeclared labels are grouped for this alone, so
   * that one report can name them and a leak. How well a fact parts two groups does not depend on which is the bad one.
   */
  private endedCases(): EndedCase<Facts>[] | undefined {
    const { category, samples } = this;
    const labels = byCount(this.labels).map(([label]) => label);
    const having = (meaning: LabelMeaning): string[] =>
      labels.filter((each) => labelMeaning(category, each) === meaning);
    let [adverse, good] = [having('adverse'), having('good')];
    const unknown = having('unknown');
    if (adverse.length === 0) adverse = unknown.splice(good.length === 0 ? 1 : 0, 1);
    if (good.length === 0) good = unknown.slice(0, 1);
    const isGuess = having('adverse').length === 0 || having('good').length === 0;
    // Among many labels of a category that decides nothing, no two are the endings.
    if (isGuess && !isDecisionCategory(category) && labels.length > 2) return undefined;
    const matured = category.matures && good.length === 0 ? samples.other.cases.filter(({ label }) => !label) : [];
    const labelled = (words: string[]): SurveyedCase[] =>
      this.sample().filter(({ label }) => label !== undefined && words.includes(normalizeWord(label)));
    const [bad, rest] = [labelled(adverse), [...labelled(good), ...matured]];
    if (bad.length === 0 || rest.length === 0) return undefined;
    return [...bad.map((each) => ({ ...each, adverse: true })), ...rest.map((each) => ({ ...each, adverse: false }))];
  }
}

/** Surveys a category's shared memories. */
export async function surveyStore(runtime: Runtime, scope: CheckedScope): Promise<Survey> {
  const category = runtime.category(scope.category);
  const surveyor = new Surveyor(category);
  const query = { tag: memoriesTag(scope.tenantId, scope.category), limit: 500, order: 'newest' as const };
  let read = 0;
  for await (const page of pagesOf(strictReader(runtime.store), query)) {
    for (const record of page.filter(isLive)) {
      const { userId, facts = {}, decision, outcome: { label } = {}, undated, request } = memoryOf(record);
      if (userId !== undefined) continue;
      if (label !== undefined) surveyor.addLabel(label);
      surveyor.addCase({ facts, decision, label, at: undated ? undefined : record.at, live: request !== undefined });
    }
    read += page.length;
    if (read >= NEWEST_OF_OTHER_CATEGORIES && !isDecisionCategory(category)) break;
  }
  return surveyor.result();
}

function count(counts: Map<string, number>, word: string): void {
  const before = counts.get(word);
  if (before !== undefined || counts.size < MOST_WORDS) counts.set(word, (before ?? 0) + 1);
}

function byCount(counts: Map<string, number>): [string, number][] {
  return [...counts].sort(([, a], [, b]) => b - a);
}
