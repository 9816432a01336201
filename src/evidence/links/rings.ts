import type { CategoryOptions } from '../../core/domain/category.js';
import { isPlaceholder } from '../../core/input/fact-value.js';
import { comparableValue } from '../../core/records/case-row.js';
import { type EarlierCase, LATEST } from './figures.js';
import { factIn, type LinkValue } from './values.js';

/** Stands for the subject among the facts of a ring. */
export const SUBJECT = 'subjectId';

/** The different values of another fact among a link's latest cases, such as the customers behind one device. */
export interface Ring {
  fact: string;
  members: string[];
}

/** The facts that rings are made of: the links, or where there is only one, the subject. */
export function ringFacts({ links = [] }: CategoryOptions): readonly string[] {
  return links.length > 1 ? links : [SUBJECT];
}

export function ringsAround(category: CategoryOptions, link: string, cases: readonly EarlierCase[]): Ring[] {
  const latest = cases.slice(-LATEST);
  return ringFacts(category)
    .filter((fact) => fact !== link)
    .map((fact) => ({ fact, members: [...new Set(latest.flatMap((each) => ringMember(each, fact) ?? []))] }))
    .filter(({ members }) => members.length > 0);
}

/** A list or a placeholder is no member. */
export function ringMember({ facts, subject }: EarlierCase, fact: string): string | undefined {
  if (fact === SUBJECT) return subject;
  const value = factIn(facts, fact);
  const isId = (typeof value === 'string' || typeof value === 'number') && !isPlaceholder(String(value));
  return isId ? comparableValue(value) : undefined;
}

/** Whether a case did without this value, so that its bad outcome is no part of the value's own history. */
export function isElsewhere({ facts }: EarlierCase, { fact, value }: LinkValue): boolean {
  return ![factIn(facts, fact) ?? []].flat().some((own) => comparableValue(own) === comparableValue(value));
}
