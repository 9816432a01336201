import { html } from 'hono/html';
import { unmeasuredLine } from '../../../analysis/monitoring/describe.js';
import { ANY } from '../../../analysis/reports/list-filter.js';
import { count, dayOf, percent, words } from '../format.js';
import { categoryInput } from '../layout.js';
import type { ListAddress } from '../list-query.js';
import { dateInputs, dateRange, forOneCategory } from '../navigation.js';
import { anchor, bullets, type Content, card, empty, type Markup, note, type Page, pair } from '../parts.js';
import type { Visit } from '../visit.js';
import { decidersCard, holdoutCard, overrulingsCard, ratesCard } from './monitoring-decisions.js';
import { allDrifts, driftCards } from './monitoring-drift.js';
import { estimateCards } from './monitoring-estimate.js';
import { fairnessCards, groupCases } from './monitoring-fairness.js';
import { casesLink, evidenceId, type Reported } from './monitoring-links.js';

/** What in a report someone should look into. Each opens its evidence, and its cases. */
export function warnings(reported: Reported): Markup[] {
  const { visit, category, report } = reported;
  const { groups, holdout, risk, driftFrom } = report;
  const found: Markup[] = [];
  const warn = (text: string, id: string, cases: ListAddress = { outcome: ANY }): void => {
    const evidence = anchor(`${visit.datedLink('/monitoring', { category })}#${id}`, text);
    found.push(html`${evidence} <span class="note">(${casesLink(reported, 'its cases', cases)})</span>`);
  };
  for (const { fact, since: from = driftFrom ?? '' } of allDrifts(report).filter(({ alarm }) => alarm))
    warn(`Cases have changed in ${words(fact)}, since about ${dayOf(from)}.`, evidenceId('drift', fact), { from });
  for (const group of groups.filter(({ alarm }) => alarm)) {
    const text = `The group ${words(group.fact)} ${group.value} is accepted at ${group.ratio.toFixed(2)} times the rate of the reference group, over ${count(group.runs)} cases.`;
    warn(text, evidenceId('fairness', group.fact), groupCases(group));
  }
  if (holdout?.finding === 'lower with memory')
    warn('Decisions are right less often with memory than without.', 'holdout');
  if (risk?.alarm) {
    const text = `The risk estimate has been off by ${percent(risk.calibrationError)} on average, over ${count(risk.known)} cases.`;
    warn(text, 'estimate');
  }
  return found;
}

/** The parts of a report that could not be checked at all, or for a monitored fact. Drift skips ids on purpose. */
export function unmeasuredNote({ visit, category, report }: Reported): Content {
  const gaps = report.unmeasured.filter(({ part, fact }) => fact === undefined || part === 'fairness');
  const names = gaps.map(({ part, fact }) => (fact === undefined ? part : `${part} by ${words(fact)}`));
  const page = visit.datedLink('/monitoring', { category });
  return names.length > 0 && note(html`Not measured in <a href="${page}">${category}</a>: ${names.join(', ')}.`);
}

function findingsCard(reported: Reported): Content {
  const { drift, groups, risk, unmeasured } = reported.report;
  const measured = [
    drift.length > 0 && 'drift',
    groups.some(({ reference }) => !reference) && 'fairness',
    risk?.auc !== undefined && 'the estimate’s calibration',
  ].filter(Boolean);
  const quiet =
    measured.length > 0 ? `No warning from what was measured: ${measured.join(', ')}.` : 'Nothing was measured.';
  return pair(
    card('Warnings', bullets(warnings(reported)) || note(quiet)),
    unmeasured.length > 0 && card('Not measured', bullets(unmeasured.map(unmeasuredLine))),
  );
}

async function reportPage(visit: Visit, category: string): Promise<Omit<Page, 'title'>> {
  const { runtime, site, tenantId } = visit;
  const report = await site.watch.report(runtime, { tenantId, category, ...dateRange(visit) });
  const reported = { visit, category, report };
  const why = `${category} has no run in this period. Imported cases are only what runs are compared with.`;
  if (report.runs === 0) return { body: empty('Nothing was measured', why) };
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
