// One instance of a function. `instances.ts` bundles this, so that no loader adds to its memory.
import { createHindsight, type HindsightEvent } from 'genkitx-hindsight';
import { peakResident } from '../resident.js';
import { categories, category, type Job, marksIn, type Reply, type Result } from './jobs.js';

const outages: string[] = [];
const degraded: string[] = [];
const hindsight = createHindsight({
  categories,
  deadlineMs: Number(process.argv[2]),
  onEvent(event: HindsightEvent): void {
    if (event.type === 'store_down') outages.push(event.reason);
    if (event.type === 'degraded') degraded.push(`${event.part}: ${event.reason}`);
  },
});

async function perform(job: Job): Promise<Result> {
  switch (job.kind) {
    case 'run': {
      const { id, facts } = job;
      const { stored, risk, links, memories, context } = await hindsight.run(
        { category, runId: id, subjectId: facts.customer, request: `Payment ${id}`, facts },
        async () => 'allow',
        (decision) => ({ response: decision, decision }),
      );
      return {
        stored,
        hasEstimate: risk !== undefined,
        links: Object.fromEntries(links?.map(({ fact, total }) => [fact, total]) ?? []),
        shown: marksIn(JSON.stringify([memories, context, risk])),
      };
    }
    case 'outcome':
      await hindsight.recordOutcome({ category, id: job.id, label: job.label });
      return {};
    case 'forget':
      return { pending: (await hindsight.forget({ subjectId: job.customer })).pending };
    case 'maintain': {
      const { done, failed } = await hindsight.maintain();
      return { done: done.map(({ part }) => part), ...(failed.length > 0 && { error: JSON.stringify(failed) }) };
    }
  }
}

let jobs = 0;
process.on('message', async (job: Job) => {
  const start = performance.now();
  const result = await perform(job).catch((error: unknown) => ({ error: String(error) }));
  process.send?.({
    ...result,
    ms: performance.now() - start,
    first: jobs++ === 0,
    resident: peakResident(),
    outages: outages.splice(0),
    degraded: degraded.splice(0),
  } satisfies Reply);
});
process.on('disconnect', () => process.exit());
process.send?.('ready');
