import { html } from 'hono/html';
import type { Row } from '../../../analysis/reports/memories.js';
import { memoryKey } from '../../../core/domain/scope.js';
import { type Form, parseList } from '../forms.js';
import { banner, type Content, type Markup, note } from '../parts.js';
import type { Visit } from '../visit.js';

export const MOST_AT_ONCE = 10;
export const VERDICT_FIELDS = /^(correct|label|withdraw|reason)$/;
export const DECISION_FIELDS = /^(reasons|offered\d)$/;
/** The id of the one form that holds all of a page's cards, so that no button loses what was typed beside it. */
export const DESK = 'desk';
/** Enter in a field presses a form's first button, which must never be Approve or Undo. */
export const ENTER: Markup = html`<button class="unseen" form="${DESK}" tabindex="-1" aria-hidden="true"></button>`;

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
  /** It was typed on another page of the queue, and is only carried in hidden fields here. */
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
export function fieldSuffix({ tenantId }: Visit, seen: Seen): string {
  return `-${memoryKey({ ...seen, tenantId }, seen.id).slice(0, 16)}`;
}

export function newCard(visit: Visit, row: Row): Card {
  const { category, id, userId, state } = row;
  return { category, id, userId, state, row, suffix: fieldSuffix(visit, row), typed: {} };
}

export function parseSeen(value: unknown): Seen | undefined {
  const [category, id, userId, state] = (Array.isArray(value) ? value : []).map((each) =>
    typeof each === 'string' ? each : undefined,
  );
  return category && id ? { category, id, userId, state } : undefined;
}

export function hasDraft({ typed }: Card, fields = /./): boolean {
  return Object.keys(typed).some((name) => fields.test(name));
}

export function tickedReasons(typed: Form): string[] {
  return Object.entries(typed).flatMap(([name, reason]) => (name.startsWith('offered') && reason) || []);
}

/** Asks what to do about a case that changed after it was shown. */
export function conflict({ suffix }: Card, warning: Content, detail: Content, overwrite: Markup): Content {
  const buttons = html`<div class="row">${overwrite}${button('Discard mine', ['discard', suffix])}</div>`;
  return [banner('warn', warning), detail && note(detail), buttons];
}

export function clear(card: Card, fields: RegExp): void {
  card.typed = Object.fromEntries(Object.entries(card.typed).filter(([name]) => !fields.test(name)));
}

/** The cards of a posted form. An address may name one case instead, whose fields then have no suffix. */
export function postedCards(visit: Visit, form: Form): Card[] {
  const card = (seen: Seen, ending: string): Card => {
    const typed = Object.entries(form)
      .filter(([name]) => name.endsWith(ending))
      .map(([name, value]) => [name.slice(0, name.length - ending.length), value] as const)
      .filter(([name]) => VERDICT_FIELDS.test(name) || DECISION_FIELDS.test(name));
    const [state, isCarried] = [form[`seen${ending}`], `carried${ending}` in form];
    return { ...seen, state, isCarried, suffix: fieldSuffix(visit, seen), typed: Object.fromEntries(typed) };
  };
  const { id, user } = visit.params;
  if (id !== undefined) return [card({ category: visit.scope.category, id, userId: user }, '')];
  return Object.keys(form).flatMap((name) => {
    const seen = name.startsWith('case-') && parseSeen(parseList(form[name]));
    return seen ? card(seen, name.slice('case'.length)) : [];
  });
}

/** What a button asks for, the suffix of its card, and two words more. */
export type Act = [verb: string, suffix?: string, word?: string, seen?: string];

export function button(text: string, act: Act, look = 'quiet'): Markup {
  return html`<button class="${look}" name="act" value="${JSON.stringify(act)}">${text}</button>`;
}
