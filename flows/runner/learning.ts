import { createHindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { NO_EVIDENCE } from '../credit-policy.js';
import { madeUpLoans } from '../made-up-loans.js';
import { print } from './terminal.js';

const LOANS_A_MONTH = 150;
const MONTHS = 8;
const MONTHS_LATE = 2;
/** Against 1 for a good loan that is declined. */
const DEFAULT_COSTS = 4;

/** Lends for some months by the risk estimate alone, while outcomes come in late. It calls no model, and stores nothing. */
export async function showLearning(): Promise<void> {
  const category = 'credit';
  const hindsight = createHindsight({
    store: memoryStore(),
    categories: { credit: { adverseOutcomes: ['defaulted'], rules: [NO_EVIDENCE] } },
  });
  const loans = madeUpLoans(LOANS_A_MONTH * MONTHS);
  const approved: { id: string; label: string }[][] = [];
  const row = (...cells: (string | number)[]): void =>
    print(
      cells
        .map((cell) => String(cell).padStart(16))
        .join('')
        .slice(8),
    );
  print();
  print('== learning from outcomes (made-up loans, decided by the risk estimate with no model) ==');
  print(
    `Only approved loans have an outcome, ${MONTHS_LATE} months late. A default costs ${DEFAULT_COSTS}, and a good loan declined 1.`,
  );
  row('month', 'outcomes known', 'approved', 'will default', 'cost per loan');
  let [known, last] = [0, ''];
  for (let month = 0; month < MONTHS; month++) {
    const due = approved[month - MONTHS_LATE] ?? [];
    await hindsight.recordOutcomes(due.map((outcome) => ({ category, ...outcome })));
    known += due.length;
    // A run would go on with the older estimate until the new one is fitted. This waits for it.
    await hindsight.assess({ category, facts: { amount: 0 } });
    const own: (typeof approved)[number] = [];
    let cost = 0;
    for (const { facts, defaults } of loans.slice(month * LOANS_A_MONTH, (month + 1) * LOANS_A_MONTH)) {
      const { decision, runId, context } = await hindsight.run(
        { category, request: 'Loan application', facts },
        // With no estimate here, too few outcomes are known to fit one. The rule refers a case that lacks one after that.
        async (_, { risk }) => ((risk?.probability ?? 0) * (DEFAULT_COSTS + 1) > 1 ? 'decline' : 'approve'),
        (answer) => ({ decision: answer, response: answer }),
      );
      if (decision === 'approve') own.push({ id: runId, label: defaults ? 'defaulted' : 'repaid' });
      cost += decision === 'approve' ? DEFAULT_COSTS * Number(defaults) : Number(!defaults);
      last = context;
    }
    approved.push(own);
    const lost = own.filter(({ label }) => label === 'defaulted').length;
    row(month + 1, known, own.length, lost, (cost / LOANS_A_MONTH).toFixed(2));
  }
  await hindsight.close();
  for (const line of ['', 'What a model would have been told about the last loan:', ...last.split('\n')]) print(line);
}
