import { html } from 'hono/html';
import { LARGE_DRIFT } from '../../../analysis/monitoring/drift.js';
import type { Drift, Shift } from '../../../analysis/monitoring/report.js';
import { type Bar, bars } from '../charts/bars.js';
import { badge, type Content, count, note, percent, words } from '../parts.js';
import { anchorOf, casesLink, dayOf, part, type Reported } from './monitoring-links.js';

function shiftBars(shifts: readonly [name: Content, shift: Shift][]): Content {
  const rows = shifts.map(
    ([name, { cases, psi, alarm, significant }]): Bar => ({
      name: html`${name} <span class="note">(${count(cases)}&nbsp;cases)</span>`,
      value: psi,
      text: [
        psi.toFixed(2),
        ' ',
        alarm && badge('changed', 'bad'),
        !significant && psi > LARGE_DRIFT && badge('may be chance'),
      ],
      adverse: alarm,
    }),
  );
  return bars(rows, [0, Math.max(2 * LARGE_DRIFT, ...rows.map(({ value }) => value))], LARGE_DRIFT);
}

/** A fact's values before and after, and its drift by period. */
function evidenceOf(reported: Reported, { values, periods, cases, before, since }: Drift): Content {
  const rows = values
    .filter((each) => each.before + each.after > 0)
    .map(
      (each): Bar => ({
        name: each.value,
        value: each.after - each.before,
        text: `${percent(each.before)} to ${percent(each.after)}`,
      }),
    );
  const widest = Math.max(0.1, ...rows.map(({ value }) => Math.abs(value)));
  const from = since ?? reported.report.driftFrom;
  return [
    note([
      `Each value’s share of ${count(before)} earlier cases, and then of ${count(cases)} recent ones. `,
      from && casesLink(reported, `Open the cases since ${dayOf(from)}`, { from }),
    ]),
    bars(rows, [-widest, widest]),
    note(
      periods.length > 0
        ? 'Drift in each period that has enough cases:'
        : 'No single period has enough cases to measure.',
    ),
    periods.length > 0 && shiftBars(periods.map((each) => [`From ${dayOf(each.from)}`, each])),
  ];
}

export function driftsIn({ drift, risk }: Reported['report']): Drift[] {
  return [...drift, ...(risk?.drift ? [risk.drift] : [])];
}

/** The list of all facts, and a card for each that has changed. */
export function driftCards(reported: Reported): Content[] {
  const { driftFrom } = reported.report;
  const all = driftsIn(reported.report);
  if (driftFrom === undefined || all.length === 0) return [];
  const calm = all
    .filter(({ alarm }) => !alarm)
    .map((each) => html`<details><summary>${words(each.fact)}</summary>${evidenceOf(reported, each)}</details>`);
  return [
    part('drift', 'Drift', [
      note(
        `Cases since ${dayOf(driftFrom)} against those before, by the population stability index. A fact has changed where it passes ${LARGE_DRIFT}, the line, by more than chance: in all, or in one period.`,
      ),
      shiftBars(all.map((each) => [words(each.fact), each])),
      calm.length > 0 &&
        html`<details><summary>The values of the facts that have not changed</summary>${calm}</details>`,
    ]),
    ...all
      .filter(({ alarm }) => alarm)
      .map((each) => part(anchorOf('drift', each.fact), `How ${words(each.fact)} changed`, evidenceOf(reported, each))),
  ];
}
