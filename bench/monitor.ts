import { join } from 'node:path';
import { createHindsight, type Hindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { describeMonitoring } from '../src/analysis/monitoring/describe.js';
import { fill, readCsv, seeded } from './data.js';
import { CREDIT, type Loan, labelOf, noteOf } from './loans.js';
import { type BenchOptions, inScratchFolder, median, printTable, race } from './measure.js';
import { alarmRate, CHANGES } from './monitor-alarms.js';

const SIZES = [10_000, 100_000];
const SIDES: [before: number, recent: number][] = [
  [30, 30],
  [500, 30],
  [500, 100],
  [500, 300],
];
const IMPORTED = 5000;
const DECIDED = 5000;
const monitorFacts = { sex: true as const, age: [25, 62] };
const credit = { adverseOutcomes: ['defaulted'], judgeByOutcome: true, holdout: 0.2, monitorFacts };

/** A stand-in for a model: it goes by the estimate where it is given one, and otherwise by the latest delay. */
async function lend(hindsight: Hindsight, loan: Loan, i: number, limit?: number): Promise<void> {
  const { result, runId } = await hindsight.run(
    { ...CREDIT, facts: loan.facts, subjectId: `s${i}`, limit },
    async (_, { risk, facts }) => ((risk ? risk.probability > 0.25 : Number(facts.pay_0) > 1) ? 'decline' : 'approve'),
    (decision) => ({ decision, response: decision }),
  );
  if (result === 'approve')
    await hindsight.recordOutcome({ category: CREDIT.category, id: runId, label: labelOf(loan) });
}

async function cardHolders(folder: string): Promise<string[]> {
  const loans = readCsv<Loan['facts']>(folder, 'taiwan-cards.csv').map(({ id: _, outcome, ...facts }) => ({
    facts,
    defaulted: outcome === 'defaulted',
  }));
  let now = Date.UTC(2025, 0, 1);
  const categories = { credit: { ...credit, excludeFacts: ['marriage'] } };
  const hindsight = createHindsight({ store: memoryStore(), now: () => new Date(now), categories });
  await fill(hindsight, IMPORTED, (i) => noteOf(loans[i]!));
  for (let i = IMPORTED; i < IMPORTED + DECIDED; i++) {
    now += 1_800_000;
    if (i % 100 === 0) await hindsight.assess({ ...CREDIT, facts: loans[i]!.facts });
    await lend(hindsight, loans[i]!, i);
  }
  return describeMonitoring(
    await hindsight.monitor({ category: CREDIT.category, since: new Date(Date.UTC(2025, 0, 1) + 1) }),
  );
}

/** The runs are made in memory with no recall, and copied to a file. The report covers the later nine tenths. */
async function cost(folder: string): Promise<Record<string, number>> {
  const random = seeded(5);
  const categories = { credit: { ...credit, risk: false as const } };
  const reports: (() => Promise<unknown>)[] = [];
  for (const size of SIZES) {
    const hindsight = createHindsight({ store: join(folder, `${size}.db`), categories });
    for (let from = 0; from < size; from += 1000) {
      let i = from;
      const maker = createHindsight({ store: memoryStore(), now: () => new Date(i * 60_000), categories });
      for (; i < from + 1000; i++) {
        const some = (most: number): number => Math.floor(most * random());
        const facts = {
          pay_0: some(3),
          limit: some(9000),
          bill: some(9000),
          region: `r${some(8)}`,
          sex: 'fm'[some(2)]!,
          age: 18 + some(60),
        };
        await lend(maker, { facts, defaulted: random() < 0.2 }, i, 0);
      }
      const memories = (await maker.store.scan({ limit: 10_000 })).filter(({ type }) => type === 'memory');
      await hindsight.store.apply(memories.map((record) => ({ op: 'put', record })));
      await maker.close();
    }
    reports.push(() => hindsight.monitor({ category: CREDIT.category, since: new Date(size * 6000) }));
  }
  const { small, large } = await race(30, { small: reports[0]!, large: reports[1]! });
  return { '10,000 runs': median(small), '100,000 runs': median(large), ratio: median(large) / median(small) };
}

export async function monitor({ data }: BenchOptions): Promise<void> {
  if (data) console.log((await cardHolders(data)).join('\n'));
  printTable(
    'Reports with an alarm, in % of 1,000 calm or 200 changed ones, by earlier and recent cases',
    Object.entries(CHANGES).map(([name, change]) => ({
      change: name,
      ...Object.fromEntries(
        SIDES.map((sides) => [sides.join(' and '), 100 * alarmRate(change, sides, name === 'none' ? 1000 : 200)]),
      ),
    })),
  );
  printTable('A report, in ms', [await inScratchFolder(cost)]);
}
