import { percent } from '../../evidence/briefing.js';
import type { OverrulingKind } from './deciders.js';
import { LARGE_DRIFT } from './drift.js';
import { LEAST_GROUP } from './fairness.js';
import type {
  ArmComparison,
  Drift,
  FairnessGroup,
  Holdout,
  LiveQuality,
  Monitoring,
  Overruled,
  Overruling,
  RiskWatch,
  Totals,
  TriageWatch,
  Unmeasured,
} from './report.js';

const MOST_LISTED = 10;

/** A report as lines of plain text. */
export function describeMonitoring(report: Monitoring): string[] {
  if (report.runs === 0) return ['There is no run in this period.'];
  const { periods, policies, drift, risk, groups, proxies, holdout, triage, overrulings = [] } = report;
  const part = (title: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? ['', title, ...lines.map((line) => `  ${line}`)] : [];
  const byPeriod = periods.map((each) => `${each.from.slice(0, 10)}  ${totalsLine(each)}`);
  const byPolicy = policies.map((each) => `${each.policyVersion ?? '(none)'}  ${totalsLine(each)}`);
  const byProxy = proxies.map(({ fact, of, strength }) => `${strength.toFixed(2)}  ${fact}, for ${of}`);
  return [
    totalsLine(report),
    ...part('By period', byPeriod),
    ...part('By policy version', policies.length > 1 ? byPolicy : []),
    ...part('Who decided', deciderLines(report)),
    ...part('Triage', triage ? triageLines(triage) : []),
    ...part('Who overruled whom', overrulings.slice(0, MOST_LISTED).map(overrulingLine)),
    ...part('With memory, against the holdout (95% intervals)', holdout ? holdoutLines(holdout) : []),
    ...part(
      `Drift since ${report.driftFrom?.slice(0, 10)} (population stability index; an alarm is over ${LARGE_DRIFT} and beyond chance)`,
      drift.filter(({ alarm }, i) => alarm || i < MOST_LISTED).flatMap(driftLines),
    ),
    ...part('The risk estimate', risk ? riskLines(risk) : []),
    ...part(`Groups of ${LEAST_GROUP} or more (a screen for disparities, and no finding of legal compliance)`, [
      ...groups.map(groupLine),
      ...report.hiddenGroups.map(({ fact, cases }) => `${fact}: ${cases} more in smaller groups`),
    ]),
    ...part("Proxies (Cramér's V)", byProxy.slice(0, MOST_LISTED)),
    ...part('Not measured', report.unmeasured.map(unmeasuredLine)),
  ];
}

export function unmeasuredLine({ part, fact, reason }: Unmeasured): string {
  const name = { drift: 'Drift', fairness: 'Fairness', quality: "The estimate's quality" }[part];
  return `${name}${fact === undefined ? '' : ` for ${fact}`} was not measured, because ${reason}.`;
}

function totalsLine({ runs, decisions, outcomes, acceptanceRate, adverseRate, ...cases }: Totals): string {
  const listed = (counts: Record<string, number>, rate: number | undefined, name: string): string =>
    Object.entries(counts)
      .map(([label, count]) => `${count} ${label}`)
      .join(', ') + (rate === undefined ? '' : ` (${percent(rate)} ${name})`);
  const decided = listed(decisions, acceptanceRate, `of ${cases.decided} accepted`) || 'no decision';
  const ended = listed(outcomes, adverseRate, `of ${cases.ended} adverse`) || 'no outcome yet';
  return `${runs} runs: ${decided}; ${ended}${cases.immature ? `; ${cases.immature} too young to count` : ''}`;
}

function driftLines({ fact, psi, cases, before, significant, alarm, since, values, periods }: Drift): string[] {
  const line = `${psi.toFixed(3)}  ${fact}, ${cases} cases against ${before}`;
  if (!alarm) return [significant ? line : `${line}: within chance`];
  const moved = values.toSorted((a, b) => Math.abs(b.after - b.before) - Math.abs(a.after - a.before)).slice(0, 3);
  return [
    `${line}  CHANGED since about ${since?.slice(0, 10)}`,
    ...moved.map((each) => `       ${each.value}: was ${percent(each.before)}, is ${percent(each.after)}`),
    ...periods.map(
      (each) =>
        `       ${each.from.slice(0, 10)}  ${each.psi.toFixed(3)} on ${each.cases} cases${each.alarm ? '  CHANGED' : ''}`,
    ),
  ];
}

/** Empty where the model decided every case. */
function deciderLines({ decidedBy = {}, rules = {} }: Monitoring): string[] {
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

export function overrulingName({ decidedBy, by, over, overRule, from = 'no decision', to }: OverrulingKind): string {
  return `${deciderName(decidedBy, by)} over ${deciderName(over, overRule)}, ${from} to ${to}`;
}

function overrulingLine(ended: Overruling): string {
  return `${overrulingName(ended)}: ${ended.cases}; proved right in ${ended.right}, wrong in ${ended.wrong}, unknown in ${ended.unknown}`;
}

function holdoutLines(holdout: Holdout): string[] {
  const line = <Count extends string>(name: Count, comparison: ArmComparison<Count>): string => {
    const { withMemory, without, difference, finding } = comparison;
    const points = (each: number): string => `${each < 0 ? '' : '+'}${(100 * each).toFixed(1)}`;
    const gap = difference
      ? `, ${points(difference.estimate)} points (${points(difference.low)} to ${points(difference.high)})`
      : '';
    return `${name.padEnd(9)} ${withMemory[name]} of ${withMemory.runs} against ${without[name]} of ${without.runs}${gap}: ${finding}`;
  };
  return [line('right', holdout), line('accepted', holdout.acceptance), line('adverse', holdout.adverse)];
}

function qualityLine({ runs, known, auc, calibrationError = 0 }: LiveQuality): string {
  const quality =
    auc === undefined
      ? 'too early to tell how well it does'
      : `AUC ${auc.toFixed(3)}, calibration error ${calibrationError.toFixed(3)}`;
  return `${runs} runs had one, and ${known} of those have an outcome: ${quality}`;
}

function riskLines(risk: RiskWatch): string[] {
  const { alarm, periods, drift, overruled } = risk;
  return [
    `${qualityLine(risk)}${alarm ? '  POORLY CALIBRATED' : ''}`,
    ...(periods.length > 1 ? periods.map((each) => `${each.from.slice(0, 10)}  ${qualityLine(each)}`) : []),
    ...(drift ? driftLines(drift) : []),
    ...(overruled ? overruledLines(overruled) : []),
  ];
}

function overruledLines({ cutOff, rate, accepted, declined }: NonNullable<RiskWatch['overruled']>): string[] {
  const side = ({ runs, modelRight, estimateRight }: Overruled): string =>
    `${runs}; the model proved right in ${modelRight}, and the estimate in ${estimateRight}`;
  return [
    `At a cut-off of ${percent(cutOff)}, the model overruled it in ${percent(rate)} of decisions`,
    `Accepted above it: ${side(accepted)}`,
    `Turned down below it: ${side(declined)}`,
  ];
}

function groupLine({
  fact,
  value,
  runs,
  accepted,
  ratio,
  low,
  high,
  adverseRate,
  ended,
  ...marks
}: FairnessGroup): string {
  const adverse = adverseRate === undefined ? '' : `; ${percent(adverseRate)} of ${ended} adverse`;
  const compared = marks.reference
    ? 'the reference'
    : `ratio ${ratio.toFixed(2)} (${low.toFixed(2)} to ${high.toFixed(2)})`;
  const under = marks.alarm ? '  UNDER FOUR FIFTHS' : '; under four fifths, but within chance';
  return `${fact} ${value}: ${accepted} of ${runs} accepted, ${compared}${adverse}${marks.underFourFifths ? under : ''}`;
}
