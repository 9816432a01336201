import { html } from 'hono/html';
import { isDecisionCategory, vocabulary } from '../../../core/domain/vocabulary.js';
import { type Content, input, type Markup, note } from '../parts.js';
import type { Visit } from '../visit.js';
import type { Card } from './cards.js';

/** A decision category takes only its own labels, so they are a choice. */
function labelField({ runtime }: Visit, { category, suffix, typed, row }: Card): Markup {
  const settings = runtime.category(category);
  if (!isDecisionCategory(settings)) return input('What happened', `label${suffix}`, typed.label);
  const { adverse, good, open } = vocabulary(settings).labels;
  const groups = Object.entries({ 'Ended badly': adverse, 'Ended well': good, 'Not ended yet': open }).map(
    ([name, labels]): Content =>
      labels.length > 0 &&
      html`<optgroup label="${name}">${labels.map((label) => html`<option value="${label}" ${typed.label === label && 'selected'}>${label}</option>`)}</optgroup>`,
  );
  const standing = row?.outcome?.label;
  return html`<label>What happened<select name="label${suffix}"><option value="">${standing ? `Still ${standing}` : 'Not known'}</option>${groups}</select></label>`;
}

export function verdictFields(visit: Visit, card: Card): Markup {
  const { suffix, typed, row } = card;
  const choice = (type: string, name: string, value: string, text: string): Markup =>
    html`<label><input type="${type}" name="${name}${suffix}" value="${value}" ${typed[name] === value && 'checked'}>${text}</label>`;
  const standing = row?.outcome?.label;
  return html`<div data-draft="verdict${suffix}" data-state="${row?.state}"><div class="row verdict">
    <fieldset><legend>The decision was</legend>${choice('radio', 'correct', 'true', 'Right')}${choice('radio', 'correct', 'false', 'Wrong')}</fieldset>
    ${labelField(visit, card)}${standing && html`<fieldset>${choice('checkbox', 'withdraw', 'yes', `Withdraw “${standing}”`)}</fieldset>`}
    ${input('Reason (optional)', `reason${suffix}`, typed.reason)}<button>Record verdicts</button></div>
    ${note('A reason may be quoted to the model in later prompts.')}</div>`;
}
