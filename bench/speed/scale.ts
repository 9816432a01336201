import { join } from 'node:path';
import type { Facts, Hindsight, HindsightFlowOptions, HindsightOptions, Note } from 'genkitx-hindsight';
import { seeded, textsFrom, withoutReference } from '../data.js';
import { filledStore, inStoresFolder } from '../kept-stores.js';
import { type BenchOptions, longestHold, mean, median, printTable, race } from '../measure.js';

const SMALL = 10_000;
const ROUNDS = 400;
const COMPARED = 100;
const START = Date.UTC(2024, 0, 1);
const category = 'cases';

interface Kind {
  options?: HindsightOptions;
  note(i: number, size: number): Note;
  run(i: number, size: number): HindsightFlowOptions;
}

/** Ten payments for each customer and fifty for each terminal, at any size. A few terminals have most of the fraud. */
function payment(i: number, size: number): { facts: Facts; label: string } {
  const random = seeded(1 + ((i * 2_654_435_761) % 2_147_483_646));
  const some = (share: number): number => Math.floor(random() * size * share);
  const facts = {
    customer: `C${some(0.1)}`,
    terminal: `T${some(0.02)}`,
    shop: `S${Math.floor(random() * 12)}`,
    amount: Math.round(400 * random() ** 3),
  };
  return { facts, label: random() < (facts.terminal.endsWith('77') ? 0.6 : 0.02) ? 'fraud' : 'genuine' };
}

const PAYMENTS: Kind = {
  options: {
    categories: { cases: { adverseOutcomes: ['fraud'], links: ['customer', 'terminal'], amountFact: 'amount' } },
  },
  note(i: number, size: number): Note {
    const [{ facts, label }, at] = [payment(i, size), new Date(START + (i * 3e10) / size)];
    return { category, text: 'Case', at, facts, outcome: { label, at } };
  },
  run: (i: number, size: number) => ({ category, request: 'Payment', facts: payment(size + i, size).facts }),
};

/** Whole runs in a category of 10,000 and in one of a million, in turns, and what holds the event loop at the larger. */
async function measure(
  name: string,
  { options, note, run }: Kind,
  large: number,
  after?: (hindsight: Hindsight) => Promise<object>,
): Promise<void> {
  await inStoresFolder(async (stores) => {
    const sizes = [SMALL, large];
    const sides: Hindsight[] = [];
    for (const size of sizes)
      sides.push(await filledStore(join(stores, `${name}-${size}`), size, (i) => note(i, size), options));
    const step = (side: number, i: number): Promise<unknown> =>
      sides[side]!.run(run(i, sizes[side]!), async () => 'allow');
    await step(0, 0);
    const first = await longestHold(() => step(1, 0));
    const fitting = await longestHold(() => Promise.all(sides.map((each) => each.flush())));
    const more = await after?.(sides[1]!);
    const times = await race(ROUNDS, { small: (i: number) => step(0, i + 1), large: (i: number) => step(1, i + 1) });
    const batch = await longestHold(() =>
      sides[0]!.retainMany(Array.from({ length: SMALL }, (_, i) => ({ ...note(i, SMALL), tenantId: 'other' }))),
    );
    await Promise.all(sides.map((each) => each.close()));
    const [few, many] = [median(times.small), median(times.large)];
    printTable(`A run with ${name}, at 10,000 and ${large.toLocaleString('en')} memories`, [
      {
        'small, ms': few,
        'large, ms': many,
        ratio: many / few,
        'ratio of means': mean(times.large) / mean(times.small),
        'longest hold: first run': first,
        'the fit': fitting,
        'retainMany of 10,000': batch,
        ...more,
      },
    ]);
  });
}

export async function scaleOfText({ data, rows = 1_000_000 }: BenchOptions): Promise<void> {
  const texts = textsFrom(data);
  const kind: Kind = {
    note: (i: number): Note => ({ category, text: texts.history(i) }),
    run: (i: number): HindsightFlowOptions => ({ category, request: texts.query(i) }),
  };
  await measure('text', kind, rows, async (hindsight) => {
    const shares: number[] = [];
    for (let i = 0; i < COMPARED; i++) {
      // With asOf, every row is ranked. Copies of one text tie, so it is the texts that are compared.
      const top = async (asOf?: Date): Promise<string[]> =>
        (await hindsight.recall({ category, request: texts.query(ROUNDS + 1 + i), asOf })).map(({ text }) =>
          withoutReference(text),
        );
      const [bounded, exact] = [await top(), await top(new Date())];
      if (exact.length > 0) shares.push(exact.filter((text) => bounded.includes(text)).length / exact.length);
    }
    return { 'overlap with the exact top 4': mean(shares) };
  });
}

export function scaleOfCases({ rows = 1_000_000 }: BenchOptions): Promise<void> {
  return measure('payments', PAYMENTS, rows);
}
