import { describeMonitoring, unmeasuredLine } from '../../../analysis/monitoring/describe.js';
import type { Monitoring, Unmeasured } from '../../../analysis/monitoring/report.js';
import { monitor } from '../../operations/reading.js';
import type { Cli } from '../command.js';
import { amount } from '../flags.js';
import { performWith } from '../operation-command.js';

type Thresholds = Partial<Record<'maxPsi' | 'minRatio' | 'minAuc' | 'maxCalibrationError', number>>;

export function addMonitor(program: Cli): void {
  program
    .defineOperation(monitor)
    .example('monitor --category credit --since 2026-03-01 --max-psi 0.25 --min-ratio 0.8')
    .onCategory<Thresholds>(async ({ hindsight, terminal, flags }) => {
      const report = await performWith<Monitoring>(monitor, hindsight, flags);
      const breaches = findBreaches(report, flags, (warning) => terminal.warn(`warning: ${warning}`));
      terminal.result({ ...report, breaches }, describeMonitoring(report));
      for (const breach of breaches) terminal.problem(breach);
    })
    .optionsGroup('Exit with 1 when there is nothing to check, or when:')
    .option('--max-psi <n>', 'a fact or the risk has drifted further, beyond chance', amount)
    .option('--min-ratio <n>', "a group's acceptance, over the reference group's, is lower, beyond chance", amount)
    .option('--min-auc <n>', "the estimate's AUC is lower", amount)
    .option('--max-calibration-error <n>', "the estimate's calibration error is higher", amount);
}

interface Figure {
  name: string;
  value?: number;
  cases: number;
  /** False where chance could explain it. */
  significant?: boolean;
}

function findBreaches(report: Monitoring, limits: Thresholds, warn: (warning: string) => void): string[] {
  const { drift, groups, risk, unmeasured } = report;
  const check = (flag: string, limit: number | undefined, part: Unmeasured['part'], figures: Figure[]): string[] => {
    if (limit === undefined) return [];
    // Drift leaves out dates and ids on purpose, but every monitored fact was asked for.
    const gaps = unmeasured.filter((each) => each.part === part && (part === 'fairness' || each.fact === undefined));
    const breaches = gaps.map((gap) => `${flag} had nothing to check. ${unmeasuredLine(gap)}`);
    for (const { name, value, cases, significant = true } of figures) {
      if (value === undefined || (flag.startsWith('--max') ? value <= limit : value >= limit)) continue;
      const line = `${name} is ${value.toFixed(3)} on ${cases} cases, past ${flag} ${limit}`;
      if (significant) breaches.push(`${line}.`);
      else warn(`${line}, but within chance.`);
    }
    return breaches;
  };
  const shifts = [...drift, ...(risk?.drift ? [risk.drift] : [])].map(({ fact, periods, ...whole }): Figure => {
    // A late change is diluted in a long report, so the worst period is checked too.
    const [worst] = periods.filter(({ significant }) => significant).sort((a, b) => b.psi - a.psi);
    const period = whole.significant && whole.psi > (limits.maxPsi ?? 0) ? undefined : worst;
    const { psi, cases, significant } = period ?? whole;
    const name = `The drift of ${fact}${period ? ` in the period from ${period.from.slice(0, 10)}` : ''}`;
    return { name, value: psi, cases, significant };
  });
  const ratios = groups.map(({ fact, value, ratio, runs, significant }) => ({
    name: `The ratio of ${fact} ${value}`,
    value: ratio,
    cases: runs,
    significant,
  }));
  const cases = risk?.known ?? 0;
  return [
    ...check('--max-psi', limits.maxPsi, 'drift', shifts),
    ...check('--min-ratio', limits.minRatio, 'fairness', ratios),
    ...check('--min-auc', limits.minAuc, 'quality', [{ name: "The estimate's AUC", value: risk?.auc, cases }]),
    ...check('--max-calibration-error', limits.maxCalibrationError, 'quality', [
      { name: "The estimate's calibration error", value: risk?.calibrationError, cases },
    ]),
  ];
}
