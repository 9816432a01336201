import type { Overruled, RiskWatch } from '../../../analysis/monitoring/report.js';
import { ANY } from '../../../analysis/reports/list-filter.js';
import { type Bar, bars, withCount } from '../charts/bars.js';
import { reliabilityChart } from '../charts/plots.js';
import { count, dayOf, percent } from '../format.js';
import { anchor, badge, type Content, card, fields, note } from '../parts.js';
import { casesLink, type Reported } from './monitoring-links.js';

function overTime({ periods }: RiskWatch): Content {
  const rows = periods.map(
    ({ from, known, auc, calibrationError }): Bar => ({
      name: withCount(`From ${dayOf(from)}`, known, 'ended'),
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

/** The estimate's quality on live runs. Its quality on past cases is on its model card. */
export function estimateCards(reported: Reported): Content[] {
  const { visit, category, report } = reported;
  const { risk } = report;
  if (!risk) return [];
  const { runs, known, auc, calibrationError, alarm, overruled, deciles } = risk;
  const about = fields({
    'Measured on': `${count(known)} ended cases, of ${count(runs)} runs with an estimate`,
    AUC: auc?.toFixed(2) ?? 'not measured',
    'Calibration error': auc !== undefined && [
      `${percent(calibrationError)} `,
      alarm && badge('poorly calibrated', 'bad'),
    ],
    'The model went against it':
      overruled && `in ${percent(overruled.rate)} of decisions, at a cut-off of ${percent(overruled.cutOff)}`,
    'Accepted above that': overruled && whoWasRight(overruled.accepted),
    'Declined below it': overruled && whoWasRight(overruled.declined),
  });
  const modelCard = note(anchor(visit.link('/model', { category }), 'Its model card'));
  const ended = note(casesLink(reported, 'Open all the cases with an outcome', { outcome: ANY }));
  return [
    card('The risk estimate in live use', [about, overTime(risk), modelCard], 'estimate'),
    deciles && card('Estimated and real, in live use', [reliabilityChart(deciles), ended]),
  ];
}
