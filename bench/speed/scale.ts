import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import {
  createHindsight,
  type Facts,
  type Hindsight,
  type HindsightFlowOptions,
  type HindsightOptions,
  type Note,
} from 'genkitx-hindsight';
import pg from 'pg';
import { type Postgres, startPostgres } from '../../scripts/postgres.js';
import { fill, seeded, textsFrom, withoutReference } from '../data.js';
import { fileIn, filledStore, inStoresFolder } from '../kept-stores.js';
import { type BenchOptions, longestHold, mean, median, printTable, race } from '../measure.js';
import { build } from './cold-start.js';
import type { FirstRuns } from './first-runs.js';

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

/**
 * Ten payments for each customer and about fifty for each terminal, at any size, but for one terminal that has a tenth
 * of them all. A few terminals have most of the fraud.
 */
function payment(i: number, size: number): { facts: Facts; label: string } {
  const random = seeded(1 + ((i * 2_654_435_761) % 2_147_483_646));
  const some = (share: number): number => Math.floor(random() * size * share);
  const facts = {
    customer: `C${some(0.1)}`,
    terminal: i % 10 === 0 ? 'busy' : `T${some(0.02)}`,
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

/** Fills a store with so many notes, and returns the options that open it. */
type Filler = (size: number) => Promise<HindsightOptions>;

function onFile(folder: string, name: string, { options, note }: Kind): Filler {
  return async (size: number): Promise<HindsightOptions> => {
    const own = join(folder, `${name}-${size}`);
    await (await filledStore(own, size, (i) => note(i, size), options)).close();
    return { ...options, store: fileIn(own) };
  };
}

function onPostgres({ url }: Postgres, kind: Kind): Filler {
  return async (size: number): Promise<HindsightOptions> => {
    const options = { ...kind.options, store: `${url}?schema=of_${size}`, secret: 'the secret of this benchmark' };
    const hindsight = createHindsight({ ...options, deadlineMs: 600_000 });
    await fill(hindsight, size, (i) => kind.note(i, size));
    const client = new pg.Client(url);
    await client.connect();
    await client.query('VACUUM ANALYZE').finally(() => client.end());
    // Otherwise the first fit could run beside the measured runs.
    await hindsight.maintain();
    await hindsight.close();
    return options;
  };
}

/** Whole runs in a category of 10,000 and in one of a million, in turns, and what a new process costs at the larger. */
async function measure(
  name: string,
  { run }: Kind,
  filled: Filler,
  large: number,
  after?: (hindsight: Hindsight) => Promise<object>,
): Promise<void> {
  const sizes = [SMALL, large];
  const options = [await filled(SMALL), await filled(large)];
  const sides = options.map((each) => createHindsight(each));
  const step = (side: number, i: number): Promise<unknown> =>
    sides[side]!.run(run(i, sizes[side]!), async () => 'allow');
  await step(0, 0);
  const first = await longestHold(() => step(1, 0));
  await Promise.all(sides.map((each) => each.flush()));
  const more = await after?.(sides[1]!);
  const times = await race(ROUNDS, { small: (i: number) => step(0, i + 1), large: (i: number) => step(1, i + 1) });
  await Promise.all(sides.map((each) => each.close()));
  const runs = Array.from({ length: COMPARED }, (_, i) => run(ROUNDS + 1 + i, large));
  const order = JSON.stringify({ options: options[1], runs });
  const fresh = JSON.parse(
    execFileSync(process.execPath, [build('first-runs'), order], { encoding: 'utf8' }),
  ) as FirstRuns;
  const [few, many] = [median(times.small), median(times.large)];
  printTable(`A run with ${name}, at 10,000 and ${large.toLocaleString('en')} memories`, [
    {
      'small, ms': few,
      'large, ms': many,
      ratio: many / few,
      'ratio of means': mean(times.large) / mean(times.small),
      'longest hold of the first run': first,
      'a new process: first run, ms': fresh.firstMs,
      'resident MiB': fresh.residentMiB,
      ...more,
    },
  ]);
}

export async function scaleOfText({ data, rows = 1_000_000 }: BenchOptions): Promise<void> {
  const texts = textsFrom(data);
  const kind: Kind = {
    note: (i: number): Note => ({ category, text: texts.history(i) }),
    run: (i: number): HindsightFlowOptions => ({ category, request: texts.query(i) }),
  };
  const overlap = async (hindsight: Hindsight): Promise<object> => {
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
  };
  await inStoresFolder((folder) => measure('text', kind, onFile(folder, 'text', kind), rows, overlap));
}

export function scaleOfCases({ rows = 1_000_000 }: BenchOptions): Promise<void> {
  return inStoresFolder((folder) => measure('payments', PAYMENTS, onFile(folder, 'payments', PAYMENTS), rows));
}

export async function scaleOnPostgres({ rows = 1_000_000 }: BenchOptions): Promise<void> {
  const server = await startPostgres();
  await measure('payments on Postgres', PAYMENTS, onPostgres(server, PAYMENTS), rows).finally(() => server.stop());
}
