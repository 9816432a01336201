import type { z } from 'genkit';
import type { App } from './app.js';
import { ask, type Question } from './ask.js';
import type { CaseInput, Provenance } from './case.js';

/** Puts one case to the model that the router picks. */
export async function assess<Schema extends z.AnyZodObject>(
  app: App,
  { request, facts, hindsight_context }: z.infer<typeof CaseInput> & { facts: object },
  question: Pick<Question<Schema>, 'task' | 'schema' | 'data' | 'signal'> & { category: string },
): Promise<z.infer<Schema> & z.infer<typeof Provenance>> {
  const data = { ...question.data, Facts: facts };
  const answer = await ask(app, { ...question, request, context: hindsight_context, data });
  return { ...answer, facts_seen: Object.keys(facts) };
}
