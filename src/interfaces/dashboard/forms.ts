import { html } from 'hono/html';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { HindsightError } from '../../core/errors.js';
import { LIMITS } from '../../core/input/limits.js';
import type { Page } from './parts.js';
import { banner, type Content, type Markup } from './parts.js';
import type { Params, Visit } from './visit.js';

export const STATUS: Partial<Record<HindsightError['code'], ContentfulStatusCode>> = {
  invalid_argument: 400,
  limit_exceeded: 400,
  not_found: 404,
  conflict: 409,
};

/** A posted form, without its empty fields. */
export type Form = Record<string, string | undefined>;

/** The URL to redirect to, or a page that must be answered before anything more is written. */
export type Reply = string | { page: Page; status: ContentfulStatusCode; visit?: Visit };

export function nameInput({ site, fixed }: Visit): Content {
  if (site.reviewer !== undefined) return undefined;
  return html`<label>Your name<input name="by" value="${fixed.name}" required maxlength="100" autocomplete="name"></label>`;
}

/** Whom a write is recorded under. A name that the host has given cannot be replaced by one in the form. */
export function author({ site, fixed }: Visit, form: Form): string {
  const name = site.reviewer === undefined ? form.by : fixed.reviewer;
  if (!name)
    throw refusal(site.reviewer === undefined ? 'Give your name, which is recorded with this.' : 'Sign in again.');
  return short('The name', name);
}

export function short(what: string, text: string): string {
  if (text.length <= LIMITS.idLength) return text;
  throw refusal(`${what} is too long. Keep it under ${LIMITS.idLength} characters.`);
}

export function refusal(message: string): HindsightError {
  return new HindsightError('invalid_argument', message);
}

/** A list of strings, or of such lists, that a page has put in a field or a URL. Anything else gives an empty list. */
export function parseList(json = '[]'): unknown[] {
  try {
    const value: unknown = JSON.parse(json);
    return Array.isArray(value) ? value : [];
  } catch (error) {
    if (error instanceof SyntaxError) return [];
    throw error;
  }
}

export function input(label: string, name: string, value?: string, type = 'text'): Markup {
  return html`<label>${label}<input type="${type}" name="${name}" value="${value}"></label>`;
}

/** The first choice is for no value. A value from the URL is kept, even where it is not among the choices. */
export function select({ params }: Visit, label: string, name: string, none: string, choices: object): Markup {
  const chosen = params[name] ?? '';
  const all = new Map<string, string>([['', none], [chosen, chosen || none], ...Object.entries(choices)]);
  const each = [...all].map(
    ([value, text]) => html`<option value="${value}" ${value === chosen && 'selected'}>${text}</option>`,
  );
  return html`<label>${label}<select name="${name}">${each}</select></label>`;
}

export function hidden(values: Params): Content {
  return Object.entries(values).map(
    ([name, value]) => value !== undefined && html`<input type="hidden" name="${name}" value="${value}">`,
  );
}

/** One button, which records who pressed it. */
export function signedForm(visit: Visit, action: string, values: Params, text: string): Markup {
  return html`<form class="row" method="post" action="${action}">${hidden(values)}${nameInput(visit)}<button>${text}</button></form>`;
}

export function undoBanner(text: string, action: string, values: Params): Markup {
  const undo = html`<form method="post" action="${action}">${hidden(values)}<button class="quiet">Undo</button></form>`;
  return banner('good', html`<div class="row receipt"><span>${text}</span>${undo}</div>`);
}
