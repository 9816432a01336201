import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { HindsightError } from '../../core/errors.js';
import { checkId, optional } from '../../core/input/arguments.js';
import { checkMetadata } from '../../core/input/json.js';
import { overLimit } from '../../core/input/limits.js';
import { digest } from '../../core/records/digest.js';
import type { Finalized } from '../../decide/types.js';
import { type Caller, type Operation, operation, scopeFor } from './operation.js';
import { Room, weightOf } from './room.js';
import { DEGRADED, EVIDENCE, FACTS, MEMORY, METADATA, RUN, result, SCOPE, STORED, text } from './schemas.js';
import { answerJson } from './size.js';

const OPEN_MS = 10 * 60_000;
const MOST_OPEN = 1000;
/** The share of the heap for the briefings that wait for a decision. */
const OPEN_SHARE = 1 / 6;
const MOST_ANSWERED = 20_000;

const CASE = RUN.omit({ blind: true, readOnly: true }).extend(SCOPE).strict();
const ANSWER = z.strictObject({
  briefingId: z.string().describe('From the briefing.'),
  response: z.string().describe('What the model answered.'),
  decision: text('Such as "approve".'),
  reasons: z.array(z.string()).optional(),
  confidenceScore: z.number().min(0).max(1).optional(),
  metadata: METADATA,
});

interface Open {
  decide(answer: Finalized): void;
  abandon(why: string): void;
  recorded: Promise<object>;
}

/**
 * A run whose executor is another program. It is an ordinary run that waits in this process between the two calls, so the
 * record has the context that was given, and erasure and links treat it like any other run in flight.
 */
export class TwoSteps {
  /** By tenant, and then by briefing. */
  private readonly open = new Map<string, Map<string, Open>>();
  private readonly room = new Room(OPEN_SHARE);
  private readonly answered = new LRUCache<string, { answer: string; recorded: Promise<object> }>({
    max: MOST_ANSWERED,
    ttl: OPEN_MS,
  });

  readonly operations: Operation[] = [
    operation({
      name: 'briefing',
      description: 'Starts a run, and gives the context for your model. Send the decision within ten minutes.',
      input: CASE,
      output: result({
        briefingId: z.string(),
        runId: z.string(),
        context: z.string(),
        facts: FACTS,
        memories: z.array(MEMORY),
        ...EVIDENCE,
      }),
      run: (caller, given): Promise<object> => this.brief(caller, given),
    }),
    operation({
      name: 'decision',
      description: 'Ends a run: checks the answer, and writes its memory and audit record. It is safe to send again.',
      input: ANSWER,
      output: result({
        runId: z.string(),
        stored: STORED,
        reflection: result({ needsReview: z.boolean() }),
        degraded: DEGRADED,
      }),
      run: (caller, given): Promise<object> => this.decide(caller, given),
    }),
  ];

  /** Each run that still waits is recorded as failed. */
  async close(): Promise<void> {
    const waiting = [...this.open.values()].flatMap((runs) => [...runs.values()]);
    for (const { abandon } of waiting) abandon('The server stopped before the decision came.');
    await Promise.allSettled([...waiting, ...this.answered.values()].map(({ recorded }) => recorded));
  }

  private async brief(caller: Caller, given: z.infer<typeof CASE>): Promise<object> {
    const runs = this.open.get(caller.tenantId) ?? new Map<string, Open>();
    this.open.set(caller.tenantId, runs);
    if (runs.size >= MOST_OPEN)
      throw overLimit('The number of briefings with no decision', `${MOST_OPEN}`, 'Send their decisions first.');
    const claim = this.room.claim(caller.tenantId);
    const hold = (json: string): void => {
      if (claim.take(weightOf(json))) return;
      throw overLimit('The size of the briefings with no decision', this.room.limit, 'Send their decisions first.');
    };
    hold(JSON.stringify(given));
    const briefingId = randomUUID();
    let steps!: Omit<Open, 'recorded'>;
    const decided = new Promise<Finalized>((decide, reject) => {
      steps = { decide, abandon: (why: string): void => reject(new Error(why)) };
    });
    // A run that fails before its executor never waits for this.
    void Promise.allSettled([decided]);
    const timer = setTimeout(steps.abandon, OPEN_MS, 'No decision came within ten minutes.').unref();
    return new Promise((give, fail) => {
      const running = caller.hindsight.run(
        { ...given, ...scopeFor(caller, given) },
        (context, { runId, facts, memories, risk, links, baseRate }) => {
          const briefing = { briefingId, runId, context, facts, memories, risk, links, baseRate };
          hold(answerJson(briefing));
          give(briefing);
          return decided;
        },
        (answer) => answer,
      );
      const recorded = running.then(({ runId, stored, reflection, degraded, heldOut }) => ({
        runId,
        stored,
        reflection,
        degraded,
        heldOut,
      }));
      runs.set(briefingId, { ...steps, recorded });
      recorded.catch(fail).finally(() => {
        clearTimeout(timer);
        runs.delete(briefingId);
        claim.release();
      });
    });
  }

  private async decide({ tenantId }: Caller, { briefingId, ...given }: z.infer<typeof ANSWER>): Promise<object> {
    // Before the briefing is used up, so that a corrected decision can still be sent.
    optional('decision', given.decision, checkId);
    optional('metadata', given.metadata, checkMetadata);
    const [key, answer] = [digest(tenantId, briefingId), digest(JSON.stringify(given))];
    const before = this.answered.get(key);
    if (before && before.answer !== answer)
      throw new HindsightError('conflict', 'This briefing has another decision already.');
    const run = before ?? this.open.get(tenantId)?.get(briefingId);
    if (!run)
      throw new HindsightError(
        'not_found',
        'No such briefing is open here. It is over ten minutes old, or the server has restarted. Ask for a new one.',
      );
    this.answered.set(key, { answer, recorded: run.recorded });
    if ('decide' in run) run.decide(given);
    return run.recorded;
  }
}
