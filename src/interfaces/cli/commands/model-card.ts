import { type Command, Option } from 'commander';
import { checkScope } from '../../../core/domain/scope.js';
import { HindsightError } from '../../../core/errors.js';
import { checkTime, optional } from '../../../core/input/arguments.js';
import { percent } from '../../../evidence/base-rate/line.js';
import { type ModelCard, modelCard } from '../../../evidence/risk/card.js';
import { LEAST } from '../../../evidence/risk/outcome-summary.js';
import { type CategoryFlags, withCategory, withCategoryFlags } from '../category.js';
import { storeCommand } from '../flags.js';
import type { Terminal } from '../terminal.js';

export function addModelCard(program: Command, terminal: Terminal): void {
  withCategoryFlags(
    storeCommand(program, 'model-card', "Print a category's risk estimate: its data, shapes and held-out quality.", [
      'model-card --category credit --adverse defaulted',
      'model-card --config hindsight.config.js --category fraud --json',
    ])
      .option('--as-of <date>', 'the estimate from what was known by then')
      .addOption(new Option('--version <version>', 'a stored version, as "estimates list" names it').conflicts('asOf')),
  ).action((flags: CategoryFlags & { asOf?: string; version?: string }) =>
    withCategory(terminal, flags, flags.version === undefined, async ({ runtime }) => {
      const scope = checkScope({ tenantId: flags.tenant, category: flags.category });
      const { version } = flags;
      const isOff = version === undefined && runtime.category(scope.category).risk === false;
      const card = isOff
        ? undefined
        : await modelCard(runtime, { ...scope, version, until: optional('--as-of', flags.asOf, checkTime) });
      if (card) return terminal.result(flags, card, describe(card));
      const cause = isOff
        ? 'its settings have risk: false'
        : `that needs ${LEAST.cases} cases with facts and an outcome, with ${LEAST.each} adverse and ${LEAST.each} not. Check the tenant and the adverse labels`;
      throw new HindsightError('not_found', `The category "${scope.category}" has no risk estimate: ${cause}.`);
    }),
  );
}

function trialLine({ passed, against, cases, loss, lossAgainst }: NonNullable<ModelCard['trial']>): string {
  return `${passed ? 'No worse' : 'Worse'} than version ${against} on ${cases} held-out cases: log loss ${loss.toFixed(3)} against ${lossAgainst.toFixed(3)}.`;
}

function describe(card: ModelCard): string[] {
  const signed = (effect: number): string => `${effect < 0 ? '' : '+'}${effect.toFixed(2)}`;
  const listed = (title: string, items: readonly string[]): string[] =>
    items.length > 0 ? ['', title, ...items.map((item) => `  ${item}`)] : [];
  return [
    `Risk estimate, version ${card.version}`,
    '',
    'Data',
    `  ${card.cases} cases, ${card.adverse} of them adverse, with outcomes up to ${card.through.slice(0, 10)}. The overall rate is ${percent(card.overall)}.`,
    `  Warning: ${card.warning}`,
    '',
    'On held-out cases (five folds)',
    `  AUC ${card.auc.toFixed(3)}, calibration error ${card.calibrationError.toFixed(3)}`,
    `  predicted ${card.deciles.map(({ predicted }) => percent(predicted).padStart(7)).join('')}`,
    `  observed  ${card.deciles.map(({ observed }) => percent(observed).padStart(7)).join('')}`,
    ...listed('Trial', card.trial ? [trialLine(card.trial)] : []),
    '',
    card.shapes.length > 0
      ? `Shapes, in log odds added to ${signed(card.baseline)}, with the cases in each bin`
      : 'No fact predicts the outcome, so every case gets the overall rate.',
    ...card.shapes.flatMap(({ fact, weight, direction, bins }) => [
      `  ${fact} (mean size ${weight.toFixed(2)}${direction ? `, held to the direction "${direction}"` : ''})`,
      ...bins.map(
        ({ value, cases, effect }) => `    ${signed(effect).padStart(6)}  ${String(cases).padStart(6)}  ${value}`,
      ),
    ]),
    ...listed(
      'Pairs, whose effect is shared between their two facts',
      card.pairs.map((pair) => pair.join(' with ')),
    ),
    ...listed('Near twins', card.usesTwins ? ['The outcomes of nearly identical cases are one more term.'] : []),
    ...listed(
      'Left out',
      card.leftOut.map(({ fact, why }) => `${fact} ${why}`),
    ),
  ];
}
