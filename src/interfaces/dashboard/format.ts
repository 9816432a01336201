import { html } from 'hono/html';
import type { Outcome } from '../../core/domain/memory.js';
import { badge, type Content, type Markup } from './parts.js';

export const NONE = '–';

export const count = (value: number): string => value.toLocaleString('en');
export const percent = (share?: number | null): string =>
  share == null ? NONE : `${(share * 100).toFixed(share > 0 && share < 0.01 ? 1 : 0)}%`;
export const dayOf = (iso: string): string => iso.slice(0, 10);
export const words = (code: string): string => code.replaceAll('_', ' ');
export const shortened = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;

/** Always four decimals, since a model call costs less than a cent, and a column must line up. */
export function dollars(amount?: number): string {
  return amount?.toLocaleString('en', { style: 'currency', currency: 'USD', minimumFractionDigits: 4 }) ?? NONE;
}

export function money(amount?: number): string {
  const digits = Number.isInteger(amount) ? 0 : 2;
  return amount?.toLocaleString('en', { minimumFractionDigits: digits, maximumFractionDigits: digits }) ?? NONE;
}

export function shown(value: unknown): string {
  if (Array.isArray(value)) return value.map(shown).join(', ');
  return typeof value === 'string' ? value : (JSON.stringify(value) ?? NONE);
}

export function time(iso: string): Markup {
  return html`<time datetime="${iso}">${iso.slice(0, 16).replace('T', ' ')}</time>`;
}

export function share(value?: number): Content {
  if (value === undefined) return NONE;
  return html`<span class="share"><svg viewBox="0 0 40 6" aria-hidden="true"><rect width="40" height="6"/><rect class="fill" width="${40 * value}" height="6"/></svg>${percent(value)}</span>`;
}

export function outcome({ label, correct }: Outcome = {}): Content {
  return [correct !== undefined && badge(correct ? 'right' : 'wrong', correct ? 'good' : 'bad'), label];
}
