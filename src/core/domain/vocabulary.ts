import * as v from 'valibot';
import { HindsightError } from '../errors.js';
import { ID, IDS, type Input, options } from '../input/schema.js';
import { DAYS } from '../time.js';

/** The settings by which a category says what its labels and decisions mean. */
export const VOCABULARY = options({
  /** The labels of bad outcomes, such as "defaulted". They turn the risk estimate on. */
  adverseOutcomes: v.optional(IDS),
  /** The labels of good outcomes. When absent: repaid, paid, fully paid, genuine, legitimate, good and `matures.as`. */
  goodOutcomes: v.optional(IDS),
  /** The labels of cases that have not ended yet, such as "current". */
  openOutcomes: v.optional(IDS),
  /** An accepted case with no outcome after `afterDays` is presumed to have ended with the label `as`. */
  matures: v.optional(options({ afterDays: DAYS, as: ID })),
  /** The decisions that let a case through. When absent: approve, accept, allow, clear, and their past forms. */
  acceptDecisions: v.optional(IDS),
  /** The decisions that leave a case to a person. When absent: review, refer, escalate, and their past forms. */
  referDecisions: v.optional(IDS),
  /** The decisions that turn a case down. When absent: decline, deny, reject, refuse, block, and their past forms. */
  adverseDecisions: v.optional(IDS),
});

export type VocabularyOptions = Input<typeof VOCABULARY>;

/** `open` has not ended yet, such as "current". `unknown` is a label that the category has not declared. */
export type LabelMeaning = 'adverse' | 'good' | 'open' | 'unknown';

/** `refer` leaves the case to a person. `unknown` is neither accepted nor refused. */
export type DecisionMeaning = 'accept' | 'refer' | 'adverse' | 'unknown';

export type DefaultGoodOutcome = (typeof GOOD_OUTCOMES)[number];

const GOOD_OUTCOMES = ['repaid', 'paid', 'fully paid', 'genuine', 'legitimate', 'good'] as const;
const ACCEPT_DECISIONS = 'approve approved accept accepted allow allowed clear cleared'.split(' ');
const REFER_DECISIONS = 'review reviewed refer referred escalate escalated'.split(' ');
const ADVERSE_DECISIONS = 'decline declined deny denied reject rejected refuse refused block blocked'.split(' ');

/** A category's words by meaning, normalised and with the defaults filled in. No word has two meanings. */
export interface Vocabulary {
  labels: Record<Exclude<LabelMeaning, 'unknown'>, readonly string[]>;
  decisions: Record<Exclude<DecisionMeaning, 'unknown'>, readonly string[]>;
}

const vocabularies = new WeakMap<VocabularyOptions, Vocabulary>();

/** "Approve" and "approve " are one word. Stored indexes depend on this. */
export function normalizeWord(word: string): string {
  return word.trim().toLowerCase();
}

/** A category that names its adverse outcomes. The safe defaults apply to these. */
export function isDecisionCategory({ adverseOutcomes }: VocabularyOptions): boolean {
  return Boolean(adverseOutcomes?.length);
}

export function vocabulary(category: VocabularyOptions): Vocabulary {
  const cached = vocabularies.get(category);
  if (cached) return cached;
  const { adverseOutcomes, goodOutcomes, openOutcomes, acceptDecisions, referDecisions, adverseDecisions } = category;
  const made: Vocabulary = {
    labels: withDefaults(
      { adverse: adverseOutcomes, good: goodOutcomes, open: openOutcomes },
      { adverse: [], good: [...GOOD_OUTCOMES], open: [] },
    ),
    decisions: withDefaults(
      { accept: acceptDecisions, refer: referDecisions, adverse: adverseDecisions },
      { accept: ACCEPT_DECISIONS, refer: REFER_DECISIONS, adverse: ADVERSE_DECISIONS },
    ),
  };
  // A case that matures has ended well, unless the category says otherwise.
  const matured = category.matures && normalizeWord(category.matures.as);
  if (matured && meaning(made.labels, matured) === 'unknown') made.labels.good = [...made.labels.good, matured];
  vocabularies.set(category, made);
  return made;
}

export function labelMeaning(category: VocabularyOptions, label: string): LabelMeaning {
  return meaning(vocabulary(category).labels, label);
}

export function decisionMeaning(category: VocabularyOptions, decision: string): DecisionMeaning {
  return meaning(vocabulary(category).decisions, decision);
}

/** Advice for an error message about an undeclared label. */
export function howToDeclareLabel(category: VocabularyOptions): string {
  const { adverse, good, open } = vocabulary(category).labels;
  return `Add it to adverseOutcomes (${listed(adverse)}), goodOutcomes (${listed(good)}) or, if it is no ending yet, openOutcomes (${listed(open)}).`;
}

/** Advice for an error message about an undeclared decision. */
export function howToDeclareDecision(category: VocabularyOptions): string {
  const { accept, refer, adverse } = vocabulary(category).decisions;
  return `Add it to acceptDecisions (${listed(accept)}), referDecisions (${listed(refer)}) or adverseDecisions (${listed(adverse)}).`;
}

/** Throws if a decision category has not declared the label. */
export function checkLabel(category: VocabularyOptions, label: string): void {
  if (!isDecisionCategory(category) || labelMeaning(category, label) !== 'unknown') return;
  throw new HindsightError(
    'invalid_argument',
    `The category does not say what the label ${JSON.stringify(label)} means. ${howToDeclareLabel(category)}`,
  );
}

/** Refuses settings that give one word two meanings. */
export function checkVocabulary(name: string, category: VocabularyOptions): void {
  for (const settings of [
    ['adverseOutcomes', 'goodOutcomes', 'openOutcomes'],
    ['acceptDecisions', 'referDecisions', 'adverseDecisions'],
  ] as const) {
    const declaredIn = new Map<string, string>();
    for (const setting of settings) {
      for (const word of category[setting]?.map(normalizeWord) ?? []) {
        const first = declaredIn.get(word) ?? setting;
        if (first !== setting)
          throw new HindsightError('invalid_argument', `${name} has "${word}" in ${first} and ${setting}. Keep one.`);
        declaredIn.set(word, setting);
      }
    }
  }
  if (category.matures && labelMeaning(category, category.matures.as) === 'open') {
    const message = `${name}.matures.as is "${category.matures.as}", which is in openOutcomes. Name an ending.`;
    throw new HindsightError('invalid_argument', message);
  }
}

function listed(words: readonly string[]): string {
  return words.length === 0 ? 'now empty' : `now ${words.map((word) => JSON.stringify(word)).join(', ')}`;
}

function meaning<Meaning extends string>(words: Record<Meaning, readonly string[]>, word: string): Meaning | 'unknown' {
  const normalized = normalizeWord(word);
  for (const name in words) if (words[name].includes(normalized)) return name;
  return 'unknown';
}

/** Fills in default words, except those that the user declared under another meaning. */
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
