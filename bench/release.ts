import { symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { build } from 'esbuild';
import type { createHindsight, Hindsight } from 'genkitx-hindsight';
import { type BenchOptions, inScratchFolder, median, printTable } from './measure.js';
import { categories, type Step, workloads } from './release-workloads.js';

const KINDS = ['contexts', 'results', 'decision records', 'precedents', 'recalls'] as const;
/** A UUID, or a record's `learned.state`, which is a digest of lessons' UUIDs. */
const RANDOM_ID = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<="state":")[0-9a-f]{16}/g;

type Kind = (typeof KINDS)[number];
type Seen = Partial<Record<Kind, unknown>>;

/** One version of the package, with a store and a clock of its own. */
class Side {
  readonly runTimes: number[] = [];
  readonly hindsight: Hindsight;
  private readonly ids = new Map<string, number>();
  private time = 0;

  constructor(create: typeof createHindsight, store: string) {
    const secret = 'both sides sign with this';
    this.hindsight = create({ store, categories, secret, now: () => new Date(this.time) });
  }

  /** What a user sees of the step. Random ids are numbered as they first appear, so that the sides can agree. */
  async take(step: Step): Promise<Seen> {
    this.time = step.at;
    const text = JSON.stringify(await this.call(step)).replace(RANDOM_ID, (id) => {
      if (!this.ids.has(id)) this.ids.set(id, this.ids.size);
      return `id ${this.ids.get(id)}`;
    });
    return JSON.parse(text) as Seen;
  }

  private async call(step: Step): Promise<Seen> {
    if ('write' in step) return step.write(this.hindsight).then(() => ({}));
    if ('recall' in step) return { recalls: await this.hindsight.recall(step.recall) };
    const { run, decision, confidenceScore } = step;
    const response = confidenceScore < 0.5 ? `Maybe ${decision}, but I am not sure.` : `The answer is to ${decision}.`;
    const start = performance.now();
    const { context, memories, ...result } = await this.hindsight.run(
      run,
      async (_context, { previous, facts, baseRate }) => ({ previous, facts, baseRate }),
      () => ({ response, decision, confidenceScore, reasons: confidenceScore < 0.7 ? [] : ['amount'] }),
    );
    this.runTimes.push(performance.now() - start);
    const query = { tenantId: run.tenantId, runId: result.runId };
    const record = run.readOnly ? undefined : await this.hindsight.audit.explain(query);
    return { contexts: context, precedents: memories, results: result, 'decision records': record };
  }
}

/** The release is a bundle, so this tree is bundled too: through tsx it would pay for each call between modules. */
async function bundleThisTree(folder: string): Promise<string> {
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'), 'junction');
  await build({
    entryPoints: ['src/index.ts'],
    outdir: folder,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    splitting: true,
    packages: 'external',
    format: 'esm',
    platform: 'node',
  });
  return join(folder, 'index.mjs');
}

async function compare(steps: Iterable<Step>, old: Side, current: Side): Promise<Record<string, string | number>> {
  const counts = KINDS.map((kind) => ({ kind, compared: 0, differing: 0 }));
  let swapped = false;
  for (const step of steps) {
    // The second to run finds the disk and the processor's caches warm, so the sides take turns at it.
    if ('run' in step) swapped = !swapped;
    const seen = new Map<Side, Seen>();
    for (const side of swapped ? [current, old] : [old, current]) seen.set(side, await side.take(step));
    for (const count of counts) {
      const [was, is] = [old, current].map((side) => seen.get(side)![count.kind]);
      if (was === undefined && is === undefined) continue;
      count.compared++;
      if (isDeepStrictEqual(was, is) || count.differing++ > 0) continue;
      console.log(`\nThe first of the ${count.kind} to differ, at ${JSON.stringify(step)}`);
      console.log(`release:   ${JSON.stringify(was)}\nthis tree: ${JSON.stringify(is)}`);
    }
  }
  return {
    ...Object.fromEntries(counts.map(({ kind, compared, differing }) => [kind, `${differing} of ${compared}`])),
    "a run's time over the release's": median(current.runTimes.map((time, i) => time / old.runTimes[i]!)),
  };
}

/** The same calls through a built checkout of a release and through this tree: what differs, and what a run costs. */
export async function againstRelease({ data, release }: BenchOptions): Promise<void> {
  if (!data || !release) throw new Error('This benchmark needs --data and --release (see docs/benchmarks.md).');
  await inScratchFolder(async (folder) => {
    const entries = [resolve(release, 'dist/index.js'), await bundleThisTree(folder)];
    const versions: { createHindsight: typeof createHindsight }[] = await Promise.all(
      entries.map((path) => import(pathToFileURL(path).href)),
    );
    const rows = [];
    for (const [workload, stepsOf] of Object.entries(workloads)) {
      const sides = versions.map(
        (version, i) => new Side(version.createHindsight, join(folder, `${workload} ${i}.db`)),
      );
      rows.push({ workload, ...(await compare(stepsOf(data), sides[0]!, sides[1]!)) });
      await Promise.all(sides.map(({ hindsight }) => hindsight.close()));
    }
    printTable('How many differ from the release', rows);
  });
}
