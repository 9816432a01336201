import { html } from 'hono/html';
import { LEAST_GROUP } from '../../../analysis/monitoring/fairness.js';
import type { FairnessGroup } from '../../../analysis/monitoring/report.js';
import { ACCEPTED, ANY } from '../../../analysis/reports/list-filter.js';
import { type Bar, bars } from '../charts/bars.js';
import { count, dayOf, percent, words } from '../format.js';
import type { ListAddress } from '../list-query.js';
import { badge, type Content, card, note } from '../parts.js';
import { countLink, evidenceId, type Reported } from './monitoring-links.js';

const MOST_PROXIES = 4;

export function groupCases({ fact, value }: FairnessGroup): ListAddress {
  return { group: `${fact}:${value}`, decision: ANY };
}

function ratioBars(rows: readonly Bar[]): Content {
  return bars(rows, [0, Math.max(1.2, ...rows.map(({ value }) => value))], 0.8);
}

function groupBar(reported: Reported, group: FairnessGroup): Bar {
  const { value, runs, accepted, ratio, low, high, adverseRate, ended = 0, alarm } = group;
  const ending = adverseRate !== undefined && `; ${percent(adverseRate)} of ${count(ended)} ended badly`;
  const taken = countLink(reported, accepted, { ...groupCases(group), decision: ACCEPTED });
  return {
    name: [value, note(html`${taken} of ${countLink(reported, runs, groupCases(group))} accepted${ending}`)],
    value: ratio,
    interval: [low, high],
    text: [
      `${ratio.toFixed(2)} `,
      group.underFourFifths && (alarm ? badge('under 4/5', 'bad') : badge('may be chance')),
      note(group.reference ? 'the reference' : `${low.toFixed(2)} to ${high.toFixed(2)}`),
    ],
    adverse: alarm,
  };
}

function overTime({ value, periods, alarm }: FairnessGroup): Content {
  const rows = periods.map(({ from, runs, accepted, ratio }) => ({
    name: html`From ${dayOf(from)} <span class="note">(${count(accepted)}&nbsp;of&nbsp;${count(runs)})</span>`,
    value: ratio,
    text: ratio.toFixed(2),
  }));
  const body = rows.length > 0 ? ratioBars(rows) : note('No period has enough cases.');
  return html`<details ${alarm && 'open'}><summary>${value}, over time</summary>${body}</details>`;
}

/** One for each monitored fact that has a group to show. */
export function fairnessCards(reported: Reported): Content[] {
  const { groups, hiddenGroups, proxies } = reported.report;
  return [...new Set(groups.map(({ fact }) => fact))].map((fact) => {
    const own = groups.filter((each) => each.fact === fact);
    const hidden = hiddenGroups.find((each) => each.fact === fact);
    const standIns = proxies.filter(({ of }) => of === fact).slice(0, MOST_PROXIES);
    const body = [
      note(
        'Each group’s acceptance rate over that of the reference group, with its 95% interval and a line at four fifths. This is a screen, and no legal finding.',
      ),
      ratioBars(own.map((group) => groupBar(reported, group))),
      hidden && note(`Not shown: ${count(hidden.cases)} in groups of under ${LEAST_GROUP}.`),
      standIns.length > 0 &&
        note(`Facts that give the group away: ${standIns.map((each) => words(each.fact)).join(', ')}.`),
      own.filter(({ reference }) => !reference).map(overTime),
    ];
    return card(`Fairness by ${words(fact)}`, body, evidenceId('fairness', fact));
  });
}
