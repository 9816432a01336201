import type { FactValue } from '../../../core/domain/memory.js';
import type { ReportedOutcome } from '../../../core/domain/outcome.js';
import { equivalentForms } from '../../../core/input/fact-value.js';
import { factKey } from '../../../core/input/facts.js';
import type { RecordEvent } from '../../../core/records/record.js';

/** Hashes of different kinds start from different seeds, so that the word "fraud" is not the kind "fraud". */
const SEEDS = {
  word: 1,
  number: 2,
  fact: 3,
  size: 4,
  kind: 5,
  subject: 6,
  thread: 7,
  signature: 8,
  space: 9,
  outcome: 10,
  category: 11,
  case: 12,
  decision: 14,
  mark: 15,
  override: 16,
};

/** The hashes of facts have ranges of their own, at the end, so that a block's facts can be read off in one run. */
export const FIRST_CATEGORY = 0xe000_0000;
export const FIRST_SIZE = 0xf000_0000;

/** A 32-bit hash (FNV-1a). It is stored, so it can change only with the record format. */
export function featureHash(kind: keyof typeof SEEDS, text: string): number {
  let hash = Math.imul(0x811c9dc5 ^ SEEDS[kind], 0x01000193);
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  if (kind === 'category' || kind === 'size') return (kind === 'size' ? FIRST_SIZE : FIRST_CATEGORY) + (hash >>> 4);
  return (hash >>> 0) % FIRST_CATEGORY;
}

export function wordHash(term: string): number {
  return featureHash('word', term);
}

export const ANY_NUMBER = featureHash('number', '*');

/** Labels of every run, of every memory with a decision, and of every pinned note. */
export const RUN = featureHash('mark', 'run');
export const DECIDED = featureHash('mark', 'decided');
export const PINNED = featureHash('mark', 'pinned');

/** The labels of the runs that a rule, the estimate or a person decided. */
export const BY_RULE = featureHash('mark', 'by rule');
export const BY_ESTIMATE = featureHash('mark', 'by estimate');
export const BY_PERSON = featureHash('mark', 'by person');

export const UNDATED = featureHash('mark', 'undated');
/** The label of a fact that a model drew from a user's words. */
export const EXTRACTED = featureHash('mark', 'extracted');
/** The labels of a user's own words that state something, and of those that report a change. */
export const STATEMENT = featureHash('mark', 'statement');
export const CHANGE = featureHash('mark', 'change');
/** The two features of a memory that has been replaced, whose values give the time: a Float32 holds only 24 bits of it. */
export const REPLACED = {
  high: featureHash('mark', 'replaced, high'),
  low: featureHash('mark', 'replaced, low'),
  unit: 2 ** 24,
};
/** The stance of a memory with no facts and no decision: words, and no case. */
export const WORDS_ALONE = featureHash('signature', '[]\0');

export function decisionLabel(decision: string): number {
  return featureHash('decision', decision.trim().toLowerCase());
}

/** False where an outcome's verdict is on another decision. */
export function judges({ judged }: RecordEvent, decision = ''): boolean {
  return judged === undefined || judged === decisionLabel(decision);
}

/** The label of a fact with exactly this value. In the form that likeness compares, it is a category. */
export function factLabel(name: string, value: Exclude<FactValue, string[]>): number {
  const isCategory = typeof value === 'boolean' || (typeof value === 'string' && value === value.trim().toLowerCase());
  return featureHash(isCategory ? 'category' : 'fact', `${factKey(name)}\0${typeof value}\0${value}`);
}

/** The labels of a value and of every equal one: 100 and "100". */
export function equalLabels(name: string, value: Exclude<FactValue, string[]>): number[] {
  return equivalentForms(value).map((form) => factLabel(name, form));
}

/** The feature that holds the size of a numeric fact. */
export function sizeFeature(name: string): number {
  return featureHash('size', factKey(name));
}

/** Numbers are compared on a scale that is logarithmic, as sums of money need, and still defined at and below zero. */
export function logScale(value: number): number {
  return Math.fround(Math.asinh(value));
}

/** "Defaulted" and "defaulted " are one outcome. */
export function outcomeLabel(label: string): number {
  return featureHash('outcome', label.trim().toLowerCase());
}

/** The hash by which a database finds an outcome that gives a label or withdraws one. */
export function eventLabel({ label, withdrawn }: ReportedOutcome): number | undefined {
  if (!withdrawn?.includes('label')) return label === undefined ? undefined : outcomeLabel(label);
  return featureHash('mark', withdrawn.includes('correct') ? 'outcome withdrawn' : 'label withdrawn');
}
