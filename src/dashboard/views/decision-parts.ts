import { html } from 'hono/html';
import type { Explanation } from '../../audit/explain.js';
import {
  badge,
  type Content,
  card,
  count,
  dollars,
  fields,
  type Markup,
  memoryLink,
  NONE,
  note,
  percent,
  table,
  words,
} from '../parts.js';
import type { Visit } from '../visit.js';

const SIGNALS: Record<string, string> = {
  text: 'shared words',
  meaning: 'like meaning',
  numbers: 'near numbers',
  facts: 'like facts',
  thread: 'same thread',
  date: 'near date',
};

export function text(value: string): Markup {
  return html`<p class="text">${value}</p>`;
}

export function valuesCard(title: string, values: object = {}): Content {
  const shown = Object.entries(values).map(([name, value]) => [
    name,
    typeof value === 'string' ? value : JSON.stringify(value),
  ]);
  return shown.length > 0 && card(title, fields(Object.fromEntries(shown)));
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

export function precedentsCard(visit: Visit, run: Explanation): Content {
  const rows = run.memories.map(({ id, text: line = id, score, signals }) => [
    memoryLink(visit, { ...run, id }, line.replace(/^\d+\. /, '')),
    Object.entries(signals).map(([name, value]) => badge(`${SIGNALS[name] ?? name} ${percent(value)}`)),
    score.toFixed(2),
  ]);
  return rows.length > 0 && card('Precedents', table(['Precedent', 'Why it was recalled', 'Score'], rows));
}

export function callsCard({ calls }: Explanation): Markup {
  const rows = calls.map(({ model, success, escalation, tokens, estimated, latencyMs, cost }) => [
    model,
    success ? badge('taken', 'good') : badge(words(escalation ?? 'failed'), 'warn'),
    tokens
      ? `${count(tokens.input + tokens.cached)} in, ${count(tokens.output + tokens.reasoning)} out${estimated ? ' (estimated)' : ''}`
      : NONE,
    latencyMs === undefined ? NONE : `${count(Math.round(latencyMs))} ms`,
    dollars(cost),
  ]);
  return card(
    'Model calls',
    rows.length > 0
      ? table(['Model', 'Answer', 'Tokens', 'Time', 'Cost'], rows)
      : note(html`None was recorded. Use the Genkit middleware, or call <code>run.recordCall</code>.`),
  );
}

export function issueList({ reflection }: Pick<Explanation, 'reflection'>): Content {
  return reflection?.issues.map(({ code, message }) => html`<p>${badge(words(code), 'warn')}${message}</p>`);
}

export function reflectionCard(run: Explanation): Content {
  const { reflection } = run;
  if (!reflection) return undefined;
  return card(
    'Reflection',
    reflection.issues.length > 0 ? [issueList(run), reflection.improvements.map(note)] : note('It found no issue.'),
  );
}
