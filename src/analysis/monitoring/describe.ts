import { percent } from '../../evidence/base-rate/line.js';
import { LEAST_GROUP } from './fairness.js';
import type { Comparison, Group, Holdout, Monitoring, Overruling, RiskWatch, Totals, TriageWatch } from './report.js';

const MOST_LISTED = 10;

/** A report as lines of plain text. A part with nothing measured is left out. */
export function describeMonitoring(report: Monitoring): string[] {
  if (report.runs === 0) return ['There is no run in this period.'];
  const { periods, policies, drift, risk, groups, proxies, holdout, triage, overrulings = [] } = report;
  const part = (title: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? ['', title, ...lines.map((line) => `  ${line}`)] : [];
  return [
    totalsLine(report),
    ...part(
      'By period',
      periods.map((each) => `${each.from.slice(0, 10)}  ${totalsLine(each)}`),
    ),
    ...part(
      'By policy version',
      policies.length > 1 ? policies.map((each) => `${each.policyVersion ?? '(none)'}  ${totalsLine(each)}`) : [],
    ),
    ...part('Who decided', deciderLines(report)),
    ...part('Triage', triage ? triageLines(triage) : []),
    ...part('Who overruled whom', overrulings.slice(0, MOST_LISTED).map(overrulingLine)),
    ...part('With memory, against the holdout (95% intervals)', holdout ? holdoutLines(holdout) : []),
    ...part(
      'Drift (population stability index; over 0.25 is usually taken as large)',
      drift.slice(0, MOST_LISTED).map(({ fact, psi }) => `${psi.toFixed(3)}  ${fact}`),
    ),
    ...part('The risk estimate', risk ? riskLines(risk) : []),
    ...part(
      `Groups of ${LEAST_GROUP} or more (a screen for disparities, and no finding of legal compliance)`,
      groups.map(groupLine),
    ),
    ...part(
      "Proxies (Cramér's V)",
      proxies.slice(0, MOST_LISTED).map(({ fact, of, strength }) => `${strength.toFixed(2)}  ${fact}, for ${of}`),
    ),
  ];
}

function totalsLine({ runs, decisions, outcomes, acceptanceRate, adverseRate }: Totals): string {
  const listed = (counts: Record<string, number>, rate: number | undefined, name: string): string =>
    Object.entries(counts)
      .map(([label, count]) => `${count} ${label}`)
      .join(', ') + (rate === undefined ? '' : ` (${percent(rate)} ${name})`);
  return `${runs} runs: ${listed(decisions, acceptanceRate, 'accepted') || 'no decision'}; ${listed(outcomes, adverseRate, 'adverse') || 'no outcome yet'}`;
}

/** Nothing where the model decided every case. */
export function deciderLines({ decidedBy = {}, rules = {} }: Monitoring): string[] {
  if (Object.keys(decidedBy).every((who) => who === 'model')) return [];
  const listed = (counts: Record<string, number>): string =>
    Object.entries(counts)
      .map(([name, cases]) => `${name} ${cases}`)
      .join(', ');
  return [`Cases: ${listed(decidedBy)}`, ...(decidedBy.rule ? [`By rule: ${listed(rules)}`] : [])];
}

export function triageLines({ callsSaved, moneySaved, sampled, agreed, agreement }: TriageWatch): string[] {
  const money = moneySaved === undefined ? 'their cost is not known' : `about $${moneySaved.toFixed(4)}`;
  // Two digits would show 99.6% as 100%.
  const exact = (share: number): string => `${(100 * share).toFixed(1)}%`;
  return [
    `Model calls saved: ${callsSaved}; ${money}`,
    agreement
      ? `The model agreed in ${agreed} of ${sampled} sampled cases: ${exact(agreement.estimate)} (95% interval ${exact(agreement.low)} to ${exact(agreement.high)})`
      : 'No case was sampled, so agreement with the model is not known',
  ];
}

/** Such as "the model", "rule minor" or "a.smith". */
export function deciderName(decidedBy: string, by?: string): string {
  if (decidedBy === 'person') return by ?? 'a person';
  return decidedBy === 'rule' && by !== undefined ? `rule ${by}` : `the ${decidedBy}`;
}

function overrulingLine({ decidedBy, by, over, overRule, from = 'no decision', to, ...ended }: Overruling): string {
  const who = `${deciderName(decidedBy, by)} over ${deciderName(over, overRule)}`;
  return `${who}, ${from} to ${to}: ${ended.cases}; proved right in ${ended.right}, wrong in ${ended.wrong}, unknown in ${ended.unknown}`;
}

function holdoutLines(holdout: Holdout): string[] {
  const line = <Count extends string>(
    name: Count,
    { withMemory, without, difference, finding }: Comparison<Count>,
  ): string => {
    const points = [difference.estimate, difference.low, difference.high].map(
      (each) => `${each < 0 ? '' : '+'}${(100 * each).toFixed(1)}`,
    );
    const gap =
      Math.min(withMemory.runs, without.runs) > 0 ? `, ${points[0]} points (${points[1]} to ${points[2]})` : '';
    return `${name.padEnd(9)} ${withMemory[name]} of ${withMemory.runs} against ${without[name]} of ${without.runs}${gap}: ${finding}`;
  };
  return [line('right', holdout), line('accepted', holdout.acceptance), line('adverse', holdout.adverse)];
}

function riskLines({ runs, known, auc, calibrationError = 0, psi, overruled }: RiskWatch): string[] {
  const quality =
    auc === undefined
      ? 'too early to tell how well it does'
      : `AUC ${auc.toFixed(3)}, calibration error ${calibrationError.toFixed(3)}`;
  const sides = overruled
    ? ([
        ['Accepted above it', overruled.accepted],
        ['Turned down below it', overruled.declined],
      ] as const)
    : [];
  return [
    `${runs} runs had one, and ${known} of those have an outcome: ${quality}`,
    ...(psi === undefined ? [] : [`Its drift is ${psi.toFixed(3)}`]),
    ...(overruled
      ? [
          `At a cut-off of ${percent(overruled.cutOff)}, the model overruled it in ${percent(overruled.rate)} of decisions`,
        ]
      : []),
    ...sides.map(
      ([title, side]) =>
        `${title}: ${side.runs}; the model proved right in ${side.modelRight}, and the estimate in ${side.estimateRight}`,
    ),
  ];
}

function groupLine({ fact, value, runs, accepted, ratio, low, high, underFourFifths, adverseRate }: Group): string {
  const adverse = adverseRate === undefined ? '' : `; ${percent(adverseRate)} adverse`;
  const compared =
    low === high ? 'best treated' : `ratio ${ratio.toFixed(2)} (${low.toFixed(2)} to ${high.toFixed(2)})`;
  return `${fact} ${value}: ${accepted} of ${runs} accepted, ${compared}${adverse}${underFourFifths ? '  UNDER FOUR FIFTHS' : ''}`;
}
