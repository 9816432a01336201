import { html } from 'hono/html';
import type { Row } from '../../../analysis/reports/memories.js';
import type { Risk } from '../../../core/domain/assessment.js';
import { type Taken, takenCases } from '../../../decide/person/taken.js';
import { type Content, hidden, type Markup, note } from '../parts.js';
import type { Params, Visit } from '../visit.js';
import { DESK, ENTER } from './buttons.js';
import { type Card, cardOf, DECISION_FIELDS, VERDICT_FIELDS } from './cards.js';
import { decisionFields, riskOf, takenLine } from './decision-form.js';
import { nameInput } from './form.js';
import { noticeLink } from './receipts.js';
import { verdictFields } from './verdict-form.js';

/** `seen` says which state of the case was on the screen when the typing began. */
function identity({ category, id, userId, suffix, state }: Card): Content {
  return [hidden(`case${suffix}`, JSON.stringify([category, id, userId])), hidden(`seen${suffix}`, state)];
}

/** What was typed on another page of the queue. */
export function carried(card: Card): Content {
  const fields = Object.entries({ ...card.typed, carried: 'yes' });
  return [identity(card), fields.map(([name, value]) => hidden(name + card.suffix, value))];
}

/** All that staff can do with one case. A field in which something is typed is always shown. */
export function cardFields(visit: Visit, card: Card, risk?: Risk, taken?: Taken): Content {
  const has = (fields: RegExp): boolean => Object.keys(card.typed).some((name) => fields.test(name));
  const isReferred = card.row?.referred;
  const decision = (visit.fixed.decides || has(DECISION_FIELDS)) && decisionFields(visit, card, risk);
  return [
    identity(card),
    card.problem,
    (taken || isReferred || visit.path === '/review') && takenLine(visit, card, taken),
    isReferred && (decision || note('Referred. It waits for someone who may approve or decline it.')),
    // Right or Wrong would not decide the case, so the queue offers a referral neither.
    (!isReferred || visit.path !== '/review' || has(VERDICT_FIELDS)) && verdictFields(visit, card),
    !isReferred &&
      decision &&
      html`<details ${(has(DECISION_FIELDS) || card.problem) && 'open'}><summary>Decide it yourself</summary>${decision}</details>`,
  ];
}

/** `as` says whom the page was made for, since a sign-in can change in another tab. */
export function formAround(visit: Visit, place: Params, body: Content, asksName = true): Markup {
  const { reviewer } = visit.fixed;
  return html`<form id="${DESK}" class="${place.from ? '' : 'stack'}" method="post" action="${visit.link('/verdict', place)}" autocomplete="off" novalidate data-who="${reviewer}">
    ${ENTER}${hidden('as', reviewer)}${asksName && html`<div class="row">${nameInput(visit)}${reviewer && note(`Recorded as ${reviewer}.`)}</div>`}${body}</form>`;
}

/** For a case's own page. */
export async function deskForm(visit: Visit, row: Row): Promise<Content> {
  const [risk, taken] = await Promise.all([riskOf(visit, row), takenCases(visit.runtime, visit.tenantId)]);
  const fields = cardFields(visit, cardOf(visit, row), risk, taken(row));
  return formAround(visit, { from: '/decision' }, [fields, html`<p>${noticeLink(visit, row)}</p>`]);
}
