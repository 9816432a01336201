import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export interface BenchOptions {
  /** The folder of the public data sets; see docs/benchmarks.md. */
  data?: string;
  rows?: number;
  /** False where only quality is to be measured. */
  timing?: boolean;
}

export function percentile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))]!;
}

export function median(values: readonly number[]): number {
  return percentile(values, 0.5);
}

export function mean(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

export async function millisecondsOf(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Leaves out waits for the disk, and for a core that another process has. */
export async function cpuMillisecondsOf(work: () => unknown): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

/** Times the contenders in turns, so that whatever else the machine does falls on all alike. The first tenth warms up. */
export async function race<Name extends string>(
  rounds: number,
  contenders: Record<Name, (round: number) => unknown>,
  timeOf = millisecondsOf,
): Promise<Record<Name, number[]>> {
  const names = Object.keys(contenders) as Name[];
  const times = Object.fromEntries(names.map((name) => [name, [] as number[]])) as Record<Name, number[]>;
  for (let round = 0; round < rounds; round++) {
    for (const name of names) {
      const time = await timeOf(() => contenders[name](round));
      if (round >= rounds / 10) times[name].push(time);
    }
    await new Promise(setImmediate);
  }
  return times;
}

export async function inScratchFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'hindsight-bench-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Prints rows as a Markdown table, numbers to three significant digits. */
export function printTable(title: string, rows: readonly Record<string, string | number>[]): void {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const cell = (value: string | number = ''): string =>
    typeof value === 'string'
      ? value
      : (Number.isInteger(value) ? value : Number(value.toPrecision(3))).toLocaleString('en', {
          maximumFractionDigits: 6,
        });
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  const body = rows.map((row) => line(columns.map((column) => cell(row[column]))));
  console.log([`\n${title}\n`, line(columns), line(columns.map(() => '---')), ...body].join('\n'));
}

/** The most CPU time that passed between two turns of the event loop during the work, and never more than the clock's. */
export async function longestHold(work: () => Promise<unknown>): Promise<number> {
  let [longest, isDone, last, at] = [0, false, process.cpuUsage(), performance.now()];
  const watching = (async (): Promise<void> => {
    while (!isDone) {
      await new Promise(setImmediate);
      const { user, system } = process.cpuUsage(last);
      longest = Math.max(longest, Math.min((user + system) / 1000, performance.now() - at));
      [last, at] = [process.cpuUsage(), performance.now()];
    }
  })();
  await work().finally(() => {
    isDone = true;
  });
  await watching;
  return longest;
}
