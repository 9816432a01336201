// Compiled beside the package and run by plain Node, so that no loader's time or memory is counted.
import type { HindsightFlowOptions, HindsightOptions } from 'genkitx-hindsight';
import { createHindsight } from '../../src/index.js';
import { peakResident } from '../resident.js';

export interface FirstRuns {
  firstMs: number;
  /** The most that the process has held, after all the runs and any fit that they began. */
  residentMiB: number;
}

const { options, runs } = JSON.parse(process.argv[2]!) as { options: HindsightOptions; runs: HindsightFlowOptions[] };
const hindsight = createHindsight(options);
const start = performance.now();
let firstMs = 0;
for (const run of runs) {
  await hindsight.run(run, async () => 'allow');
  firstMs ||= performance.now() - start;
  await new Promise(setImmediate);
}
await hindsight.flush();
console.log(JSON.stringify({ firstMs, residentMiB: peakResident() / 2 ** 20 } satisfies FirstRuns));
await hindsight.close();
