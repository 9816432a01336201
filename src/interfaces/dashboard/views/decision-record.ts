import { html } from 'hono/html';
import { deciderName } from '../../../analysis/monitoring/describe.js';
import type { Explanation } from '../../../audit/explain.js';
import type { TraceStep } from '../../../core/domain/decision.js';
import type { Ruling } from '../../../core/domain/memory.js';
import { count, dollars, NONE, shown, time, words } from '../format.js';
import { badge, bullets, type Content, card, fields, type Markup, note, tableCard } from '../parts.js';
import type { Visit } from '../visit.js';
import { trailLink } from './trail.js';

/** Every decision on a case, the final one last. Omitted where the model's is the only one. */
export function rulingsCard(rulings: readonly Ruling[]): Content {
  const rows = rulings.map((each, i) => [
    deciderName(each.decidedBy, each.by),
    [each.decision ?? NONE, ' ', i < rulings.length - 1 && badge('replaced', 'warn')],
    bullets(each.reasons) || NONE,
    time(each.at),
  ]);
  const isPlain = rulings.every(({ decidedBy }) => decidedBy === 'model');
  return !isPlain && tableCard('Who decided', ['Who', 'Decision', 'Reasons', 'Time'], rows);
}

export function traceCard(trace: readonly TraceStep[] = []): Content {
  const rows = trace.map(({ step, id, after, found, decision, note }) => [
    [step, ' ', id, after && ', after the model'],
    [badge(found, found === 'failed' ? 'bad' : 'plain'), decision],
    note ?? NONE,
  ]);
  return tableCard('Rules and triage', ['Step', 'Found', 'Why'], rows);
}

export function valuesCard(title: string, values: object = {}): Content {
  const entries = Object.entries(values).map(([name, value]) => [name, shown(value)]);
  return entries.length > 0 && card(title, fields(Object.fromEntries(entries)));
}

export function contextCard({ context, shadow, heldOut, gaps }: Explanation): Markup {
  const why = heldOut ? 'The case was held out' : 'The category is in shadow';
  return card(shadow ? 'What the model would have seen' : 'What the model saw', [
    shadow && note(`${why}, so this was recorded and not given to the model.`),
    gaps > 0 && note(`Parts erased since: ${gaps}.`),
    context ? html`<pre>${context}</pre>` : note('The context was empty: there was nothing to recall.'),
  ]);
}

export function callsCard({ calls }: Explanation): Content {
  const rows = calls.map(({ model, success, escalation, tokens, estimated, latencyMs, cost }) => [
    model,
    success ? badge('taken', 'good') : badge(words(escalation ?? 'failed'), 'warn'),
    tokens
      ? `${count(tokens.input + tokens.cached)} in, ${count(tokens.output + tokens.reasoning)} out${estimated ? ' (estimated)' : ''}`
      : NONE,
    latencyMs === undefined ? NONE : `${count(Math.round(latencyMs))} ms`,
    dollars(cost),
  ]);
  return tableCard('Model calls', ['Model', 'Answer', 'Tokens', 'Time', 'Cost'], rows);
}

export function searchLinks(visit: Visit, ids?: string | string[]): Content {
  return ids && [ids].flat().map((q) => html`<a href="${visit.link('/memories', { q })}">${q}</a> `);
}

export function recordCard(visit: Visit, run: Explanation): Content {
  const attempts = run.attempts.map((_, i) => {
    const href = visit.caseLink({ ...run, id: run.runId }, { attempt: String(i + 1) });
    return i + 1 === run.attempt ? `${i + 1} (shown) ` : html`<a href="${href}">Attempt ${i + 1}</a> `;
  });
  return card('Record', [
    fields({
      Run: run.runId,
      Case: run.caseId,
      Subject: searchLinks(visit, run.subjectId),
      User: run.userId,
      'Policy version': run.policyVersion,
      Trace: run.traceId,
      Attempts: attempts.length > 1 && attempts,
      Held: run.held && 'Erasure was asked for, and waits for a retention period or a legal hold.',
      Degraded: run.degraded.length > 0 && run.degraded.map(({ part, reason }) => html`<p>${part}: ${reason}</p>`),
    }),
    note(html`This page checks this run, its outcomes and its memory. ${trailLink(visit)} for the rest.`),
  ]);
}
