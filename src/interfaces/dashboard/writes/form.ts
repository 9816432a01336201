import { html } from 'hono/html';
import { HindsightError } from '../../../core/errors.js';
import { LIMITS } from '../../../core/input/limits.js';
import type { Page } from '../layout.js';
import type { Content } from '../parts.js';
import type { Visit } from '../visit.js';

/** A posted form, without its empty fields. */
export type Form = Record<string, string | undefined>;

/** The address to go on to, or a page that must be answered before anything more is written. */
export type Reply = string | { page: Page; status: 200 | 400 | 403 | 404 | 409 | 503; visit?: Visit };

export function formOf(posted: Record<string, unknown>): Form {
  return Object.fromEntries(
    Object.entries(posted).flatMap(([name, value]) =>
      typeof value === 'string' && value.trim() ? [[name, value.trim()]] : [],
    ),
  );
}

export function nameInput({ site, fixed }: Visit, name = fixed.name): Content {
  if (site.reviewer !== undefined) return undefined;
  return html`<label>Your name<input name="by" value="${name}" required maxlength="100" autocomplete="name"></label>`;
}

/** Whom a write is recorded under. A name that the host has given cannot be replaced by one in the form. */
export function authorOf({ site, fixed }: Visit, form: Form): string {
  const name = site.reviewer === undefined ? form.by : fixed.reviewer;
  if (!name)
    throw refusal(site.reviewer === undefined ? 'Give your name, which is recorded with this.' : 'Sign in again.');
  return short('The name', name);
}

export function short<Text extends string | undefined>(what: string, text: Text): Text {
  if ((text?.length ?? 0) <= LIMITS.idLength) return text;
  throw refusal(`${what} is too long. Keep it under ${LIMITS.idLength} characters.`);
}

export function refusal(message: string): HindsightError {
  return new HindsightError('invalid_argument', message);
}

/** A list of strings, or of such lists, that a page has put in a field or an address. Anything else gives an empty list. */
export function listIn(json = '[]'): unknown[] {
  try {
    const value: unknown = JSON.parse(json);
    return Array.isArray(value) ? value : [];
  } catch (error) {
    if (error instanceof SyntaxError) return [];
    throw error;
  }
}
