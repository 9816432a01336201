import { createHindsight } from 'genkitx-hindsight';
import { type Job, markOf, marksIn, type Reply } from './jobs.js';

// The folder stands for a machine: workers that share it share an outbox.
process.chdir(process.argv[2]!);
const realNow = Date.now;
Date.now = (): number => realNow() + Number(process.argv[3]);
const hindsight = createHindsight();

async function perform(job: Job): Promise<Omit<Reply, 'ms'>> {
  switch (job.kind) {
    case 'run': {
      let pending: number | undefined;
      const { stored, memories, context } = await hindsight.run(
        { ...job.scope, runId: markOf(job.run), request: `${markOf(job.run)} ${job.text}` },
        async () => {
          const { tenantId, userId } = job.scope;
          if (job.forgets) ({ pending } = await hindsight.forget({ tenantId, userId: userId! }));
          return 'Sent to the team.';
        },
        (response) => ({ response, confidenceScore: 0.9, decision: 'answer' }),
      );
      return { stored, pending, shown: marksIn([memories, context]) };
    }
    case 'burst':
      return { replies: await Promise.all(job.runs.map(timed)) };
    case 'outcome':
      return hindsight.recordOutcome({ ...job.scope, id: markOf(job.run), label: 'solved' });
    case 'forget':
      return hindsight.forget({ tenantId: job.tenantId, userId: job.userId });
    case 'flush':
      return hindsight.flush();
  }
}

async function timed(job: Job): Promise<Reply> {
  const start = performance.now();
  const reply = await perform(job).catch((error: unknown) => ({ error: String(error) }));
  return { ...reply, ms: performance.now() - start };
}

let jobs = 0;
process.on('message', async (job: Job) => process.send?.({ ...(await timed(job)), first: jobs++ === 0 }));
process.on('disconnect', () => process.exit());
process.send?.('ready');
