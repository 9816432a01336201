import type { CategoryOptions } from './category.js';

/** `open` is news with no ending yet, such as "current". `unknown` is a label that the category has not declared. */
export type LabelMeaning = 'adverse' | 'good' | 'open' | 'unknown';

/** `refer` leaves the case to a person. `unknown` is neither accepted nor refused. */
export type DecisionMeaning = 'accept' | 'refer' | 'adverse' | 'unknown';

const GOOD_OUTCOMES = ['repaid', 'paid', 'fully paid', 'genuine', 'legitimate', 'good'];
const ACCEPT_DECISIONS = 'approve approved accept accepted allow allowed clear cleared'.split(' ');
const REFER_DECISIONS = 'review reviewed refer referred escalate escalated'.split(' ');
const ADVERSE_DECISIONS = 'decline declined deny denied reject rejected refuse refused block blocked'.split(' ');

/** A category's words by meaning, normalised and with the defaults filled in. No word has two meanings. */
export interface Vocabulary {
  labels: Record<Exclude<LabelMeaning, 'unknown'>, readonly string[]>;
  decisions: Record<Exclude<DecisionMeaning, 'unknown'>, readonly string[]>;
}

const vocabularies = new WeakMap<CategoryOptions, Vocabulary>();

/** "Approve" and "approve " are one word. Stored indexes depend on this. */
export function normalizeWord(word: string): string {
  return word.trim().toLowerCase();
}

/** A category that names its adverse outcomes. The safe defaults apply to these. */
export function isDecisionCategory({ adverseOutcomes }: CategoryOptions): boolean {
  return Boolean(adverseOutcomes?.length);
}

export function vocabulary(category: CategoryOptions): Vocabulary {
  const cached = vocabularies.get(category);
  if (cached) return cached;
  const { adverseOutcomes, goodOutcomes, openOutcomes, acceptDecisions, referDecisions, adverseDecisions } = category;
  const matured = category.matures ? [category.matures.as] : [];
  const made: Vocabulary = {
    labels: withDefaults(
      { adverse: adverseOutcomes, good: goodOutcomes, open: openOutcomes },
      { adverse: [], good: [...GOOD_OUTCOMES, ...matured], open: [] },
    ),
    decisions: withDefaults(
      { accept: acceptDecisions, refer: referDecisions, adverse: adverseDecisions },
      { accept: ACCEPT_DECISIONS, refer: REFER_DECISIONS, adverse: ADVERSE_DECISIONS },
    ),
  };
  vocabularies.set(category, made);
  return made;
}

export function labelMeaning(category: CategoryOptions, label: string): LabelMeaning {
  return meaning(vocabulary(category).labels, label);
}

export function decisionMeaning(category: CategoryOptions, decision: string): DecisionMeaning {
  return meaning(vocabulary(category).decisions, decision);
}

function meaning<Meaning extends string>(words: Record<Meaning, readonly string[]>, word: string): Meaning | 'unknown' {
  const normalized = normalizeWord(word);
  for (const name in words) if (words[name].includes(normalized)) return name;
  return 'unknown';
}

/** A word that the user declared under one meaning leaves the defaults of the others. */
function withDefaults<Meaning extends string>(
  declared: Record<Meaning, readonly string[] | undefined>,
  defaults: Record<Meaning, readonly string[]>,
): Record<Meaning, string[]> {
  const meanings = Object.keys(declared) as Meaning[];
  const taken = new Set(meanings.flatMap((name) => declared[name] ?? []).map(normalizeWord));
  const words = (name: Meaning): string[] =>
    declared[name]?.map(normalizeWord) ?? defaults[name].map(normalizeWord).filter((word) => !taken.has(word));
  return Object.fromEntries(meanings.map((name) => [name, words(name)])) as Record<Meaning, string[]>;
}
