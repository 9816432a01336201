import { join } from 'node:path';
import { createHindsight, type Facts, type Finalized, type Hindsight, type Note } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { qualityOf } from '../src/evidence/risk/model/quality.js';
import { fill, seeded } from './data.js';
import { CREDIT, type Loan, loansFrom, noteOf } from './loans.js';
import { type BenchOptions, inScratchFolder, mean, median, printTable, race } from './measure.js';

const FOLDS = 5;
const PRECEDENTS = 25;
const SHUFFLES = 4;
const MEMORIES = 10_000;
const ROUNDS = 1000;
const RUNS_PER_OUTCOME = 20;
const { category, request } = CREDIT;

async function precedentAuc(loans: readonly Loan[]): Promise<number> {
  const aucs: number[] = [];
  for (let fold = 0; fold < FOLDS; fold++) {
    const hindsight = createHindsight({ store: memoryStore() });
    await hindsight.retainMany(loans.filter((_, i) => i % FOLDS !== fold).map(noteOf));
    const scored = [];
    for (const { facts, defaulted } of loans.filter((_, i) => i % FOLDS === fold)) {
      const precedents = await hindsight.recall({ category, request, facts, limit: PRECEDENTS });
      const probability = mean(precedents.map(({ outcome }) => Number(outcome?.label === 'defaulted')));
      scored.push({ probability, adverse: defaulted, weight: 1 });
    }
    aucs.push(qualityOf(scored).auc);
  }
  return mean(aucs);
}

/** A stand-in for an overconfident model: it goes by the checking account alone, and always claims 0.7 or more. */
function overconfident({ checking, months }: Facts): Finalized & { confidenceScore: number } {
  const decision = checking === 'overdrawn' ? 'decline' : 'approve';
  const length = Math.min(1, Number(months) / 48);
  return { response: decision, decision, confidenceScore: 0.7 + 0.29 * (decision === 'approve' ? 1 - length : length) };
}

/** Expected calibration error, over ten bins. */
function errorOf(answers: readonly { confidence: number; right: boolean }[]): number {
  const gaps = new Array<number>(10).fill(0);
  for (const { confidence, right } of answers)
    gaps[Math.min(9, Math.floor(confidence * 10))]! += confidence - Number(right);
  return gaps.reduce((sum, gap) => sum + Math.abs(gap), 0) / answers.length;
}

async function calibrationErrors(loans: readonly Loan[]): Promise<Record<string, number>> {
  const hindsight = createHindsight({ store: memoryStore() });
  const heldOut = [];
  for (const [i, { facts, defaulted }] of loans.entries()) {
    const readOnly = i >= loans.length * 0.7;
    const run = await hindsight.run(
      { category, request, facts, readOnly },
      async () => overconfident(facts),
      (answer) => answer,
    );
    const right = (run.result.decision === 'decline') === defaulted;
    if (readOnly)
      heldOut.push({ stated: run.result.confidenceScore, calibrated: run.reflection.calibratedConfidence!, right });
    else await hindsight.recordOutcome({ category, id: run.runId, correct: right });
  }
  return {
    stated: errorOf(heldOut.map(({ stated, right }) => ({ confidence: stated, right }))),
    calibrated: errorOf(heldOut.map(({ calibrated, right }) => ({ confidence: calibrated, right }))),
  };
}

async function costOfLearning(loans: readonly Loan[], folder: string): Promise<Record<string, string | number>[]> {
  const loanAt = (i: number): Loan => {
    const { facts, defaulted } = loans[i % loans.length]!;
    return { facts: { ...facts, amount: Number(facts.amount) + i }, defaulted };
  };
  const open = (name: string): Hindsight =>
    createHindsight({ store: join(folder, name), categories: { credit: { adverseOutcomes: ['defaulted'] } } });
  const [plain, learning] = [open('plain.db'), open('learning.db')];
  const judged = ({ facts, defaulted }: Loan): Note['outcome'] => ({
    label: defaulted ? 'defaulted' : 'repaid',
    correct: (overconfident(facts).decision === 'decline') === defaulted,
  });
  const decided = (i: number): Note => ({
    category,
    text: request,
    facts: loanAt(i).facts,
    decision: overconfident(loanAt(i).facts).decision,
  });
  await fill(plain, MEMORIES, decided);
  await fill(learning, MEMORIES, (i) => ({ ...decided(i), outcome: i % 2 === 0 ? judged(loanAt(i)) : undefined }));
  let last = '';
  const decide = async (hindsight: Hindsight, round: number): Promise<void> => {
    const { facts } = loanAt(MEMORIES + round);
    last = (
      await hindsight.run(
        { category, request, facts },
        async () => overconfident(facts),
        (answer) => answer,
      )
    ).runId;
  };
  const times = await race(ROUNDS, {
    plain: (round: number) => decide(plain, round),
    learning: (round: number) => decide(learning, round),
    outcome: (round: number) =>
      round % RUNS_PER_OUTCOME === 0 &&
      learning.recordOutcome({ category, id: last, ...judged(loanAt(MEMORIES + round)) }),
  });
  await Promise.all([plain.close(), learning.close()]);
  return Object.entries({ median, mean }).map(([ms, of]) => ({
    ms,
    'no outcomes': of(times.plain),
    learning: of(times.learning),
    ratio: of(times.learning) / of(times.plain),
  }));
}

export async function learning({ data }: BenchOptions): Promise<void> {
  const loans = loansFrom(data, 'german-credit.csv');
  const random = seeded(11);
  const shuffled = (): Loan[] =>
    loans
      .map((loan) => ({ loan, by: random() }))
      .sort((a, b) => a.by - b.by)
      .map(({ loan }) => loan);
  const others: number[] = [];
  for (let i = 0; i < SHUFFLES; i++) others.push(await precedentAuc(shuffled()));
  printTable('AUC of the share of 25 precedents that defaulted', [
    { 'folds by row number': await precedentAuc(loans), 'mean of 4 shuffles': mean(others) },
  ]);
  printTable('Calibration error on the last 300 loans', [await calibrationErrors(loans)]);
  printTable('A wrapped run over 10,000 loans', await inScratchFolder((folder) => costOfLearning(loans, folder)));
}
