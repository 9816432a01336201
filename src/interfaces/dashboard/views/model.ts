import { html } from 'hono/html';
import { estimateHistory } from '../../../analysis/reports/estimates.js';
import { ID } from '../../../core/input/schema.js';
import { within } from '../../../core/time.js';
import { type ModelCard, modelCard } from '../../../evidence/risk/card.js';
import { LEAST } from '../../../evidence/risk/outcome-summary.js';
import { readableName } from '../cases.js';
import { bars, effectBar, withCount } from '../charts/bars.js';
import { reliabilityChart } from '../charts/plots.js';
import { count, percent, time } from '../format.js';
import { categoryInput } from '../layout.js';
import { forOneCategory, requestedCursor } from '../navigation.js';
import { badge, banner, type Content, card, empty, fields, figures, note, type Page, pair, table } from '../parts.js';
import type { Visit } from '../visit.js';
import {
  pinCard,
  pinReceipt,
  pinsCard,
  trialResult,
  type Versions,
  versionBadges,
  versionLink,
  versionsCard,
} from './model-versions.js';

const FIT_WAIT_MS = 2000;

/** All on one scale, so that a long bar means the same in each. */
function shapeCards({ shapes }: ModelCard): Content {
  if (shapes.length === 0) return empty('No fact predicts the outcome', 'Every case gets the overall rate.');
  const widest = Math.max(0.1, ...shapes.flatMap(({ bins }) => bins.map(({ effect }) => Math.abs(effect))));
  const cards = shapes
    .filter(({ weight }) => weight > 0)
    .map(({ fact, direction, bins }) => {
      const rows = bins.map(({ value, cases, effect }) => effectBar(withCount(value, cases), effect));
      const held =
        direction && note(`Set so that a higher value can only ${direction === 'up' ? 'raise' : 'lower'} the risk.`);
      return card(readableName(fact), [held, bars(rows, [-widest, widest])]);
    });
  return html`<div><h2>How each fact moves the risk</h2>
    ${note('The weightiest first, all on one scale. A value multiplies the odds of a bad ending: to the right it raises them, and to the left it lowers them.')}</div>
    <div class="shapes">${pair(...cards)}</div>`;
}

function leftOutCard({ visit, category }: Versions, { shapes, leftOut }: ModelCard): Content {
  const { excludeFacts = [], monitorFacts = {} } = visit.runtime.category(category);
  const reasons = [
    ...leftOut.map(({ fact, why }) => [fact, `It ${why}.`]),
    ...shapes
      .filter(({ weight }) => weight === 0)
      .map(({ fact }) => [fact, 'It was tried, and has no effect of its own.']),
    ...Object.keys(monitorFacts).map((fact) => [fact, 'Today’s settings keep it for fairness checks only.']),
    ...excludeFacts.map((fact) => [fact, 'Today’s settings exclude it.']),
  ];
  const rows = reasons.map(([fact = '', why]) => [readableName(fact), why]);
  return card(
    'Left out, and why',
    rows.length > 0 ? table(['Fact', 'Why'], rows) : note('No stored fact was left out.'),
  );
}

function about(versions: Versions, model: ModelCard): Content {
  const { cases, adverse, through, auc, calibrationError, baseline, pairs, usesTwins, trial, deciles, warning } = model;
  return [
    figures([
      ['Learned from', count(cases), html`outcomes, known by ${time(through)}`],
      ['Ended badly', percent(model.overall), `${count(adverse)} of those that it learned from`],
      ['AUC on unseen cases', auc.toFixed(2), '0.50 is chance, and 1.00 ranks every case rightly'],
      ['Calibration error', percent(calibrationError), 'The mean gap between estimated and real'],
    ]),
    pair(
      card('About this version', [
        fields({
          'Starting odds': `${Math.exp(baseline).toPrecision(3)} to 1 of a bad ending, before any fact`,
          Trial: trialResult(versions, trial),
          'Facts that act together':
            pairs.length > 0 &&
            `${pairs.map((both) => both.map(readableName).join(' with ')).join('; ')}. That comes on top of the charts below.`,
          'Near twins': usesTwins && 'How nearly identical cases ended comes on top of the charts below.',
          'In live use': html`<a href="${versions.visit.link('/monitoring', { category: versions.category })}#estimate">See Monitoring</a>`,
        }),
        note(warning),
      ]),
      card('Estimated and real, on past cases held out of the fit', reliabilityChart(deciles)),
    ),
  ];
}

function noModel({ visit, category }: Versions): Content {
  const { adverseOutcomes, risk } = visit.runtime.category(category);
  const why = adverseOutcomes?.length
    ? `It needs ${LEAST.cases} cases with facts and an outcome, with ${LEAST.each} that ended badly and ${LEAST.each} that did not.`
    : 'The dashboard was not told which outcomes are bad. Whoever runs it can pass the category’s settings.';
  return empty('There is no risk estimate', risk === false ? 'The category’s settings turn it off.' : why);
}

async function modelPage(visit: Visit, category: string): Promise<Omit<Page, 'title'>> {
  const [{ runtime }, scope] = [visit.site, { tenantId: visit.tenantId, category }];
  const versions = { ...(await estimateHistory(runtime, scope, requestedCursor(visit))), visit, category };
  const { adverseOutcomes, risk } = runtime.category(category);
  const version = visit.optional('version', 'The version', ID) ?? (risk === false ? undefined : versions.active);
  const read = (): Promise<ModelCard | undefined> => modelCard(runtime, { ...scope, version });
  const canFit = Boolean(adverseOutcomes?.length) && risk !== false;
  const model = await (version
    ? read()
    : canFit && within<ModelCard | undefined | 'late'>(FIT_WAIT_MS, read(), () => 'late'));
  const history = [versionsCard(versions), pinsCard(versions)];
  if (model === 'late') return { body: empty('The risk estimate is being fitted', 'Reload in a moment.') };
  if (!model) return { body: [noModel(versions), history] };
  const inUse = versionLink(versions, versions.active);
  const isOther = version !== undefined && version !== versions.active;
  return {
    lead: [
      `${category}, version ${model.version} `,
      version ? versionBadges(versions, version) : badge('a preview, not stored yet', 'warn'),
    ],
    body: [
      pinReceipt(versions),
      isOther && banner('warn', html`Runs do not use this version. The one in use is ${inUse}.`),
      about(versions, model),
      version !== undefined && visit.params.saved !== 'pin' && pinCard(versions, version),
      shapeCards(model),
      leftOutCard(versions, model),
      history,
    ],
  };
}

export async function model(visit: Visit): Promise<Page> {
  return { title: 'Model card', filters: categoryInput(visit), ...(await forOneCategory(visit, modelPage)) };
}
