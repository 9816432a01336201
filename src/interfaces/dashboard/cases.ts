import { html } from 'hono/html';
import { deciderName } from '../../analysis/monitoring/describe.js';
import type { Row } from '../../analysis/reports/memories.js';
import { hasFacts, type Memory, NO_TEXT } from '../../core/domain/memory.js';
import {
  badge,
  type Content,
  type Markup,
  NONE,
  note,
  outcome,
  share,
  shortened,
  shown,
  table,
  time,
  words,
} from './parts.js';
import type { Visit } from './visit.js';

const FACTS_IN_A_ROW = 5;

/** What staff call a case: its own key, or else its words. A made-up id and "Loan application" tell them little. */
export function nameOf({
  caseId,
  id,
  facts,
  request,
  text,
}: Pick<Memory, 'caseId' | 'id' | 'facts' | 'request' | 'text'>): string {
  const said = (request ?? text).trim();
  return caseId ?? (hasFacts(facts) || said === '' ? id : said);
}

export function caseLink(visit: Visit, row: Memory): Markup {
  return html`<a href="${visit.caseLink(row)}">${shortened(nameOf(row), 140)}</a>`;
}

/** Such as "by a.smith, in place of refer by the model". Nothing for the model's own decision. */
export function whoDecided({
  decidedBy = 'model',
  by,
  overruled,
}: Pick<Memory, 'decidedBy' | 'by' | 'overruled'>): Content {
  const old = overruled?.at(-1);
  const replaced = old ? `, in place of ${old.decision ?? 'no decision'} by ${deciderName(old.decidedBy, old.by)}` : '';
  return decidedBy !== 'model' && `by ${deciderName(decidedBy, by)}${replaced}`;
}

export function factList(pairs: readonly (readonly [string, unknown])[], most = pairs.length): Content {
  const each = pairs
    .slice(0, most)
    .map(
      ([name, value]) => html`<span class="fact"><span>${words(name)}</span> ${shortened(shown(value), 60)}</span> `,
    );
  return (
    pairs.length > 0 && html`<p class="facts">${each}${pairs.length > most && `and ${pairs.length - most} more`}</p>`
  );
}

/** The facts that were searched for come first, and then those that tell these rows apart. */
function tellingFacts(rows: readonly Memory[], search = ''): (row: Memory) => [string, unknown][] {
  const asked = search.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const differs = (name: string): boolean => new Set(rows.map(({ facts }) => shown(facts?.[name]))).size > 1;
  const weightOf = ([name, value]: [string, unknown]): number => {
    const own =
      shown(value)
        .toLowerCase()
        .match(/[\p{L}\p{N}]+/gu) ?? ([] as string[]);
    return 2 * Number(asked.some((word) => own.includes(word))) + Number(differs(name));
  };
  return ({ facts = {} }): [string, unknown][] =>
    Object.entries(facts)
      .filter(([, value]) => value !== null)
      .map((fact) => ({ fact, weight: weightOf(fact) }))
      .sort((a, b) => b.weight - a.weight)
      .map(({ fact }) => fact);
}

export function caseTable(visit: Visit, rows: readonly Row[]): Markup {
  const factsOf = tellingFacts(rows, visit.params.q);
  const hasRisk = rows.some(({ risk }) => risk !== undefined);
  const cells = rows.map((row): Content[] => {
    const said = row.request ?? row.text;
    const isFiller =
      said === NO_TEXT ||
      (hasFacts(row.facts) && rows.some((other) => other !== row && (other.request ?? other.text) === said));
    const who = whoDecided(row);
    return [
      [
        caseLink(visit, row),
        !isFiller && said.trim() !== nameOf(row) && note(shortened(said, 140)),
        factList(factsOf(row), FACTS_IN_A_ROW),
      ],
      time(row.at),
      [row.category, ' ', row.userId !== undefined && badge('private')],
      [
        row.error === undefined ? (row.decision ?? NONE) : badge('failed', 'bad'),
        ' ',
        row.reflection?.issues.map(({ code }) => badge(words(code), 'warn')),
        who && note(who),
      ],
      share(hasRisk ? row.risk : row.confidenceScore),
      outcome(row.outcome),
    ];
  });
  return table(['Case', 'Time', 'Category', 'Decision', hasRisk ? 'Risk' : 'Confidence', 'Outcome'], cells);
}
