import { html } from 'hono/html';
import type { Row } from '../../../analysis/reports/memories.js';
import { decisionOf } from '../../../audit/decisions.js';
import type { Risk } from '../../../core/domain/assessment.js';
import { isLive } from '../../../core/records/record.js';
import type { Taken } from '../../../decide/person/taken.js';
import { wordFor } from '../../../decide/rules/triage.js';
import { badge, type Content, type Markup, note } from '../parts.js';
import type { Visit } from '../visit.js';
import { button } from './buttons.js';
import type { Card } from './cards.js';

/** The estimate as the run was decided. */
export async function riskOf({ runtime }: Visit, run?: Row): Promise<Risk | undefined> {
  const [record] = run?.audit === undefined || run.risk === undefined ? [] : await runtime.store.get([run.audit]);
  return isLive(record) ? (decisionOf(record).learned?.risk as Risk | undefined) : undefined;
}

export function decisionFields({ runtime }: Visit, { category, suffix, typed, row }: Card, risk?: Risk): Markup {
  const ticked = Object.entries(typed).flatMap(([name, reason]) => (name.startsWith('offered') && reason) || []);
  const offered = [...new Set([...(risk?.reasons ?? []), ...ticked])].map(
    (reason, i) =>
      html`<label><input type="checkbox" name="offered${i}${suffix}" value="${reason}" ${ticked.includes(reason) && 'checked'}>${reason}</label>`,
  );
  const buttons = (['accept', 'adverse'] as const).map((side) => {
    const word = wordFor(runtime.category(category), side);
    return button(word.charAt(0).toUpperCase() + word.slice(1), ['decide', suffix, word], side);
  });
  return html`<div class="deciding" data-draft="decision${suffix}" data-state="${row?.state}">
    ${offered.length > 0 && html`<fieldset><legend>The estimate's reasons against. Tick those that are yours too</legend>${offered}</fieldset>`}
    <label>Reasons for the applicant, one on each line<textarea name="reasons${suffix}" rows="2">${typed.reasons}</textarea></label>
    <div class="row">${buttons}</div>${note('The reasons go on the notice, and may be quoted to the model in later prompts.')}</div>`;
}

export function takenLine({ fixed }: Visit, { suffix }: Card, taken?: Taken): Content {
  if (!taken) return fixed.decides && html`<div class="row taking">${button('Take this case', ['take', suffix])}</div>`;
  const isMine = taken.by === (fixed.reviewer ?? fixed.name);
  const buttons = isMine
    ? [button('Keep it longer', ['take', suffix]), button('Give it back', ['release', suffix])]
    : button('Take it over', ['take', suffix, taken.by]);
  const text = `Taken ${taken.from ? `over from ${taken.from} ` : ''}by ${taken.by} until ${taken.until.slice(11, 16)} UTC`;
  return html`<div class="row taking">${badge(text, isMine ? 'good' : 'bad')}${fixed.decides && buttons}</div>`;
}
