import type { z } from 'genkit';
import type { App } from '../app.js';
import { ask, type ModelFailure, type Question } from '../ask.js';

/** Asks through the router, and where that fails, asks the strong model directly. */
export async function askAnyway<Schema extends z.AnyZodObject>(
  app: App,
  question: Question<Schema>,
): Promise<z.infer<Schema> & { model: string; routed: boolean }> {
  try {
    return { ...(await ask(app, question)), routed: true };
  } catch (error) {
    // A spent budget is the router at work, and going around it would spend more.
    if (question.signal?.aborted || Object((error as ModelFailure).cause).code === 'budget_exceeded') throw error;
    console.warn(`Calling the fixed model, since the routed call failed. ${error}`);
    return { ...(await ask(app, { ...question, category: undefined })), routed: false };
  }
}
