import { HindsightError } from '../../../core/errors.js';
import { parse, TIME } from '../../../core/input/schema.js';
import type { Assessment } from '../../../evidence/assess.js';
import { percent } from '../../../evidence/briefing.js';
import { type ModelCard, modelCard } from '../../../evidence/risk/card.js';
import { LEAST } from '../../../evidence/risk/outcome-summary.js';
import { assess } from '../../operations/reading.js';
import type { Cli } from '../command.js';
import type { Session } from '../open.js';
import { performWith } from '../operation-command.js';

const MOST_FACTORS = 8;

export function addRiskCommands(program: Cli): void {
  program
    .defineOperation(assess)
    .example(`assess --category credit --adverse defaulted --facts '{"income": 41000}'`)
    .onCategory(async ({ hindsight, terminal, flags }) => {
      const assessment = await performWith<Assessment>(assess, hindsight, flags);
      terminal.result(assessment, describeAssessment(assessment));
      if (assessment.degraded.length > 0) terminal.problem();
    });
  program
    .define('model-card', "Print a category's risk estimate: its data, shapes and held-out quality.")
    .example('model-card --category credit --adverse defaulted')
    .needsCategory()
    .option('--as-of <date>', 'the estimate from what was known by then')
    .exclusiveOption('--version <version>', 'a stored version, as "estimates list" names it', 'asOf')
    .onCategory(printModelCard);

  const estimates = program.command('estimates').description('List, pin and unpin the versions of a risk estimate.');
  const define = (usage: string, description: string, example = usage): Cli =>
    estimates.define(usage, description).example(`estimates ${example} --category credit`).needsCategory();
  define('list', 'List the versions, newest first.').onStore('read', listVersions);
  define('pin <version>', 'Make runs use this version, until unpin.', 'pin VERSION')
    .authorOption()
    .onStore<{ by: string }>('write', async (session, version) => {
      await session.hindsight.estimates.pin({ ...session.scope, version, by: session.flags.by });
      await listVersions(session);
    });
  define('unpin', 'Go on to the latest version that passed its trial.')
    .authorOption()
    .onStore<{ by: string }>('write', async (session) => {
      await session.hindsight.estimates.unpin({ ...session.scope, by: session.flags.by });
      await listVersions(session);
    });
}

async function listVersions({ hindsight, terminal, scope }: Session): Promise<void> {
  const versions = await hindsight.estimates.list(scope);
  const lines = versions.map(({ version, at, cases, auc, active, pinned }) => {
    const status = pinned ? '  active, pinned' : active ? '  active' : '';
    return `${version}  ${at}  ${cases} cases  AUC ${auc.toFixed(3)}${status}`;
  });
  terminal.result({ versions }, lines, 'There is no version yet. Run maintain.');
}

async function printModelCard(session: Session<{ asOf?: string; version?: string }>): Promise<void> {
  const { runtime, terminal, flags, scope } = session;
  const { version } = flags;
  const { adverseOutcomes, risk } = runtime.category(scope.category);
  const none = (cause: string): HindsightError =>
    new HindsightError('not_found', `The category "${scope.category}" has no risk estimate: ${cause}.`);
  if (version === undefined && !adverseOutcomes) {
    throw new HindsightError('invalid_argument', 'Say which outcomes are bad, with --adverse or your --config.');
  }
  if (version === undefined && risk === false) throw none('its settings have risk: false');
  const until = flags.asOf === undefined ? undefined : parse('--as-of', TIME, flags.asOf);
  const card = await modelCard(runtime, { ...scope, version, until });
  if (card) return terminal.result(card, describeCard(card));
  const needs = `${LEAST.cases} cases with facts and an outcome, with ${LEAST.each} adverse and ${LEAST.each} not`;
  throw none(`that needs ${needs}. Check the tenant and the adverse labels`);
}

function describeAssessment({ risk, links = [], degraded }: Assessment): string[] {
  // A warning has already named any other cause.
  const cure =
    degraded.length > 0 ? '' : ' It needs --adverse or a --config with adverseOutcomes, and outcomes of both kinds.';
  const estimate = risk
    ? [
        `Risk ${percent(Math.min(0.99, risk.probability))}, against ${percent(risk.overall)} over ${risk.cases} cases (version ${risk.version})`,
        ...risk.factors
          .slice(0, MOST_FACTORS)
          .map(({ fact, value, effect }) => `  odds x${Math.exp(effect).toFixed(2)}  ${fact}: ${value ?? 'not given'}`),
      ]
    : [`There is no risk estimate.${cure}`];
  const linked = links.map(
    ({ fact, value, total, cases, known, adverse }) =>
      `${fact} ${value}: ${total} earlier cases, ${cases.day} in a day; ${adverse} of ${known} known outcomes are bad`,
  );
  return [...estimate, ...linked];
}

function trialLine({ passed, against, cases, loss, lossAgainst }: NonNullable<ModelCard['trial']>): string {
  return `${passed ? 'No worse' : 'Worse'} than version ${against} on ${cases} held-out cases: log loss ${loss.toFixed(3)} against ${lossAgainst.toFixed(3)}.`;
}

function describeCard(card: ModelCard): string[] {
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
