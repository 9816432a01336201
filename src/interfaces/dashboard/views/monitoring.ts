import { html } from 'hono/html';
import { unmeasuredLine } from '../../../analysis/monitoring/describe.js';
import { ANY } from '../../../analysis/reports/list-filter.js';
import { categoryInput, type Page } from '../layout.js';
import type { ListAddress } from '../list-address.js';
import { dateInputs, dateRange } from '../navigation.js';
import { forOneCategory } from '../one-category.js';
import { type Content, card, count, empty, type Markup, note, pair, percent, words } from '../parts.js';
import type { Visit } from '../visit.js';
import { decidersCard, holdoutCard, overrulingsCard, ratesCard } from './monitoring-decisions.js';
import { driftCards, driftsIn } from './monitoring-drift.js';
import { estimateCards } from './monitoring-estimate.js';
import { casesOf, fairnessCards } from './monitoring-fairness.js';
import { anchorOf, casesLink, dayOf, type Reported } from './monitoring-links.js';

/** What in a report someone should look into. Each opens its evidence, and its cases. */
export function warningsIn(reported: Reported): Markup[] {
  const { visit, category, report } = reported;
  const { groups, holdout, risk, driftFrom } = report;
  const page = visit.link('/monitoring', { category, from: visit.params.from, to: visit.params.to });
  const warning = (text: string, anchor: string, cases: ListAddress): Markup =>
    html`<a href="${page}#${anchor}">${text}</a> <span class="note">(${casesLink(reported, 'its cases', cases)})</span>`;
  return [
    ...driftsIn(report).map(
      ({ alarm, fact, since = driftFrom ?? '' }) =>
        alarm &&
        warning(`Cases have changed in ${words(fact)}, since about ${dayOf(since)}.`, anchorOf('drift', fact), {
          from: since,
        }),
    ),
    ...groups.map(
      (group) =>
        group.alarm &&
        warning(
          `The group ${words(group.fact)} ${group.value} is accepted at ${group.ratio.toFixed(2)} times the rate of the reference group, over ${count(group.runs)} cases.`,
          anchorOf('fairness', group.fact),
          casesOf(group),
        ),
    ),
    holdout?.finding === 'lower with memory' &&
      warning('Decisions are right less often with memory than without.', 'holdout', { outcome: ANY }),
    risk?.alarm === true &&
      warning(
        `The risk estimate has been off by ${percent(risk.calibrationError)} on average, over ${count(risk.known)} cases.`,
        'estimate',
        { outcome: ANY },
      ),
  ].filter((each) => each !== false);
}

/** The parts of a report that could not be checked at all, or for a monitored fact. Drift skips ids on purpose. */
export function gapsIn({ visit, category, report }: Reported): Content {
  const gaps = report.unmeasured.filter(({ part, fact }) => fact === undefined || part === 'fairness');
  const names = gaps.map(({ part, fact }) => (fact === undefined ? part : `${part} by ${words(fact)}`));
  const page = visit.link('/monitoring', { category, from: visit.params.from, to: visit.params.to });
  return names.length > 0 && note(html`Not measured in <a href="${page}">${category}</a>: ${names.join(', ')}.`);
}

const list = (items: readonly Content[]): Markup => html`<ul>${items.map((item) => html`<li>${item}</li>`)}</ul>`;

function findingsCard(reported: Reported): Content {
  const { drift, groups, risk, unmeasured } = reported.report;
  const warnings = warningsIn(reported);
  const measured = [
    drift.length > 0 && 'drift',
    groups.some(({ reference }) => !reference) && 'fairness',
    risk?.auc !== undefined && 'the estimate’s calibration',
  ].filter(Boolean);
  const quiet =
    measured.length > 0 ? `No warning from what was measured: ${measured.join(', ')}.` : 'Nothing was measured.';
  return pair(
    card('Warnings', warnings.length > 0 ? list(warnings) : note(quiet)),
    unmeasured.length > 0 && card('Not measured', list(unmeasured.map(unmeasuredLine))),
  );
}

async function reportPage(visit: Visit, category: string): Promise<Omit<Page, 'title'>> {
  const { runtime, site, tenantId, params } = visit;
  const report = await site.watch.report(runtime, { tenantId, category, ...dateRange(params) });
  const reported = { visit, category, report };
  if (report.runs === 0)
    return {
      body: empty(
        'Nothing was measured',
        `${category} has no run in this period. Imported cases are only what runs are compared with.`,
      ),
    };
  return {
    lead: `${category}: ${count(report.runs)} runs`,
    body: [
      findingsCard(reported),
      pair(ratesCard(reported), decidersCard(reported)),
      pair(...driftCards(reported)),
      pair(...fairnessCards(reported)),
      pair(...estimateCards(reported)),
      overrulingsCard(reported),
      holdoutCard(reported),
    ],
  };
}

export async function monitoring(visit: Visit): Promise<Page> {
  const filters = [categoryInput(visit), dateInputs(visit)];
  return { title: 'Monitoring', filters, ...(await forOneCategory(visit, reportPage)) };
}
