import { html } from 'hono/html';
import type { Row } from '../../../analysis/reports/memories.js';
import { decisionOf } from '../../../audit/decisions.js';
import type { Risk } from '../../../core/domain/assessment.js';
import { isDecisionCategory, vocabulary } from '../../../core/domain/vocabulary.js';
import { isLive } from '../../../core/records/record.js';
import { type Taken, takenCases } from '../../../decide/person/taken.js';
import { wordFor } from '../../../decide/rules/triage.js';
import { caseLink, caseName, decisionBadge, factList, issueList, whoDecided } from '../cases.js';
import { percent, shortened, time } from '../format.js';
import { hidden, input, nameInput } from '../forms.js';
import { badge, bullets, type Content, type Markup, note, prose } from '../parts.js';
import type { Params, Visit } from '../visit.js';
import {
  button,
  type Card,
  DECISION_FIELDS,
  DESK,
  ENTER,
  hasDraft,
  newCard,
  tickedReasons,
  VERDICT_FIELDS,
} from './cards.js';
import { currentCase, noticeLink } from './receipts.js';

const FACTS_ON_A_CARD = 24;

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

function verdictFields(visit: Visit, card: Card): Markup {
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

/** The estimate as the run was decided. */
async function recordedRisk({ runtime }: Visit, run?: Row): Promise<Risk | undefined> {
  const [record] = run?.audit === undefined || run.risk === undefined ? [] : await runtime.store.get([run.audit]);
  return isLive(record) ? (decisionOf(record).learned?.risk as Risk | undefined) : undefined;
}

function decisionFields({ runtime }: Visit, { category, suffix, typed, row }: Card, risk?: Risk): Markup {
  const ticked = tickedReasons(typed);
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

function takenLine({ fixed }: Visit, { suffix }: Card, taken?: Taken): Content {
  if (!taken) return fixed.decides && html`<div class="row taking">${button('Take this case', ['take', suffix])}</div>`;
  const isMine = taken.by === (fixed.reviewer ?? fixed.name);
  const buttons = isMine
    ? [button('Keep it longer', ['take', suffix]), button('Give it back', ['release', suffix])]
    : button('Take it over', ['take', suffix, taken.by]);
  const text = `Taken ${taken.from ? `over from ${taken.from} ` : ''}by ${taken.by} until ${taken.until.slice(11, 16)} UTC`;
  return html`<div class="row taking">${badge(text, isMine ? 'good' : 'bad')}${fixed.decides && buttons}</div>`;
}

/** `seen` says which state of the case was on the screen when the typing began. */
function identity({ category, id, userId, suffix, state }: Card): Content {
  return hidden({ [`case${suffix}`]: JSON.stringify([category, id, userId]), [`seen${suffix}`]: state });
}

/** Hidden fields that keep what was typed on another page of the queue. */
function carried(card: Card): Content {
  const fields = Object.entries({ ...card.typed, carried: 'yes' });
  return [identity(card), fields.map(([name, value]) => hidden({ [name + card.suffix]: value }))];
}

/** All that staff can do with one case. A field in which something is typed is always shown. */
function cardFields(visit: Visit, card: Card, risk?: Risk, taken?: Taken): Content {
  const isReferred = card.row?.referred;
  const decision = (visit.fixed.decides || hasDraft(card, DECISION_FIELDS)) && decisionFields(visit, card, risk);
  return [
    identity(card),
    card.problem,
    (taken || isReferred || visit.path === '/review') && takenLine(visit, card, taken),
    isReferred && (decision || note('Referred. It waits for someone who may approve or decline it.')),
    // Right or Wrong would not decide the case, so the queue offers a referral neither.
    (!isReferred || visit.path !== '/review' || hasDraft(card, VERDICT_FIELDS)) && verdictFields(visit, card),
    !isReferred &&
      decision &&
      html`<details ${(hasDraft(card, DECISION_FIELDS) || card.problem) && 'open'}><summary>Decide it yourself</summary>${decision}</details>`,
  ];
}

/** `as` says whom the page was made for, since a sign-in can change in another tab. */
export function formAround(visit: Visit, place: Params, body: Content, asksName = true): Markup {
  const { reviewer } = visit.fixed;
  return html`<form id="${DESK}" class="${place.from ? '' : 'stack'}" method="post" action="${visit.link('/verdict', place)}" autocomplete="off" novalidate data-who="${reviewer}">
    ${ENTER}${hidden({ as: reviewer })}${asksName && html`<div class="row">${nameInput(visit)}${reviewer && note(`Recorded as ${reviewer}.`)}</div>`}${body}</form>`;
}

/** The form for verdicts and decisions on a case's own page. */
export async function deskForm(visit: Visit, row: Row): Promise<Content> {
  const [risk, taken] = await Promise.all([recordedRisk(visit, row), takenCases(visit.runtime, visit.tenantId)]);
  const fields = cardFields(visit, newCard(visit, row), risk, taken(row));
  return formAround(visit, { from: '/decision' }, [fields, html`<p>${noticeLink(visit, row)}</p>`]);
}

/** The facts that moved the estimate most come first. */
function summary(visit: Visit, run: Row, risk?: Risk): Markup {
  const weightOf = (name: string): number => Math.abs(risk?.factors.find(({ fact }) => fact === name)?.effect ?? 0);
  const facts = Object.entries(run.facts ?? {}).sort(([a], [b]) => weightOf(b) - weightOf(a));
  const confidence =
    !run.overruled?.length && run.confidenceScore !== undefined && `confidence ${percent(run.confidenceScore)} · `;
  const who = whoDecided(run);
  return html`<h2>${caseLink(visit, run)}</h2>
    ${note([decisionBadge(visit, run.category, run.decision), ' ', who && `${who} · `, confidence, run.category, ' · ', time(run.at), ' ', run.userId && badge('private')])}
    ${run.request?.trim() !== caseName(run) && prose(shortened(run.request ?? '', 400))}${factList(facts, FACTS_ON_A_CARD)}
    ${risk && html`<p><strong>Risk ${percent(risk.probability)}</strong>, against ${percent(risk.overall)} overall. ${risk.reasons.length > 0 && `Raised because ${risk.reasons.join('; ')}.`}</p>`}
    <div class="answer">${prose(shortened(run.response ?? '', 600))}${bullets(run.reasons)}</div>${issueList(run)}`;
}

/** A card whose case cannot be read still has what was typed on it. */
export async function deskCards(
  visit: Visit,
  cards: Card[],
  whoHas?: (run: Row) => Taken | undefined,
): Promise<Content> {
  const takenOf = whoHas ?? (await visit.tolerate(takenCases(visit.runtime, visit.tenantId)));
  const articles = cards.map(async (card): Promise<Content> => {
    if (card.isCarried) return [carried(card)];
    const row = card.row ?? (await visit.tolerate(currentCase(visit, card)));
    const risk = await visit.tolerate(recordedRisk(visit, row));
    const state = hasDraft(card) || card.problem ? card.state : (row?.state ?? card.state);
    const fields = cardFields(visit, { ...card, row, state }, risk, row && takenOf?.(row));
    return html`<article class="card" id="card${card.suffix}">${row ? summary(visit, row, risk) : html`<h2>${card.id}</h2>`}${fields}</article>`;
  });
  const refused = cards
    .filter(({ problem }) => problem)
    .map(({ suffix, id, row }) => html` <a href="#card${suffix}">${shortened(row ? caseName(row) : id, 60)}</a>`);
  const warning = cards.length > 1 && refused.length > 0 && html`<p class="banner bad">Not recorded:${refused}</p>`;
  return [warning, await Promise.all(articles)];
}
