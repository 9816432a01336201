import { cpus } from 'node:os';
import { Argument, program } from 'commander';
import type { BenchOptions } from './measure.js';

type Benchmark = (options: BenchOptions) => Promise<void>;

const BENCHMARKS: Record<string, () => Promise<Benchmark>> = {
  run: async () => (await import('./wrapped-run.js')).wrappedRun,
  load: async () => (await import('./load.js')).load,
  speed: async () => (await import('./speed/index.js')).speed,
  million: async () => (await import('./speed/index.js')).million,
  'scale-text': async () => (await import('./speed/scale.js')).scaleOfText,
  'scale-cases': async () => (await import('./speed/scale.js')).scaleOfCases,
  'scale-postgres': async () => (await import('./speed/scale.js')).scaleOnPostgres,
  quality: async () => (await import('./quality.js')).quality,
  mem0: async () => (await import('./mem0.js')).mem0,
  vectorize: async () => (await import('./vectorize.js')).vectorize,
  learning: async () => (await import('./learning.js')).learning,
  live: async () => (await import('./live.js')).live,
  risk: async () => (await import('./risk.js')).risk,
  fraud: async () => (await import('./fraud.js')).fraudMemory,
  triage: async () => (await import('./triage.js')).triageOfCases,
  monitor: async () => (await import('./monitor.js')).monitor,
  routing: async () => (await import('./routing.js')).routing,
  cascadeflow: async () => (await import('./cascadeflow.js')).cascadeflow,
  postgres: async () => (await import('./postgres.js')).postgres,
  faults: async () => (await import('./faults/index.js')).faults,
  serverless: async () => (await import('./serverless/index.js')).serverless,
  firestore: async () => (await import('./firestore-scale.js')).firestoreScale,
  'firestore-cases': async () => (await import('./firestore-cases.js')).firestoreCases,
  audit: async () => (await import('./audit.js')).audit,
  import: async () => (await import('./import.js')).importing,
  dashboard: async () => (await import('./dashboard.js')).dashboard,
  http: async () => (await import('./http.js')).overHttp,
  soak: async () => (await import('./soak.js')).soak,
  support: async () => (await import('./support.js')).support,
};
const BY_DEFAULT = ['run', 'speed'];

await program
  .name('npm run bench --')
  .addArgument(new Argument('[names...]', 'the benchmarks to run').choices(Object.keys(BENCHMARKS)).default(BY_DEFAULT))
  .option('--data <folder>', 'the folder of the public data sets (see docs/benchmarks.md)')
  .option('--rows <count>', 'the size of the store, where a benchmark takes one (see docs/benchmarks.md)', Number)
  .option('--no-timing', 'in the fraud benchmark, measure detection alone')
  .action(async (names: string[], options: BenchOptions): Promise<void> => {
    console.log(`Node ${process.versions.node}, ${cpus().length} cores of ${cpus()[0]?.model}`);
    for (const name of names) await (await BENCHMARKS[name]!())(options);
  })
  .parseAsync();
