import { html } from 'hono/html';
import { deciderName, overrulingName, triageLines } from '../../../analysis/monitoring/describe.js';
import type { ArmComparison } from '../../../analysis/monitoring/report.js';
import { OTHERS } from '../../../analysis/monitoring/totals.js';
import { ANY } from '../../../analysis/reports/list-filter.js';
import type { DecidedBy } from '../../../core/domain/memory.js';
import { type Bar, signedBars } from '../charts/bars.js';
import { timeChart } from '../charts/plots.js';
import { count, dayOf, NONE, percent } from '../format.js';
import { badge, type Content, card, fields, note, table } from '../parts.js';
import { countLink, periodFrom, type Reported } from './monitoring-links.js';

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
  const label = 'The share of cases that were accepted, and that ended badly, by when they were decided';
  const starts = periods.map(({ from }) => Date.parse(from));
  const series = {
    accepted: periods.map((each) => each.acceptanceRate),
    adverse: periods.map((each) => each.adverseRate),
  };
  return card('Decisions and outcomes over time', [
    note(
      html`<span class="key"></span> accepted <span class="key adverse"></span> ended badly, of those with an outcome`,
    ),
    timeChart(label, starts, series, table(['From', 'Accepted', 'Ended badly'], rows)),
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

function differenceBar<Count extends string>(name: string, of: Count, comparison: ArmComparison<Count>): Bar {
  const { withMemory, without, difference, finding } = comparison;
  const sides = `${count(withMemory[of])} of ${count(withMemory.runs)} with, ${count(without[of])} of ${count(without.runs)} without`;
  if (!difference) return { name: [name, note(sides)], value: 0, text: note('not measured') };
  const { estimate, low, high } = difference;
  const points = `${estimate > 0 ? '+' : ''}${(100 * estimate).toFixed(0)} points`;
  return { name: [name, note(sides)], value: estimate, interval: [low, high], text: [points, note(finding)] };
}

export function holdoutCard({ report: { holdout } }: Reported): Content {
  if (!holdout) return undefined;
  const rows = [
    differenceBar('Proved right', 'right', holdout),
    differenceBar('Accepted', 'accepted', holdout.acceptance),
    differenceBar('Ended badly', 'adverse', holdout.adverse),
  ];
  const legend = note('Cases decided with memory, less those of the holdout. The line is a 95% interval.');
  return card('Does memory help?', [legend, signedBars(rows)], 'holdout');
}
