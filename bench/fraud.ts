import { join } from 'node:path';
import { createHindsight, type Facts, type Hindsight } from 'genkitx-hindsight';
import { rankingMetrics } from '../src/analysis/backtest/measures.js';
import { qualityOf } from '../src/evidence/risk/model/quality.js';
import { fill, seeded } from './data.js';
import { augustPayments, type Estimated, FRAUD } from './estimates.js';
import { type BenchOptions, inScratchFolder, mean, median, printTable, race } from './measure.js';

const category = 'fraud';
const SIZES = [10_000, 100_000];
const ROUNDS = 400;

export function detectionOf(payments: readonly Estimated[]): Record<string, number> {
  const scored = payments.map(({ risk, bad }) => ({ risk: risk.probability, bad }));
  const { auc } = qualityOf(scored.map(({ risk, bad }) => ({ probability: risk, adverse: bad, weight: 1 })));
  const { averagePrecision = 0, caughtInTopPercent = 0 } = rankingMetrics(scored);
  return {
    payments: scored.length,
    AUC: auc,
    'average precision': averagePrecision,
    'fraud in the top 1%': caughtInTopPercent,
  };
}

/** Made-up payments a minute apart, in which nearly every device and address is new, and one terminal has a tenth. */
async function cost(folder: string): Promise<Record<string, number>> {
  const random = seeded(3);
  const start = Date.now() - 60_000 * Math.max(...SIZES);
  const factsOf = (size: number): Facts => {
    const some = (share: number): number => Math.floor(random() * size * share);
    const terminal = random() < 0.1 ? 'busy' : `T${some(0.02)}`;
    return {
      customer: `C${some(0.1)}`,
      terminal,
      device: `D${some(1)}`,
      address: `${some(1)} High St`,
      amount: some(0.01),
    };
  };
  const labelOf = ({ terminal }: Facts): string =>
    random() < (String(terminal).endsWith('77') ? 0.6 : 0.02) ? 'fraud' : 'genuine';
  const settings = { ...FRAUD, links: [...FRAUD.links, 'device', 'address'], judgeByOutcome: true };
  const sides: Hindsight[] = [];
  for (const size of SIZES) {
    const hindsight = createHindsight({ store: join(folder, `${size}.db`), categories: { fraud: settings } });
    await fill(hindsight, size, (i) => {
      const [facts, at] = [factsOf(size), new Date(start + i * 60_000)];
      return {
        category,
        text: 'Case',
        caseId: `p${i}`,
        at,
        facts,
        decision: 'allow',
        outcome: { label: labelOf(facts), at },
      };
    });
    await hindsight.assess({ category, facts: factsOf(size) });
    sides.push(hindsight);
  }
  const step = async (side: number): Promise<void> => {
    const facts = factsOf(SIZES[side]!);
    const { runId } = await sides[side]!.run(
      { category, request: 'Payment', facts },
      async () => 'allow',
      (decision) => ({ response: decision, decision }),
    );
    await sides[side]!.recordOutcome({ category, id: runId, label: labelOf(facts) });
  };
  const { small, large } = await race(ROUNDS, { small: () => step(0), large: () => step(1) });
  await Promise.all(sides.map((each) => each.close()));
  return {
    '10,000': median(small),
    '100,000': median(large),
    ratio: median(large) / median(small),
    'ratio of means': mean(large) / mean(small),
  };
}

export async function fraudMemory({ data, timing = true }: BenchOptions): Promise<void> {
  if (timing) printTable('A run and its outcome, in ms', [await inScratchFolder(cost)]);
  if (data) printTable('Card payments', [detectionOf((await augustPayments(data)).cases)]);
}
