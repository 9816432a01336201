import { html } from 'hono/html';
import { LARGE_DRIFT } from '../../../analysis/monitoring/drift.js';
import type { Drift, Shift } from '../../../analysis/monitoring/report.js';
import { type Bar, bars, signedBars, withCount } from '../charts/bars.js';
import { count, dayOf, percent, words } from '../format.js';
import { badge, type Content, card, note } from '../parts.js';
import { casesLink, evidenceId, type Reported } from './monitoring-links.js';

function shiftBars(shifts: readonly [name: Content, shift: Shift][]): Content {
  const rows = shifts.map(([name, { cases, psi, alarm, significant }]): Bar => {
    const mark = alarm ? badge('changed', 'bad') : !significant && psi > LARGE_DRIFT && badge('may be chance');
    return { name: withCount(name, cases), value: psi, text: [`${psi.toFixed(2)} `, mark], adverse: alarm };
  });
  return bars(rows, [0, Math.max(2 * LARGE_DRIFT, ...rows.map(({ value }) => value))], LARGE_DRIFT);
}

/** A fact's values before and after, and its drift by period. */
function changes(reported: Reported, { values, periods, cases, before, since }: Drift): Content {
  const bar = ({ value, before, after }: Drift['values'][number]): Bar => ({
    name: value,
    value: after - before,
    text: `${percent(before)} to ${percent(after)}`,
  });
  const from = since ?? reported.report.driftFrom;
  const byPeriod = shiftBars(periods.map((each) => [`From ${dayOf(each.from)}`, each]));
  return [
    note([
      `Each value’s share of ${count(before)} earlier cases, and then of ${count(cases)} recent ones. `,
      from && casesLink(reported, `Open the cases since ${dayOf(from)}`, { from }),
    ]),
    signedBars(values.filter((each) => each.before + each.after > 0).map(bar)),
    periods.length > 0
      ? [note('Drift in each period that has enough cases:'), byPeriod]
      : note('No single period has enough cases to measure.'),
  ];
}

export function allDrifts({ drift, risk }: Reported['report']): Drift[] {
  return [...drift, ...(risk?.drift ? [risk.drift] : [])];
}

/** The list of all facts, and a card for each that has changed. */
export function driftCards(reported: Reported): Content[] {
  const { driftFrom } = reported.report;
  const all = allDrifts(reported.report);
  if (driftFrom === undefined || all.length === 0) return [];
  const calm = all
    .filter(({ alarm }) => !alarm)
    .map((each) => html`<details><summary>${words(each.fact)}</summary>${changes(reported, each)}</details>`);
  return [
    card('Drift', [
      note(
        `Cases since ${dayOf(driftFrom)} against those before, by the population stability index. A fact has changed where it passes ${LARGE_DRIFT}, the line, by more than chance: in all, or in one period.`,
      ),
      shiftBars(all.map((each) => [words(each.fact), each])),
      calm.length > 0 &&
        html`<details><summary>The values of the facts that have not changed</summary>${calm}</details>`,
    ]),
    ...all
      .filter(({ alarm }) => alarm)
      .map((each) => card(`How ${words(each.fact)} changed`, changes(reported, each), evidenceId('drift', each.fact))),
  ];
}
