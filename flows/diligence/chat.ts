import { z } from 'genkit';
import type { Hindsight, Synthesis } from 'genkitx-hindsight';
import { callerOf } from 'genkitx-hindsight/genkit';
import type { App } from '../app.js';
import type { Callable } from '../callable.js';
import { text } from '../case.js';
import { OFFLINE_MODEL } from '../models/offline/plugin.js';
import { CATEGORY, Entity, key } from './deals.js';

const Question = Entity.extend({ question: text(2000) });

export interface Chat {
  diligenceChat: Callable<typeof Question, Synthesis>;
}

export function defineChat({ ai, provider }: App, deals: Hindsight): Chat {
  async function write(prompt: string): Promise<string> {
    return (await ai.generate({ prompt, abortSignal: AbortSignal.timeout(15_000) })).text;
  }

  /** Answers from the analysts' decisions on one company. `sources` are the ids of those that it rests on. */
  const diligenceChat = ai.defineFlow(
    {
      name: 'diligenceChat',
      inputSchema: Question,
      outputSchema: z.object({ text: z.string(), sources: z.array(z.string()) }),
    },
    ({ entity, question }): Promise<Synthesis> =>
      deals.reflect({
        tenantId: callerOf(ai).tenantId,
        category: CATEGORY,
        question,
        where: { kind: 'decision', facts: { entity: key(entity) } },
        // The baseline cannot write. With no model, reflect selects the analysts' own sentences.
        model: provider.model === OFFLINE_MODEL ? undefined : write,
      }),
  );

  return { diligenceChat };
}
