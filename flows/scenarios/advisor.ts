import { defineAdvisor } from '../advisor.js';
import type { App } from '../app.js';
import { newTenant, recalledBy, type Step, signIn } from './step.js';

const QUESTION = 'Where do I keep the money for my house deposit?';

export async function* scenario(app: App): AsyncGenerator<Step> {
  const { advisorWithHindsight } = defineAdvisor(app);
  const tenantId = newTenant();
  const say = async (title: string, client: string, request: string): Promise<Step> => {
    const { stream, output } = advisorWithHindsight.stream({ request }, signIn(tenantId, client));
    const chunks: string[] = [];
    for await (const chunk of stream) chunks.push(chunk);
    const run = await output;
    const shown = {
      recalled: recalledBy(run),
      reply: chunks.join(''),
      streamed: `${chunks.length} chunks from ${run.result.model}`,
      confidence: run.result.confidence_score.toFixed(2),
    };
    return { title, said: request, shown };
  };
  yield say('A client asks, with an empty memory', 'client-1', QUESTION);
  yield say('They tell more', 'client-1', 'I need the house deposit in 18 months, and cannot risk losing any of it.');
  yield say('They ask again', 'client-1', QUESTION);
  yield say('Another client asks the same', 'client-2', QUESTION);
}
