import { z } from 'genkit';
import type { Facts, Hindsight } from 'genkitx-hindsight';
import { callerOf } from 'genkitx-hindsight/genkit';
import type { App } from '../app.js';
import { ask } from '../ask.js';
import type { Callable } from '../callable.js';
import { text } from '../case.js';
import { CATEGORY, Entity, key, Message } from './deals.js';

const TASK = `You are a due diligence analyst. Write a short request to a company for one document.
Missing lists what its earlier answers left out. Ask for each of those by name.`;

const Evidence = Entity.extend({ document: text(200).describe('Such as "revenue ledger"') });

const Gap = Evidence.extend({ missing: text(500) });

const Request = Message.extend({ must_include: z.array(z.string()) });

export interface Requests {
  diligenceInsufficient: Callable<typeof Gap, { id: string }>;
  diligenceRequest: Callable<typeof Evidence, z.infer<typeof Request>>;
}

export function defineEvidence(app: App, deals: Hindsight): Requests {
  const { ai } = app;

  /** Keeps what an answer left out. */
  const diligenceInsufficient = ai.defineFlow(
    {
      name: 'diligenceInsufficient',
      inputSchema: Gap,
      outputSchema: z.object({ id: z.string() }),
    },
    async ({ missing, ...evidence }): Promise<{ id: string }> => {
      const { id } = await deals.retain({
        tenantId: callerOf(ai).tenantId,
        category: CATEGORY,
        kind: 'gap',
        text: `The ${evidence.document} from ${evidence.entity} was insufficient. It left out ${missing}`,
        facts: fieldsOf(evidence),
        metadata: { missing },
      });
      return { id };
    },
  );

  /** The message goes to the company, so its prompt holds that company's gaps and no other memory. */
  const diligenceRequest = ai.defineFlow(
    { name: 'diligenceRequest', inputSchema: Evidence, outputSchema: Request },
    async (evidence, { abortSignal }): Promise<z.infer<typeof Request>> => {
      const facts = fieldsOf(evidence);
      const scope = { tenantId: callerOf(ai).tenantId, category: CATEGORY };
      const where = { kind: 'gap', facts };
      const gaps = await deals.recall({ ...scope, request: evidence.document, facts, where, limit: 50 });
      const missing = [...new Set(gaps.map(({ metadata }) => `${metadata?.missing}`))];
      const { message } = await ask(app, {
        task: TASK,
        data: { Company: evidence.entity, Document: evidence.document, Missing: missing },
        schema: Message,
        signal: abortSignal,
      });
      return { message, must_include: missing };
    },
  );

  return { diligenceInsufficient, diligenceRequest };
}

function fieldsOf({ entity, document }: z.infer<typeof Evidence>): Facts {
  return { entity: key(entity), document: key(document) };
}
