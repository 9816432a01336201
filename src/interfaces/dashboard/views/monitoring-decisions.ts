import { html } from 'hono/html';
import { deciderName, overrulingName, triageLines } from '../../../analysis/monitoring/describe.js';
import type { Comparison } from '../../../analysis/monitoring/report.js';
import { OTHERS } from '../../../analysis/monitoring/totals.js';
import { ANY } from '../../../analysis/reports/list-filter.js';
import type { DecidedBy } from '../../../core/domain/memory.js';
import { type Bar, bars } from '../charts/bars.js';
import { ratesChart } from '../charts/plots.js';
import { badge, type Content, card, count, fields, NONE, note, percent, table } from '../parts.js';
import { countLink, dayOf, part, periodFrom, type Reported } from './monitoring-links.js';

const MOST_OVERRULINGS = 20;

export function ratesCard(reported: Reported): Content {
  const { periods, immature } = reported.report;
  if (!periods.some(({ acceptanceRate, adverseRate }) => (acceptanceRate ?? adverseRate) !== undefined))
    return undefined;
  const rate = (share?: number, of = 0): string => (share === undefined ? NONE : `${percent(share)} of ${count(of)}`);
  const rows = periods.map(({ from, decisions, outcomes, ...totals }) => {
    const linked = (name: 'decision' | 'outcome', counts: Record<string, number>): Content =>
      Object.entries(counts).map(([word, cases]) =>
        note([
          word === OTHERS ? count(cases) : countLink(reported, cases, { ...periodFrom(reported, from), [name]: word }),
          ` ${word}`,
        ]),
      );
    return [
      dayOf(from),
      [rate(totals.acceptanceRate, totals.decided), linked('decision', decisions)],
      [
        rate(totals.adverseRate, totals.ended),
        totals.immature !== undefined && [' ', badge(`${count(totals.immature)} too young`)],
        linked('outcome', outcomes),
      ],
    ];
  });
  return card('Decisions and outcomes over time', [
    ratesChart(periods, table(['From', 'Accepted', 'Ended badly'], rows)),
    immature !== undefined && note(`Too young to tell how they end, and in no rate of outcomes: ${count(immature)}.`),
  ]);
}

export function decidersCard(reported: Reported): Content {
  const { decidedBy = {}, rules = {}, triage } = reported.report;
  const deciders = Object.entries(decidedBy) as [DecidedBy, number][];
  if (deciders.length === 0) return undefined;
  const rows = [
    ...deciders.map(([who, cases]) => [
      who === 'rule' ? 'any rule' : deciderName(who),
      countLink(reported, cases, { decidedBy: who, decision: ANY }),
    ]),
    ...Object.entries(rules).map(([by, cases]) => [
      deciderName('rule', by),
      by === OTHERS ? count(cases) : countLink(reported, cases, { decidedBy: 'rule', by }),
    ]),
  ];
  return card('Who decided', [
    note('Cases, by who gave the final decision.'),
    fields(Object.fromEntries(rows)),
    triage && triageLines(triage).map((line) => html`<p>${line}</p>`),
  ]);
}

export function overrulingsCard(reported: Reported): Content {
  const { overrulings } = reported.report;
  if (!overrulings) return undefined;
  const rows = overrulings
    .slice(0, MOST_OVERRULINGS)
    .map((each) => [
      overrulingName(each),
      countLink(reported, each.cases, { overruling: overrulingName(each) }),
      ...[each.right, each.wrong, each.unknown].map(count),
    ]);
  return card('Who overruled whom', [
    note('The commonest first. A declined case seldom has an outcome, so it stays unknown.'),
    table(['Overruling', 'Cases', 'Proved right', 'Proved wrong', 'Unknown'], rows),
    overrulings.length > rows.length && note(`Rarer kinds, not shown: ${count(overrulings.length - rows.length)}.`),
  ]);
}

export function holdoutCard({ report: { holdout } }: Reported): Content {
  if (!holdout) return undefined;
  const bar = <Count extends string>(
    name: string,
    of: Count,
    { withMemory, without, difference, finding }: Comparison<Count>,
  ): Bar => ({
    name: [
      name,
      note(
        `${count(withMemory[of])} of ${count(withMemory.runs)} with, ${count(without[of])} of ${count(without.runs)} without`,
      ),
    ],
    value: difference?.estimate ?? 0,
    interval: difference && [difference.low, difference.high],
    text: difference
      ? [`${difference.estimate > 0 ? '+' : ''}${(100 * difference.estimate).toFixed(0)} points`, note(finding)]
      : note('not measured'),
  });
  const rows = [
    bar('Proved right', 'right', holdout),
    bar('Accepted', 'accepted', holdout.acceptance),
    bar('Ended badly', 'adverse', holdout.adverse),
  ];
  const widest = Math.max(0.1, ...rows.flatMap(({ interval = [] }) => interval.map(Math.abs)));
  return part('holdout', 'Does memory help?', [
    note('Cases decided with memory, less those of the holdout. The line is a 95% interval.'),
    bars(rows, [-widest, widest]),
  ]);
}
