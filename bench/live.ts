import { join } from 'node:path';
import {
  createHindsight,
  type Hindsight,
  type HindsightFlowOptions,
  type HindsightFlowResult,
} from 'genkitx-hindsight';
import { CREDIT, type Loan, labelOf, loansFrom, noteOf } from './loans.js';
import { type BenchOptions, inScratchFolder, mean, printTable } from './measure.js';

const IMPORTED = 3000;
const DECIDED = 1000;
/** In the second stretch, an outcome arrives this many runs after its loan. */
const LATENESS = 1000;
const RETURNING = 50;
const HOUR_MS = 3_600_000;

type Run = HindsightFlowResult<string>;

function decide(hindsight: Hindsight, { facts }: Loan, more: Partial<HindsightFlowOptions>): Promise<Run> {
  return hindsight.run(
    { ...CREDIT, facts, ...more },
    async () => 'approve',
    (decision) => ({ response: decision, decision }),
  );
}

function resolvedIn(runs: readonly Run[]): number {
  return mean(runs.map(({ memories }) => memories.filter(({ outcome }) => outcome).length));
}

/** Of the runs whose 25 closest cases ended both ways, the share that were shown both. */
function bothEndingsIn(runs: readonly Run[]): number {
  const mixed = runs.filter(({ baseRate }) => Object.keys(baseRate?.outcomes ?? {}).length > 1);
  return mean(
    mixed.map(({ memories }) => Number(new Set(memories.flatMap(({ outcome }) => outcome?.label ?? [])).size > 1)),
  );
}

async function liveUse(hindsight: Hindsight, loans: readonly Loan[]): Promise<Record<string, number>> {
  await hindsight.retainMany(
    loans.slice(0, IMPORTED).map((loan, i) => ({ ...noteOf(loan), id: `i${i}`, subjectId: `s${i}` })),
  );
  const runs: Run[] = [];
  for (let i = 0; i < 2 * DECIDED; i++) {
    runs.push(await decide(hindsight, loans[IMPORTED + i]!, { runId: `r${i}` }));
    if (i >= LATENESS)
      await hindsight.recordOutcome({
        category: CREDIT.category,
        id: `r${i - LATENESS}`,
        label: labelOf(loans[IMPORTED + i - LATENESS]!),
      });
  }
  let ownDefaults = 0;
  const defaulters = loans.flatMap(({ defaulted }, i) => (defaulted ? i : [])).slice(0, RETURNING);
  for (const i of defaulters) {
    const { memories } = await decide(hindsight, loans.at(-1 - i)!, { subjectId: `s${i}`, readOnly: true });
    ownDefaults += Number(memories.some(({ id }) => id === `i${i}`));
  }
  await hindsight.close();
  return {
    'resolved of 4, first 100 runs': resolvedIn(runs.slice(0, 100)),
    'runs 901 to 1,000': resolvedIn(runs.slice(DECIDED - 100, DECIDED)),
    'runs 1,901 to 2,000': resolvedIn(runs.slice(-100)),
    'both endings shown': bothEndingsIn(runs),
    'own default shown, of 50': ownDefaults,
  };
}

async function tokensOf(hindsight: Hindsight, loans: readonly Loan[]): Promise<number> {
  await hindsight.retainMany(loans.filter((_, i) => i % 5 > 0).map(noteOf));
  const lengths: number[] = [];
  for (const loan of loans.filter((_, i) => i % 5 === 0))
    lengths.push((await decide(hindsight, loan, { readOnly: true })).context.length);
  await hindsight.close();
  return mean(lengths) / 4;
}

/** What a context holds when outcomes come late. */
export async function live({ data }: BenchOptions): Promise<void> {
  await inScratchFolder(async (folder) => {
    let hours = 0;
    const now = (): Date => new Date(Date.UTC(2025, 0, 1) + HOUR_MS * hours++);
    const categories = { credit: { adverseOutcomes: ['defaulted'] } };
    const hourly = createHindsight({ store: join(folder, 'live.db'), now, categories });
    const used = await liveUse(hourly, loansFrom(data, 'taiwan-cards.csv'));
    const plain = createHindsight({ store: join(folder, 'tokens.db'), categories });
    const tokens = await tokensOf(plain, loansFrom(data, 'german-credit.csv'));
    printTable('Live use', [{ ...used, 'tokens on german-credit.csv': tokens }]);
  });
}
