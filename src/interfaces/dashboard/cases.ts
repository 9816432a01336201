import { html } from 'hono/html';
import { deciderName } from '../../analysis/monitoring/describe.js';
import type { Explanation } from '../../audit/explain.js';
import { hasFacts, type Memory } from '../../core/domain/memory.js';
import { decisionMeaning } from '../../core/domain/vocabulary.js';
import { spokenName } from '../../core/input/fact-names.js';
import { shortened, shown, words } from './format.js';
import { badge, type Content, type Markup } from './parts.js';
import type { Visit } from './visit.js';

const MARKS = { accept: ['✓', 'good'], adverse: ['✕', 'bad'], refer: ['→', 'warn'] } as const;
/** Numbers that name something, and take no separators. */
const CODE =
  /\b(id|no|number|year|date|zip|postcode|code|phone|bin|mcc)\b|\b(card|account|device|terminal|customer|merchant)$/i;

export function readableName(fact: string): string {
  const name = spokenName(fact);
  return name.charAt(0).toUpperCase() + name.slice(1);
}

export function readableValue(fact: string, value: unknown): string {
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  if (typeof value !== 'number' || Math.abs(value) < 1000 || CODE.test(readableName(fact))) return shown(value);
  return value.toLocaleString('en', {
    minimumFractionDigits: Number.isInteger(value) ? 0 : 2,
    maximumFractionDigits: 4,
  });
}

/** A case's display name: its `caseId`, or else its text, or its id where it has facts or no text. */
export function caseName({ caseId, id, facts, request, text }: Memory): string {
  const said = (request ?? text).trim();
  return caseId ?? (hasFacts(facts) || said === '' ? id : said);
}

export function caseLink(visit: Visit, row: Memory): Markup {
  return html`<a href="${visit.caseLink(row)}">${shortened(caseName(row), 140)}</a>`;
}

export function decisionBadge({ runtime }: Visit, category: string, decision?: string): Content {
  const meaning = decision === undefined ? 'unknown' : decisionMeaning(runtime.category(category), decision);
  if (meaning === 'unknown') return decision;
  const [mark, tone] = MARKS[meaning];
  return html`<span class="badge decision ${tone}"><span aria-hidden="true">${mark}</span> ${decision}</span>`;
}

/** Such as "by a.smith, in place of refer by the model". Omitted for the model's own decision. */
export function whoDecided({ decidedBy = 'model', by, overruled }: Partial<Memory>): Content {
  const old = overruled?.at(-1);
  const replaced = old ? `, in place of ${old.decision ?? 'no decision'} by ${deciderName(old.decidedBy, old.by)}` : '';
  return decidedBy !== 'model' && `by ${deciderName(decidedBy, by)}${replaced}`;
}

export function factList(pairs: readonly (readonly [string, unknown])[], most: number): Content {
  if (pairs.length === 0) return undefined;
  const fact = ([name, value]: readonly [string, unknown]): Markup =>
    html`<span class="fact"><span>${readableName(name)}</span> ${shortened(readableValue(name, value), 60)}</span> `;
  return html`<p class="facts">${pairs.slice(0, most).map(fact)}${pairs.length > most && `and ${pairs.length - most} more`}</p>`;
}

/** The value of a link, which opens its ring. */
export function valueLink(visit: Visit, category: string, fact: string, value: string, length = 60): Markup {
  return html`<a class="value" href="${visit.link('/link', { category, fact, value })}">${shortened(value, length)}</a> `;
}

export function issueList({ reflection }: Pick<Explanation, 'reflection'>): Content {
  return reflection?.issues.map(({ code, message }) => html`<p>${badge(words(code), 'warn')}${message}</p>`);
}
