import { html } from 'hono/html';
import type { Row } from '../../../analysis/reports/memories.js';
import { memoryKey } from '../../../core/domain/scope.js';
import { type Content, hidden, type Markup } from '../parts.js';
import type { Visit } from '../visit.js';
import { type Form, nameInput } from './form.js';

/**
 * Where a form has several cases, each one's fields are named after it. A browser that fills a page in again goes by
 * names, so what was typed for one case can never appear on another.
 */
export function suffixOf(run: Row): string {
  return `-${memoryKey(run, run.id).slice(0, 16)}`;
}

/** `seen` says which state of the case was on the screen. `typed` has what was entered and not yet recorded. */
export function verdictFields(run: Row, suffix = '', typed: Form = {}): Markup {
  const standing = run.outcome?.label;
  const radio = (value: string, text: string): Markup =>
    html`<label><input type="radio" name="correct${suffix}" value="${value}" ${!suffix && 'required'} ${typed[`correct${suffix}`] === value && 'checked'}>${text}</label>`;
  const field = (text: string, name: string, value?: string): Markup =>
    html`<label>${text}<input name="${name}${suffix}" value="${typed[name + suffix] ?? value}" maxlength="300"></label>`;
  return html`${suffix && hidden(`case${suffix}`, JSON.stringify([run.category, run.id, run.userId]))}${hidden(`seen${suffix}`, run.state)}
    <fieldset><legend>The decision was</legend>${radio('true', 'Right')}${radio('false', 'Wrong')}</fieldset>
    ${field(standing === undefined ? 'What happened (optional)' : 'What happened (empty it to withdraw it)', 'label', standing)}
    ${field('Reason (optional)', 'reason')}`;
}

export function verdictForm(visit: Visit, run: Row, typed?: Form, button = 'Record verdict'): Content {
  // In the address, ids come back as they are. A browser would rewrite the line breaks in a field.
  const action = visit.link('/verdict', { id: run.id, of: run.category, user: run.userId, from: '/decision' });
  return html`<form class="row verdict" method="post" action="${action}" autocomplete="off">
    ${verdictFields(run, '', typed)}${nameInput(visit, typed?.by)}<button>${button}</button></form>`;
}
