import { html } from 'hono/html';
import type { Overruled, RiskWatch } from '../../../analysis/monitoring/report.js';
import { ANY } from '../../../analysis/reports/list-filter.js';
import { type Bar, bars } from '../charts/bars.js';
import { reliabilityChart } from '../charts/plots.js';
import { badge, type Content, card, count, fields, note, percent } from '../parts.js';
import { casesLink, dayOf, part, type Reported } from './monitoring-links.js';

function overTime({ periods }: RiskWatch): Content {
  const rows = periods.map(
    ({ from, known, auc, calibrationError }): Bar => ({
      name: html`From ${dayOf(from)} <span class="note">(${count(known)}&nbsp;ended)</span>`,
      value: auc ?? 0,
      text: auc === undefined ? note('not measured') : [auc.toFixed(2), note(`off by ${percent(calibrationError)}`)],
    }),
  );
  return [
    note('AUC by when the cases were decided, with a line at chance. A period needs enough endings, good and bad.'),
    bars(rows, [0, 1], 0.5),
  ];
}

const whoWasRight = ({ runs, modelRight, estimateRight }: Overruled): string =>
  `${count(runs)}: the model proved right in ${count(modelRight)}, and the estimate in ${count(estimateRight)}`;

/** Of live runs only. How it did on past cases is on its card. */
export function estimateCards(reported: Reported): Content[] {
  const { visit, category, report } = reported;
  const { risk } = report;
  if (!risk) return [];
  const { runs, known, auc, calibrationError, alarm, overruled, deciles } = risk;
  const about = fields({
    'Measured on': `${count(known)} ended cases, of ${count(runs)} runs with an estimate`,
    AUC: auc?.toFixed(2) ?? 'not measured',
    'Calibration error': auc !== undefined && [
      percent(calibrationError),
      ' ',
      alarm && badge('poorly calibrated', 'bad'),
    ],
    'The model went against it':
      overruled && `in ${percent(overruled.rate)} of decisions, at a cut-off of ${percent(overruled.cutOff)}`,
    'Accepted above that': overruled && whoWasRight(overruled.accepted),
    'Declined below it': overruled && whoWasRight(overruled.declined),
  });
  return [
    part('estimate', 'The risk estimate in live use', [
      about,
      overTime(risk),
      note(html`<a href="${visit.link('/model', { category })}">Its model card</a>`),
    ]),
    deciles &&
      card('Estimated and real, in live use', [
        note('Estimated across, ended badly upwards. Dots on the line were estimated well.'),
        reliabilityChart(deciles),
        note(casesLink(reported, 'Open all the cases with an outcome', { outcome: ANY })),
      ]),
  ];
}
