import { html } from 'hono/html';
import type { Markup } from '../parts.js';

/** The id of the one form that holds all of a page's cards, so that no button loses what was typed beside it. */
export const DESK = 'desk';

/** What a button asks for, the suffix of its card, and two words more. */
export type Act = [verb: string, suffix?: string, word?: string, seen?: string];

/** Enter in a field presses a form's first button, which must never be Approve or Undo. */
export const ENTER: Markup = html`<button class="unseen" form="${DESK}" tabindex="-1" aria-hidden="true"></button>`;

export function button(text: string, act: Act, look = 'quiet'): Markup {
  return html`<button class="${look}" name="act" value="${JSON.stringify(act)}">${text}</button>`;
}
