import { html } from 'hono/html';
import type { Explanation } from '../../../audit/explain.js';
import type { Link, Risk } from '../../../core/domain/assessment.js';
import type { Memory } from '../../../core/domain/memory.js';
import { memoryKey, visibleScopes } from '../../../core/domain/scope.js';
import { isLive } from '../../../core/records/record.js';
import { listingOf } from '../../../evidence/precedents/differences.js';
import { memoryOf } from '../../../memory/records.js';
import { caseLink, factList } from '../cases.js';
import { effectBars } from '../charts/bars.js';
import {
  badge,
  type Content,
  card,
  count,
  fields,
  type Markup,
  NONE,
  note,
  outcome,
  percent,
  shortened,
  shown,
  table,
  time,
  words,
} from '../parts.js';
import type { Visit } from '../visit.js';

const MOST_FACTORS = 10;
const MOST_DIFFERENCES = 8;
const SIGNALS: Record<string, string> = {
  text: 'shared words',
  meaning: 'like meaning',
  numbers: 'near numbers',
  facts: 'like facts',
  risk: 'like risk',
  thread: 'same thread',
  date: 'near date',
};

function sharing(
  visit: Visit,
  { category, userId }: Pick<Memory, 'category' | 'userId'>,
  fact: string,
  value: string,
): Markup {
  return html`<a class="value" href="${visit.link('/memories', { category, user: userId, q: `${fact}=${value}` })}">${value}</a>`;
}

export function factsCard(
  visit: Visit,
  about: Pick<Memory, 'facts' | 'category' | 'userId'>,
  links: readonly Link[] = [],
): Content {
  const linked = [...(visit.runtime.category(about.category).links ?? []), ...links.map(({ fact }) => fact)];
  const values = Object.entries(about.facts ?? {}).map(([name, value]) => [
    name,
    linked.includes(name) && value !== null
      ? [value].flat().map((each) => [sharing(visit, about, name, String(each)), ' '])
      : shown(value ?? NONE),
  ]);
  return values.length > 0 && card('Facts', fields(Object.fromEntries(values)));
}

export function riskCard({ learned }: Explanation): Content {
  const risk = learned?.risk as Risk | undefined;
  if (!risk) return undefined;
  const bars = risk.factors
    .filter(({ effect }) => Math.abs(effect) >= 0.01)
    .slice(0, MOST_FACTORS)
    .map(({ fact, value, effect }) => ({
      name: value === null ? words(fact) : `${words(fact)}: ${shortened(shown(value), 40)}`,
      effect,
    }));
  return card('Risk, as estimated then', [
    html`<p><strong>${percent(risk.probability)}</strong> chance of a bad outcome, against ${percent(risk.overall)} over ${count(risk.cases)} past cases.</p>`,
    bars.length > 0
      ? [effectBars(bars), note('Each fact multiplies the odds by the figure beside it.')]
      : note('So far the facts say nothing of the outcome.'),
    risk.unusual.length > 0 && note(`This case is unlike the history in: ${risk.unusual.join(', ')}.`),
    note(`Version ${risk.version}, AUC ${risk.auc.toFixed(2)} on cases that it had not seen.`),
  ]);
}

export function linksCard(visit: Visit, run: Explanation): Content {
  const rows = ((run.learned?.links ?? []) as Link[]).map(
    ({ fact, value, cases, total, usualAmount, known, adverse, others }) => [
      [`${words(fact)} `, sharing(visit, run, fact, value), ' ', total === 0 && badge('new', 'warn')],
      [cases.hour, cases.day, cases.week, cases.month].map(count).join(' / '),
      usualAmount === undefined ? NONE : usualAmount.toFixed(2),
      adverse > 0 ? badge(`${count(adverse)} of ${count(known)}`, 'bad') : `0 of ${count(known)}`,
      others.map(
        (each) =>
          html`<p>${count(each.count)} × ${words(each.fact)}${each.adverseElsewhere > 0 && `, ${each.adverseElsewhere} bad elsewhere`}</p>`,
      ),
    ],
  );
  return (
    rows.length > 0 &&
    card(
      'Links, as they stood then',
      table(['Link', 'Last hour / day / week / month', 'Usual amount', 'Ended badly', 'Seen with'], rows),
    )
  );
}

/** Each is shown as it is now. What the model read of it is in the context. */
export async function precedentsCard(visit: Visit, run: Explanation): Promise<Content> {
  if (run.memories.length === 0) return undefined;
  const scopes = visibleScopes(run);
  const records = await visit.runtime.store.get(
    run.memories.flatMap(({ id }) => scopes.map((scope) => memoryKey(scope, id))),
  );
  const rows = run.memories.map(({ text: line, signals }, i): Content[] => {
    const record = records.slice(i * scopes.length, (i + 1) * scopes.length).find(isLive);
    if (!record) return [badge('erased'), NONE, NONE, NONE, NONE];
    const past = memoryOf(record);
    const { name, pairs } = listingOf(past.facts, run.facts);
    const why = Object.entries(signals).flatMap(([signal, value]) =>
      SIGNALS[signal] && value >= 0.05 ? `${SIGNALS[signal]} ${percent(value)}` : [],
    );
    return [
      [
        caseLink(visit, past),
        ' ',
        (!line || run.shadow) && badge('not shown to the model', 'warn'),
        note(time(past.at)),
      ],
      name === 'differs' && pairs.length === 0 ? 'Same facts' : factList(pairs, MOST_DIFFERENCES) || NONE,
      past.decision ?? NONE,
      past.outcome ? outcome(past.outcome) : 'not known yet',
      why.map((each) => badge(each)),
    ];
  });
  return card('Precedents', table(['Precedent', 'How it differs', 'Decision', 'Outcome', 'Why it was recalled'], rows));
}
