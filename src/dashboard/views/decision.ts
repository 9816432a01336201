import { html } from 'hono/html';
import { type Explanation, explain } from '../../audit/explain.js';
import type { Memory } from '../../core/domain/memory.js';
import { memoryKey, visibleScopes } from '../../core/domain/scope.js';
import { checkId } from '../../core/input/arguments.js';
import { isLive } from '../../core/records/record.js';
import { memoryOf } from '../../memory/records.js';
import type { Page } from '../layout.js';
import {
  badge,
  type Content,
  card,
  dollars,
  fields,
  figures,
  NONE,
  note,
  outcome,
  percent,
  table,
  time,
} from '../parts.js';
import { savedBanner, verdictForm } from '../verdict.js';
import type { Visit } from '../visit.js';
import { callsCard, contextCard, precedentsCard, reflectionCard, text, valuesCard } from './decision-parts.js';

function notePage(memory: Memory): Page {
  const { id, kind, category, userId, caseId, decision: decided, trust, outcome: ended } = memory;
  const about = fields({
    Id: id,
    Kind: kind,
    Time: time(memory.at),
    Category: category,
    User: userId,
    Case: caseId,
    Trust: trust,
    Decision: decided,
    Outcome: ended && outcome(ended),
    Reason: ended?.reason,
  });
  return {
    title: 'Note',
    lead: 'It was stored directly, and so has no decision record.',
    body: [
      card('Text', text(memory.text)),
      card('Record', about),
      valuesCard('Facts', memory.facts),
      valuesCard('Metadata', memory.metadata),
    ],
  };
}

function outcomesCard(visit: Visit, run: Explanation): Content {
  const rows = run.outcomes.map((each) => [outcome(each), time(each.at), each.by ?? NONE, each.reason ?? NONE]);
  return card('Outcome', [
    rows.length > 0
      ? table(['Outcome', 'Known', 'By', 'Reason'], rows)
      : note('Nothing is known yet of how this turned out.'),
    run.error === undefined && !run.held && verdictForm(visit, { ...run, id: run.runId }),
  ]);
}

function recordCard(visit: Visit, run: Explanation): Content {
  const attempts = run.attempts.map((_, i) => {
    const href = visit.link('/decision', { id: run.runId, user: run.userId, attempt: String(i + 1) });
    return i + 1 === run.attempt ? `${i + 1} (shown) ` : html`<a href="${href}">Attempt ${i + 1}</a> `;
  });
  return card('Record', [
    fields({
      Run: run.runId,
      Case: run.caseId,
      Subject: run.subjectId && [run.subjectId].flat().join(', '),
      User: run.userId,
      'Policy version': run.policyVersion,
      Trace: run.traceId,
      Attempts: attempts.length > 1 && attempts,
      Held: run.held && 'Erasure was asked for, and waits for a retention period or a legal hold.',
      Degraded: run.degraded.length > 0 && run.degraded.map(({ part, reason }) => html`<p>${part}: ${reason}</p>`),
    }),
    note(
      html`This page checks the seals of this run. <code>genkitx-hindsight verify</code> also finds missing records.`,
    ),
  ]);
}

function runPage(visit: Visit, run: Explanation): Page {
  const costs = run.calls.flatMap(({ cost }) => cost ?? []);
  const calibrated = run.reflection?.calibratedConfidence;
  const answer = [
    text(run.error ?? run.response ?? ''),
    run.reasons && html`<ul>${run.reasons.map((each) => html`<li>${each}</li>`)}</ul>`,
  ];
  return {
    title: 'Decision',
    lead: [
      run.verified ? badge('Record verifies', 'good') : badge('Record does not verify', 'bad'),
      run.category,
      ' · ',
      time(run.at),
    ],
    body: [
      savedBanner(visit),
      run.problems.map(
        ({ message }) =>
          html`<p class="banner bad" role="alert">${message} Check the secret, then compare with a backup.</p>`,
      ),
      figures([
        ['Decision', run.error === undefined ? (run.decision ?? NONE) : 'failed'],
        [
          'Confidence',
          percent(run.confidenceScore),
          calibrated !== undefined && `Such answers prove right ${percent(calibrated)} of the time`,
        ],
        ['Outcome', run.outcome ? outcome(run.outcome) : NONE],
        [
          'Cost',
          costs.length > 0 ? dollars(costs.reduce((sum, cost) => sum + cost)) : NONE,
          `Model calls: ${run.calls.length}`,
        ],
      ]),
      html`<div class="pair">${card('Request', text(run.request ?? ''))}${card(run.error === undefined ? 'Response' : 'Error', answer)}</div>`,
      contextCard(run),
      precedentsCard(visit, run),
      callsCard(run),
      reflectionCard(run),
      outcomesCard(visit, run),
      html`<div class="pair">${valuesCard('Facts', run.facts)}${recordCard(visit, run)}</div>`,
      valuesCard('Metadata', run.metadata),
    ],
  };
}

/** A precedent may be a note or a run, and the user's own or shared. A failed run has a record and no memory. */
export async function decision(visit: Visit): Promise<Page> {
  const { runtime, tenantId, category, params } = visit;
  const id = checkId('The id', params.id);
  const scopes = category === undefined ? [] : visibleScopes({ tenantId, category, userId: params.user });
  const record = (await runtime.store.get(scopes.map((scope) => memoryKey(scope, id)))).find(isLive);
  if (record && !record.audit) return notePage(memoryOf(record));
  const attempt = params.attempt === undefined ? undefined : Number(params.attempt);
  return runPage(visit, await explain(runtime, { tenantId, runId: id, attempt }));
}
