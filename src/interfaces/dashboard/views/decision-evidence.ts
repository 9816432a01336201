import { html } from 'hono/html';
import type { Precedent } from '../../../analysis/reports/precedents.js';
import { workingsOf } from '../../../analysis/reports/workings.js';
import { ERASED } from '../../../audit/decisions.js';
import type { Explanation } from '../../../audit/explain.js';
import type { Link, Risk } from '../../../core/domain/assessment.js';
import { firstDecision } from '../../../core/domain/decision.js';
import type { Memory } from '../../../core/domain/memory.js';
import { listingOf } from '../../../evidence/precedents/differences.js';
import { caseLink, factList, readableName, readableValue } from '../cases.js';
import { bars, effectBar } from '../charts/bars.js';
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
  table,
  words,
} from '../parts.js';
import type { Visit } from '../visit.js';
import { text } from './decision-parts.js';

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

function sharing(visit: Visit, { category }: Pick<Memory, 'category'>, fact: string, value: string): Markup {
  return html`<a class="value" href="${visit.link('/link', { category, fact, value })}">${value}</a>`;
}

export function factsCard(
  visit: Visit,
  about: Pick<Memory, 'facts' | 'category' | 'userId'>,
  links: readonly Link[] = [],
): Content {
  const linked = [...(visit.runtime.category(about.category).links ?? []), ...links.map(({ fact }) => fact)];
  const values = Object.entries(about.facts ?? {}).map(([name, value]): [string, Content] => [
    readableName(name),
    linked.includes(name) && value !== null
      ? [value].flat().map((each) => [sharing(visit, about, name, String(each)), ' '])
      : readableValue(name, value ?? NONE),
  ]);
  return values.length > 0 && card('Facts', fields(values));
}

export function riskCard({ learned }: Explanation): Content {
  const risk = learned?.risk as Risk | undefined;
  if (!risk) return undefined;
  const { start, factors, rest, odds } = workingsOf(risk, MOST_FACTORS);
  const figure = (value: number): string => value.toLocaleString('en', { maximumSignificantDigits: 3 });
  const rows = [
    ...factors.map(({ fact, value, effect }) =>
      effectBar([readableName(fact), value !== null && `: ${shortened(readableValue(fact, value), 40)}`], effect),
    ),
    ...(rest.count > 0 ? [effectBar(`All other facts (${count(rest.count)})`, rest.effect)] : []),
  ];
  const widest = Math.max(...rows.map(({ value }) => Math.abs(value)));
  return card('Risk, as estimated then', [
    html`<p><strong>${percent(risk.probability)}</strong> chance of a bad outcome, against ${percent(risk.overall)} over ${count(risk.cases)} past cases.</p>`,
    rows.length > 0
      ? [
          html`<p>Every case starts at odds of <strong>${figure(start.odds)}</strong> to 1, a chance of ${percent(start.probability)}. Each line multiplies the odds.</p>`,
          bars(rows, [-widest, widest]),
          html`<p>That makes odds of <strong>${figure(odds)}</strong> to 1. The chance is ${figure(odds)} ÷ (1 + ${figure(odds)}), or ${percent(risk.probability)}.</p>`,
          note('Where two facts matter together, their two lines share that effect.'),
        ]
      : note('So far the facts say nothing of the outcome.'),
    risk.unusual.length > 0 &&
      note(`This case is unlike the history in: ${risk.unusual.map(readableName).join(', ')}.`),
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

function todayOf(run: Explanation, { today, absent, altered, later }: Precedent): Content {
  if (!today) return absent === 'erased' ? badge('erased since') : badge('missing from the store', 'bad');
  const { name, pairs } = listingOf(today.facts, run.facts);
  const { decision, outcome: ended } = today;
  const since = ended && ended.at > run.at ? ` ${ended.at.slice(0, 10)}` : ', not then';
  return [
    altered.map((what) => badge(what === 'sealed record' ? 'does not match its seal' : `${what} changed`, 'bad')),
    name === 'differs' && pairs.length === 0 ? html`<p>Same facts</p>` : factList(pairs, MOST_DIFFERENCES),
    decision && html`<p>${decision} ${later.includes('overruled') && badge('overruled since', 'warn')}</p>`,
    ended ? [outcome(ended), ' '] : 'No outcome yet ',
    later.includes('ended') && badge(`known since${since}`, 'warn'),
    later.includes('corrected') && badge('corrected since', 'warn'),
  ];
}

export function precedentsCard(visit: Visit, run: Explanation, precedents: readonly Precedent[]): Content {
  const wasRead = !run.shadow && firstDecision(run).decidedBy === 'model';
  const rows = precedents.map((precedent): Content[] => {
    const { id, text: line, signals, today } = precedent;
    const why = Object.entries(signals).flatMap(([signal, value]) =>
      SIGNALS[signal] && value >= 0.05 ? `${SIGNALS[signal]} ${percent(value)}` : [],
    );
    return [
      [
        today ? caseLink(visit, today) : id,
        ' ',
        id !== ERASED && !(line && wasRead) && badge('not shown to the model', 'warn'),
        line && text(line),
        why.length > 0 && note(`Recalled for ${why.join(', ')}`),
      ],
      todayOf(run, precedent),
    ];
  });
  return rows.length > 0 && card('Precedents', table(['Then, from the sealed record', 'Today'], rows));
}
