import { html } from 'hono/html';
import type { Explanation } from '../../../audit/explain.js';
import {
  badge,
  type Content,
  card,
  count,
  dollars,
  fields,
  type Markup,
  NONE,
  note,
  shown,
  table,
  words,
} from '../parts.js';

export function text(value: string): Markup {
  return html`<p class="text">${value}</p>`;
}

export function valuesCard(title: string, values: object = {}): Content {
  const entries = Object.entries(values).map(([name, value]) => [name, shown(value)]);
  return entries.length > 0 && card(title, fields(Object.fromEntries(entries)));
}

export function contextCard({ context, shadow, heldOut, gaps }: Explanation): Markup {
  return card(shadow ? 'What the model would have seen' : 'What the model saw', [
    shadow &&
      note(
        `${heldOut ? 'The case was held out' : 'The category is in shadow'}, so this was recorded and not given to the model.`,
      ),
    gaps > 0 && note(`Parts erased since: ${gaps}.`),
    context ? html`<pre>${context}</pre>` : note('The context was empty: there was nothing to recall.'),
  ]);
}

export function reasonList({ reasons = [] }: Pick<Explanation, 'reasons'>): Content {
  return reasons.length > 0 && html`<ul>${reasons.map((each) => html`<li>${each}</li>`)}</ul>`;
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
  return rows.length > 0 && card('Model calls', table(['Model', 'Answer', 'Tokens', 'Time', 'Cost'], rows));
}

export function issueList({ reflection }: Pick<Explanation, 'reflection'>): Content {
  return reflection?.issues.map(({ code, message }) => html`<p>${badge(words(code), 'warn')}${message}</p>`);
}
