import { createHindsight, type Hindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { startAttempt } from '../src/decide/attempt.js';
import { triage } from '../src/decide/rules/triage.js';
import { runtimeBehind } from '../src/instance/instance.js';
import { fill } from './data.js';
import { augustPayments, type Estimated, estimates, FRAUD } from './estimates.js';
import { detectionOf } from './fraud.js';
import { CREDIT, loansFrom, noteOf } from './loans.js';
import { type BenchOptions, printTable } from './measure.js';

const FOLDS = 5;

type Triaged = { bad: boolean; found?: string; decision?: string; note?: string };

function triaged(hindsight: Hindsight, category: string, cases: readonly Estimated[]): Triaged[] {
  return cases.map(({ id, facts, risk, bad }) => {
    const attempt = startAttempt(runtimeBehind(hindsight), { category, request: 'Case', caseId: id, facts });
    return { bad, ...triage(attempt, { facts, risk })?.trace };
  });
}

/** Each fold is triaged by an estimate that has learned from the other four. */
async function cardHolders(data: string): Promise<Triaged[]> {
  const loans = loansFrom(data, 'taiwan-cards.csv');
  const credit = { adverseOutcomes: ['defaulted'], costs: { acceptedBad: 3, declinedGood: 1 }, triage: true };
  const all: Triaged[] = [];
  for (let fold = 0; fold < FOLDS; fold++) {
    const hindsight = createHindsight({ store: memoryStore(), categories: { credit } });
    const past = loans.filter((_, i) => i % FOLDS !== fold);
    await fill(hindsight, past.length, (i) => noteOf(past[i]!));
    const unseen = loans.flatMap(({ facts, defaulted: bad }, i) =>
      i % FOLDS === fold ? { id: `${i}`, facts, bad } : [],
    );
    all.push(...triaged(hindsight, CREDIT.category, await estimates(hindsight, CREDIT.category, unseen)));
    await hindsight.close();
  }
  return all;
}

function print(title: string, cases: readonly Triaged[]): void {
  const row = (what: string, some: readonly Triaged[]): Record<string, string | number> => ({
    what,
    cases: some.length,
    '% of all': (100 * some.length) / cases.length,
    '% bad': (100 * some.filter(({ bad }) => bad).length) / some.length,
  });
  const kindOf = ({ found, decision, note }: Triaged): string =>
    found === 'decided' ? `settled: ${decision}` : `model: ${found === 'sampled' ? 'the sample' : note}`;
  const kinds = [...new Set(cases.map(kindOf))].sort().reverse();
  const settled = cases.filter(({ found }) => found === 'decided');
  const ofKind = (kind: string): Triaged[] => cases.filter((each) => kindOf(each) === kind);
  printTable(title, [
    row('all', cases),
    row('calls avoided', settled),
    ...kinds.map((kind) => row(kind, ofKind(kind))),
  ]);
}

export async function triageOfCases({ data }: BenchOptions): Promise<void> {
  if (!data) throw new Error('This benchmark needs card-payments.csv and taiwan-cards.csv. Pass --data.');
  const fraud = { ...FRAUD, costs: { acceptedBad: 10, declinedGood: 1 }, triage: true };
  const { hindsight, cases } = await augustPayments(data, fraud);
  print('Card payments, at 10 and 1', triaged(hindsight, 'fraud', cases));
  printTable('The estimate on those payments', [detectionOf(cases)]);
  await hindsight.close();
  print('Card holders, at 3 and 1', await cardHolders(data));
}
