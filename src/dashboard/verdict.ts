import { html } from 'hono/html';
import type { Memory } from '../core/domain/memory.js';
import { checkId, invalid } from '../core/input/arguments.js';
import { type Content, input, type Markup } from './parts.js';
import type { Visit } from './visit.js';

const SAVED = new Map([
  ['primary', 'The verdict is recorded.'],
  ['repeated', 'That verdict was already recorded.'],
  ['outbox', 'The verdict waits in the outbox, and will reach the store when that is up.'],
  ['volatile', 'The verdict is only on a disk that vanishes with this instance. Use a lasting store.'],
]);

export function savedBanner({ params: { saved = '' } }: Visit): Content {
  const text = SAVED.get(saved);
  return text && html`<p class="banner ${saved === 'volatile' ? 'warn' : 'good'}" role="status">${text}</p>`;
}

/** Radio buttons, since Enter in a text field would press the first of two submit buttons. */
export function verdictForm(visit: Visit, run: Pick<Memory, 'id' | 'category' | 'userId'>): Markup {
  // In the address, ids come back as they are. A browser would rewrite the line breaks in a field.
  const action = visit.link('/verdict', { id: run.id, of: run.category, user: run.userId, from: visit.path });
  return html`<form class="row verdict" method="post" action="${action}">
    <fieldset><legend>The decision was</legend>
      <label><input type="radio" name="correct" value="true" required>Right</label>
      <label><input type="radio" name="correct" value="false">Wrong</label></fieldset>
    ${input('What happened (optional)', 'label')}${input('Reason (optional)', 'reason')}
    ${visit.site.reviewer === undefined && html`<label>Your name<input name="by" required autocomplete="name"></label>`}
    <button>Record verdict</button></form>`;
}

/** The dashboard's only write. Returns the address to go on to. */
export async function recordVerdict(visit: Visit, form: Record<string, unknown>): Promise<string> {
  const text = (name: string): string | undefined => (typeof form[name] === 'string' && form[name].trim()) || undefined;
  const { id, of: category, user: userId, from } = visit.params;
  if (form.correct !== 'true' && form.correct !== 'false') throw invalid('The verdict', 'right or wrong', form.correct);
  const { stored } = await visit.site.hindsight.recordOutcome({
    tenantId: visit.tenantId,
    category: checkId('The category', category),
    userId,
    id: checkId('The id', id),
    correct: form.correct === 'true',
    label: text('label'),
    reason: text('reason'),
    by: checkId("The reviewer's name", visit.site.reviewer === undefined ? text('by') : visit.fixed.reviewer),
  });
  if (from === '/decision') return visit.link(from, { category, user: userId, id, saved: stored });
  return visit.link('/review', { saved: stored });
}
