import { sum } from 'd3-array';
import { html } from 'hono/html';
import type { Precedent } from '../../../analysis/reports/precedents.js';
import { ERASED } from '../../../audit/decisions.js';
import type { Explanation } from '../../../audit/explain.js';
import type { Link, Risk } from '../../../core/domain/assessment.js';
import { firstDecision } from '../../../core/domain/decision.js';
import { listDifferences } from '../../../evidence/precedents/differences.js';
import { logistic } from '../../../evidence/risk/model/model.js';
import { caseLink, factList, readableName, readableValue, valueLink } from '../cases.js';
import { effectBar, signedBars } from '../charts/bars.js';
import { count, NONE, outcome, percent, shortened, words } from '../format.js';
import { badge, type Content, card, fields, type Markup, note, prose, tableCard } from '../parts.js';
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

export function factsCard(visit: Visit, about: Pick<Explanation, 'facts' | 'category' | 'learned'>): Content {
  const { facts = {}, category, learned } = about;
  const recorded = ((learned?.links ?? []) as Link[]).map(({ fact }) => fact);
  const linked = [...(visit.runtime.category(category).links ?? []), ...recorded];
  const values = Object.entries(facts).map(([name, value]): [string, Content] => [
    readableName(name),
    linked.includes(name) && value !== null
      ? [value].flat().map((each) => valueLink(visit, category, name, String(each), Number.POSITIVE_INFINITY))
      : readableValue(name, value ?? NONE),
  ]);
  return values.length > 0 && card('Facts', fields(values));
}

/** How the estimate multiplies out, with its largest factors by name. */
export function riskCard({ learned }: Explanation): Content {
  const risk = learned?.risk as Risk | undefined;
  if (!risk) return undefined;
  const { baseline, factors, probability, unusual } = risk;
  const odds = (logOdds: number): string => Math.exp(logOdds).toLocaleString('en', { maximumSignificantDigits: 3 });
  const named = factors.filter(({ effect }) => Math.abs(effect) >= 0.01).slice(0, MOST_FACTORS);
  const rest = factors.filter((factor) => !named.includes(factor));
  const rows = named.map(({ fact, value, effect }) =>
    effectBar([readableName(fact), value !== null && `: ${shortened(readableValue(fact, value), 40)}`], effect),
  );
  const others = sum(rest, ({ effect }) => effect);
  if (rest.length > 0) rows.push(effectBar(`All other facts (${count(rest.length)})`, others));
  const final = odds(baseline + sum(rows, ({ value }) => value));
  const workings = [
    html`<p>Every case starts at odds of <strong>${odds(baseline)}</strong> to 1, a chance of ${percent(logistic(baseline))}. Each line multiplies the odds.</p>`,
    signedBars(rows),
    html`<p>That makes odds of <strong>${final}</strong> to 1. The chance is ${final} ÷ (1 + ${final}), or ${percent(probability)}.</p>`,
    note('Where two facts matter together, their two lines share that effect.'),
  ];
  return card('Risk, as estimated then', [
    html`<p><strong>${percent(probability)}</strong> chance of a bad outcome, against ${percent(risk.overall)} over ${count(risk.cases)} past cases.</p>`,
    rows.length > 0 ? workings : note('So far the facts say nothing of the outcome.'),
    unusual.length > 0 && note(`This case is unlike the history in: ${unusual.map(readableName).join(', ')}.`),
    note(`Version ${risk.version}, AUC ${risk.auc.toFixed(2)} on cases that it had not seen.`),
  ]);
}

export function linksCard(visit: Visit, { category, learned }: Explanation): Content {
  const seenWith = ({ count: values, fact, adverseElsewhere: bad }: Link['others'][number]): Markup =>
    html`<p>${count(values)} × ${words(fact)}${bad > 0 && `, ${bad} bad elsewhere`}</p>`;
  const links = (learned?.links ?? []) as Link[];
  const rows = links.map(({ fact, value, cases, total, usualAmount, known, adverse, others }) => [
    [`${words(fact)} `, valueLink(visit, category, fact, value), total === 0 && badge('new', 'warn')],
    [cases.hour, cases.day, cases.week, cases.month].map(count).join(' / '),
    usualAmount?.toFixed(2) ?? NONE,
    adverse > 0 ? badge(`${count(adverse)} of ${count(known)}`, 'bad') : `0 of ${count(known)}`,
    others.map(seenWith),
  ]);
  const head = ['Link', 'Last hour / day / week / month', 'Usual amount', 'Ended badly', 'Seen with'];
  return tableCard('Links, as they stood then', head, rows);
}

function asItIsToday(run: Explanation, { today, absent, altered, later }: Precedent): Content {
  if (!today) return absent === 'erased' ? badge('erased since') : badge('missing from the store', 'bad');
  const { name, pairs } = listDifferences(today.facts, run.facts);
  const { decision, outcome: ended } = today;
  const since = ended && ended.at > run.at ? ` ${ended.at.slice(0, 10)}` : ', not then';
  return [
    altered.map((what) => badge(what === 'sealed record' ? 'does not match its seal' : `${what} changed`, 'bad')),
    name === 'differs' && pairs.length === 0 ? html`<p>Same facts</p>` : factList(pairs, MOST_DIFFERENCES),
    decision && html`<p>${decision} ${later.includes('overruled') && badge('overruled since', 'warn')}</p>`,
    ended ? [outcome(ended), ' '] : 'No outcome reported ',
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
    const unread = id !== ERASED && !(line && wasRead) && badge('not shown to the model', 'warn');
    const recalled = why.length > 0 && note(`Recalled for ${why.join(', ')}`);
    return [
      [today ? caseLink(visit, today) : id, ' ', unread, line && prose(line), recalled],
      asItIsToday(run, precedent),
    ];
  });
  return tableCard('Precedents', ['Then, from the sealed record', 'Today'], rows);
}
