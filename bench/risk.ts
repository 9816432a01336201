import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { type CategoryOptions, createHindsight, type Hindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { qualityOf } from '../src/evidence/risk/model/quality.js';
import { fill } from './data.js';
import { CREDIT, type Loan, labelOf, loansFrom, noteOf } from './loans.js';
import { type BenchOptions, inScratchFolder, mean, median, millisecondsOf, printTable, race } from './measure.js';

const FOLDS = 5;
const OUTCOMES = Number(process.env.BENCH_RUNS ?? 100_000);
const ROUNDS = 600;
const credit = { adverseOutcomes: ['defaulted'] };

async function foldsOf(loans: readonly Loan[]): Promise<Record<string, number>> {
  const folds = [];
  for (let fold = 0; fold < FOLDS; fold++) {
    const hindsight = createHindsight({ store: memoryStore(), categories: { credit } });
    const history = loans.filter((_, i) => i % FOLDS !== fold);
    await fill(hindsight, history.length, (i) => noteOf(history[i]!));
    const seconds = (await millisecondsOf(() => hindsight.assess({ ...CREDIT, facts: loans[0]!.facts }))) / 1000;
    const predictions = [];
    for (const { facts, defaulted } of loans.filter((_, i) => i % FOLDS === fold)) {
      const { risk } = await hindsight.assess({ ...CREDIT, facts });
      predictions.push({ probability: risk!.probability, adverse: defaulted, weight: 1, own: risk!.auc });
    }
    folds.push({ ...qualityOf(predictions), own: predictions[0]!.own, seconds });
  }
  return {
    AUC: mean(folds.map(({ auc }) => auc)),
    'its own held-out AUC': mean(folds.map(({ own }) => own)),
    'calibration error': mean(folds.map(({ calibrationError }) => calibrationError)),
    'seconds to fit': mean(folds.map(({ seconds }) => seconds)),
  };
}

async function costOf(loans: readonly Loan[], folder: string): Promise<Record<string, number>> {
  const loanAt = (i: number): Loan => {
    const loan = loans[i % loans.length]!;
    return { ...loan, facts: { ...loan.facts, bill_amt1: Number(loan.facts.bill_amt1) + i } };
  };
  const open = (settings: CategoryOptions): Hindsight =>
    createHindsight({ store: join(folder, 'loans.db'), categories: { credit: settings } });
  const [off, on] = [open({ ...credit, risk: false }), open(credit)];
  await fill(off, OUTCOMES, (i) => noteOf(loanAt(i)));
  const { facts } = loanAt(0);
  await on.recall({ ...CREDIT, facts });
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  const fitting = await millisecondsOf(() => on.assess({ ...CREDIT, facts }));
  delay.disable();
  const cold = open(credit);
  await cold.recall({ ...CREDIT, facts });
  const loading = await millisecondsOf(() => cold.assess({ ...CREDIT, facts }));

  const decide = (hindsight: Hindsight, i: number): Promise<unknown> =>
    hindsight.run({ ...CREDIT, runId: `r${i}`, facts: loanAt(OUTCOMES + i).facts }, async () => 'approve');
  const times = await race(ROUNDS, {
    off: (round: number) => decide(off, 2 * round),
    on: (round: number) => decide(on, 2 * round + 1),
    outcome: (round: number) =>
      round % 10 === 0 &&
      off.recordOutcome({ category: CREDIT.category, id: `r${round}`, label: labelOf(loanAt(round)) }),
  });
  await Promise.all([off, on, cold].map((each) => each.close()));
  return {
    'run with risk: false, ms': median(times.off),
    'with the estimate, ms': median(times.on),
    ratio: median(times.on) / median(times.off),
    'fit, ms': fitting,
    'longest hold of the event loop, ms': delay.max / 1e6,
    "another instance's first estimate, ms": loading,
  };
}

export async function risk({ data }: BenchOptions): Promise<void> {
  const rows = [];
  for (const file of ['german-credit.csv', 'taiwan-cards.csv'])
    rows.push({ file, ...(await foldsOf(loansFrom(data, file))) });
  printTable('The risk estimate, over five folds', rows);
  const cost = await inScratchFolder((folder) => costOf(loansFrom(data, 'taiwan-cards.csv'), folder));
  printTable(`At ${OUTCOMES.toLocaleString('en')} outcomes`, [cost]);
}
