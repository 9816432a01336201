import { z } from 'zod';
import { checkMetadata } from '../../core/input/json.js';
import { ID, parse } from '../../core/input/schema.js';
import { decideBriefing, openBriefing } from '../../decide/two-steps.js';
import { runtimeBehind } from '../../instance/instance.js';
import { withSchema } from '../../memory/case-facts.js';
import { type Operation, operation } from './operation.js';
import {
  DECIDED_BY,
  DEGRADED,
  EVIDENCE,
  FACTS,
  MEMORY,
  METADATA,
  RUN,
  result,
  SCOPE,
  STORED,
  text,
} from './schemas.js';

const CASE = RUN.omit({ blind: true, readOnly: true }).extend(SCOPE).strict();
const ANSWER = z.strictObject({
  briefingId: z.string().describe('From the briefing.'),
  response: z.string().describe('What the model answered.'),
  decision: text('Such as "approve".'),
  reasons: z.array(z.string()).optional(),
  confidenceScore: z.number().min(0).max(1).optional(),
  metadata: METADATA,
});

const DECIDED = result({
  runId: z.string(),
  decision: text('The one that stands. A rule may have replaced yours.'),
  reasons: z.array(z.string()),
  decidedBy: DECIDED_BY,
  stored: STORED,
  reflection: result({ needsReview: z.boolean() }),
  degraded: DEGRADED,
});

/** A run whose executor is another program. */
export const TWO_STEPS: readonly Operation[] = [
  operation({
    name: 'briefing',
    description:
      'Starts a run, and gives the context for your model. Send the decision within ten minutes. Where a rule or the estimate decides, it gives that decision and no briefingId.',
    input: CASE,
    output: z.union([
      result({
        briefingId: z.string(),
        runId: z.string(),
        context: z.string(),
        facts: FACTS,
        memories: z.array(MEMORY),
        ...EVIDENCE,
        evidenceMissing: text('Why the decision will be flagged as evidence_missing. Refer such a case to a person.'),
      }),
      DECIDED,
    ]),
    run: async ({ hindsight }, given): Promise<object> => {
      const runtime = runtimeBehind(hindsight);
      return withSchema(runtime, given, 'run', (run) => openBriefing(runtime, run));
    },
  }),
  operation({
    name: 'decision',
    description: 'Ends a run: checks the answer, and writes its memory and audit record. It is safe to send again.',
    input: ANSWER,
    output: DECIDED,
    run: async ({ hindsight }, { tenantId, briefingId, ...answer }): Promise<object> => {
      // Before the briefing is used up, so that a corrected decision can still be sent.
      if (answer.decision !== undefined) parse('decision', ID, answer.decision);
      if (answer.metadata) checkMetadata('metadata', answer.metadata);
      const runtime = runtimeBehind(hindsight);
      return runtime.keys.whenReady('write', () => decideBriefing(runtime, tenantId, briefingId, answer));
    },
  }),
];
