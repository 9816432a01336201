import type { Row } from '../../../analysis/reports/memories.js';
import { memoryKey } from '../../../core/domain/scope.js';
import { checkId } from '../../../core/input/arguments.js';
import type { Content } from '../parts.js';
import type { Visit } from '../visit.js';
import { type Form, listIn } from './form.js';

export const MOST_AT_ONCE = 10;
export const VERDICT_FIELDS = /^(correct|label|withdraw|reason)$/;
export const DECISION_FIELDS = /^(reasons|offered\d)$/;

/** One case, and the state in which a person saw it or left it. */
export interface Seen {
  category: string;
  id: string;
  userId?: string;
  state?: string;
}

/** One case's part of a form. */
export interface Card extends Seen {
  suffix: string;
  /** What was entered and is not recorded yet, by the field's name without the suffix. */
  typed: Form;
  /** It was typed on another page of the queue, and only travels with this one. */
  isCarried?: boolean;
  /** The case as it is now, where that can be read. */
  row?: Row;
  /** Why nothing was recorded, with the buttons that settle it. */
  problem?: Content;
}

/**
 * Each case's fields are named after it. A browser that fills a page in again goes by names, so what was typed for one
 * case can never appear on another.
 */
export function suffixOf({ tenantId }: Visit, seen: Seen): string {
  return `-${memoryKey({ ...seen, tenantId }, seen.id).slice(0, 16)}`;
}

export function cardOf(visit: Visit, row: Row): Card {
  const { category, id, userId, state } = row;
  return { category, id, userId, state, row, suffix: suffixOf(visit, row), typed: {} };
}

export function seenIn(value: unknown): Seen | undefined {
  const [category, id, userId, state] = (Array.isArray(value) ? value : []).map((each) =>
    typeof each === 'string' ? each : undefined,
  );
  return category && id ? { category, id, userId, state } : undefined;
}

export function hasDraft({ typed }: Card): boolean {
  return Object.keys(typed).length > 0;
}

export function clear(card: Card, fields: RegExp): void {
  card.typed = Object.fromEntries(Object.entries(card.typed).filter(([name]) => !fields.test(name)));
}

/** The cards of a posted form. An address may name one case instead, whose fields then have no suffix. */
export function cardsIn(visit: Visit, form: Form): Card[] {
  const card = (seen: Seen, ending: string): Card => {
    const typed = Object.entries(form)
      .filter(([name]) => name.endsWith(ending))
      .map(([name, value]) => [name.slice(0, name.length - ending.length), value] as const)
      .filter(([name]) => VERDICT_FIELDS.test(name) || DECISION_FIELDS.test(name));
    const [state, isCarried] = [form[`seen${ending}`], `carried${ending}` in form];
    return { ...seen, state, isCarried, suffix: suffixOf(visit, seen), typed: Object.fromEntries(typed) };
  };
  const { id, of, user } = visit.params;
  if (id !== undefined) return [card({ category: checkId('The category', of), id, userId: user }, '')];
  return Object.keys(form).flatMap((name) => {
    const seen = name.startsWith('case-') && seenIn(listIn(form[name]));
    return seen ? card(seen, name.slice('case'.length)) : [];
  });
}
