import type { Command } from 'commander';
import { describeMonitoring } from '../../../analysis/monitoring/describe.js';
import type { Monitoring } from '../../../analysis/monitoring/report.js';
import { monitor } from '../../operations/reading.js';
import { type CategoryFlags, withCategory } from '../category.js';
import { amount } from '../flags.js';
import { operationCommand, performWith } from '../operation-command.js';
import type { Terminal } from '../terminal.js';

type Thresholds = Partial<Record<'maxPsi' | 'minRatio' | 'minAuc' | 'maxCalibrationError', number>>;
type Flags = CategoryFlags & Thresholds;

export function addMonitor(program: Command, terminal: Terminal): void {
  operationCommand(program, monitor, [
    'monitor --config hindsight.config.js --category credit --since 2026-03-01',
    'monitor --config hindsight.config.js --category credit --since 2026-03-01 --max-psi 0.25 --min-ratio 0.8',
  ])
    .optionsGroup('Exit with 1 when:')
    .option('--max-psi <n>', 'a fact or the risk has drifted further', amount)
    .option('--min-ratio <n>', "a group's acceptance, over the best-treated group's, is lower", amount)
    .option('--min-auc <n>', "the estimate's AUC is lower", amount)
    .option('--max-calibration-error <n>', "the estimate's calibration error is higher", amount)
    .action((flags: Flags) =>
      withCategory(terminal, flags, false, async ({ hindsight }) => {
        const report = await performWith<Monitoring>(monitor, hindsight, flags);
        const breaches = breachesOf(report, flags, (warning) => terminal.warn(`warning: ${warning}`));
        terminal.result(flags, { ...report, breaches }, describeMonitoring(report));
        for (const breach of breaches) terminal.problem(breach);
      }),
    );
}

function breachesOf(
  { drift, groups, risk }: Monitoring,
  limits: Thresholds,
  warn: (warning: string) => void,
): string[] {
  const check = (flag: string, limit: number | undefined, figures: [string, number | undefined][]): string[] => {
    const measured = figures.filter((figure): figure is [string, number] => figure[1] !== undefined);
    if (limit === undefined) return [];
    if (measured.length === 0) warn(`${flag} had nothing to check. See --since, and the settings in --config.`);
    return measured
      .filter(([, value]) => (flag.startsWith('--max') ? value > limit : value < limit))
      .map(([name, value]) => `${name} is ${value.toFixed(3)}, past ${flag} ${limit}.`);
  };
  return [
    ...check(
      '--max-psi',
      limits.maxPsi,
      [...drift, { fact: 'the risk', psi: risk?.psi }].map(({ fact, psi }) => [`The drift of ${fact}`, psi]),
    ),
    ...check(
      '--min-ratio',
      limits.minRatio,
      groups.map(({ fact, value, ratio }) => [`The ratio of ${fact} ${value}`, ratio]),
    ),
    ...check('--min-auc', limits.minAuc, [["The estimate's AUC", risk?.auc]]),
    ...check('--max-calibration-error', limits.maxCalibrationError, [
      ["The estimate's calibration error", risk?.calibrationError],
    ]),
  ];
}
