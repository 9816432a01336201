import { Option } from 'commander';
import { backtest } from '../../../analysis/backtest/backtest.js';
import { describeBacktest } from '../../../analysis/backtest/describe.js';
import type { BacktestAnswer, Decide, Plan } from '../../../analysis/backtest/options.js';
import { pricesOf } from '../../../analysis/comparison/score.js';
import type { CategoryOptions } from '../../../core/domain/category.js';
import { cutOffOf } from '../../../core/domain/cut-off.js';
import { hasFacts } from '../../../core/domain/memory.js';
import { vocabulary } from '../../../core/domain/vocabulary.js';
import { HindsightError } from '../../../core/errors.js';
import { hasLadder } from '../../../decide/rules/ladder.js';
import { wordFor } from '../../../decide/rules/triage.js';
import { caseRows, openCases } from '../../../files/reading/read-cases.js';
import { surveyFile } from '../../../files/survey-file.js';
import { factFilter } from '../../../memory/fact-filter.js';
import { withReadingFlags } from '../category.js';
import type { Cli } from '../command.js';
import { addFileOptions, amount, type FileFlags, readOptions } from '../flags.js';
import { loadConfig, loadDecider } from '../modules.js';
import { stop } from './import.js';

const BY_RISK =
  'the risk estimate, or without facts the base rate (no model; it accepts every case until it has learned). The report counts it as the model.';

interface BacktestFlags extends FileFlags {
  decider?: string;
  lag?: number;
  revealDeclined?: boolean;
  reviewAs?: 'declined' | 'accepted';
  costBad?: number;
  costGood?: number;
}

export function addBacktest(program: Cli): void {
  const command = program
    .define('backtest <file>', 'Replay past cases with and without memory. It opens no store, whatever --store names.')
    .example('backtest loans.csv --adverse defaulted --lag 180')
    .example('backtest loans.csv --decider decide.js --category credit --outcome-date closed')
    .settingOptions()
    .option('--decider <file>', 'a module whose default export decides a case (default: the risk estimate)')
    .option('--category <name>', 'the category in --config whose settings apply')
    .option('--lag <n>', 'how late outcomes are known: days, or cases if undated', amount)
    .option('--reveal-declined', 'let memory learn the outcomes of declined cases too')
    .addOption(new Option('--review-as <decision>', 'what a review counts as').choices(['declined', 'accepted']))
    .option('--cost-bad <n>', "the cost of accepting a bad case (default: the category's, or 1)", amount)
    .option('--cost-good <n>', "the cost of declining a good case (default: the category's, or 1)", amount)
    .action(replay);
  addFileOptions(command);
}

async function replay(path: string, flags: BacktestFlags, { terminal }: Cli): Promise<void> {
  const { decider, lag, revealDeclined, reviewAs: undecidedAs } = flags;
  const given = await loadSettings(flags);
  const category = { ...given, ...factFilter(given, () => undefined) };
  const file = await openCases(path, readOptions(flags));
  const survey = await terminal.withProgress('rows looked at', (onProgress) =>
    surveyFile(file, category, { scope: { tenantId: 'default', category: 'backtest' }, onProgress }),
  );
  if (survey.problems.length > 0) return stop(terminal, survey, category, 'Nothing was replayed.');
  const excludeFacts = [...(given.excludeFacts ?? []), ...survey.rowNumbers];
  const settings = survey.rowNumbers.length > 0 ? { ...given, excludeFacts } : given;
  const costs = { acceptedBad: flags.costBad, declinedGood: flags.costGood };
  const decide = decider === undefined ? byRisk(settings, costs) : await loadDecider<Decide>('--decider', decider);
  const outcomeDate = flags.outcomeDate === undefined ? undefined : 'outcome_at';
  const report = await terminal.withProgress('cases', (onProgress) =>
    backtest({
      rows: caseRows(file),
      decide,
      settings,
      lag,
      outcomeDate,
      revealDeclined,
      undecidedAs,
      costs,
      onProgress,
    }),
  );
  if (flags.outcomeDate !== undefined) report.method.outcomeDate = flags.outcomeDate;
  for (const { line, reason } of report.skipped) {
    terminal.problem(/^line \d/i.test(reason) ? reason : `Line ${line}: ${reason}`);
  }
  if (report.notTried) terminal.problem(`After five failures in a row, ${report.notTried} cases were not tried.`);
  const name = decider ?? (settings.risk === false ? 'base rate' : 'risk estimate');
  terminal.result({ decider: name, ...report }, [`Decider: ${decider ?? BY_RISK}`, ...describeBacktest(report)]);
}

async function loadSettings(flags: BacktestFlags): Promise<CategoryOptions & { adverseOutcomes: string[] }> {
  const { categories = {} } = await loadConfig(flags.config);
  const known = Object.keys(categories);
  const name = flags.category ?? (known.length === 1 ? known[0] : undefined);
  if (name === undefined ? known.length > 0 : !known.includes(name)) {
    const message = `--category must name a category of --config. It has: ${known.join(', ') || 'none'}.`;
    throw new HindsightError('invalid_argument', message);
  }
  const { adverseOutcomes, ...settings } = withReadingFlags(categories[name ?? ''] ?? {}, flags);
  if (adverseOutcomes) return { ...settings, adverseOutcomes };
  throw new HindsightError('invalid_argument', 'Say which outcomes are bad, as in --adverse defaulted.');
}

/** A decider with no model: declines where the estimate, or else the closest cases, make that the cheaper error. */
function byRisk(settings: Plan['settings'], costs: Plan['costs']): Decide {
  // A rule that looks for triage's word must see this decider's too.
  const [accept = hasLadder(settings) ? wordFor(settings, 'accept') : 'accept'] = settings.acceptDecisions ?? [];
  const [decline = 'decline'] = vocabulary(settings).decisions.adverse;
  return async (...[, { risk: estimate, baseRate, facts }]: Parameters<Decide>): Promise<BacktestAnswer> => {
    const closest = baseRate && (baseRate.adverse ?? 0) / baseRate.cases;
    const risk = settings.risk === false || !hasFacts(facts) ? closest : estimate?.factors[0] && estimate.probability;
    // With no signal it accepts, since declining everyone would leave no outcomes to learn from.
    if (risk === undefined) return { decision: accept, risk: estimate?.overall ?? closest ?? 0 };
    return risk > cutOffOf(pricesOf({ settings, costs }, facts))
      ? { decision: decline, risk, confidenceScore: risk }
      : { decision: accept, risk, confidenceScore: 1 - risk };
  };
}
