import { z } from 'genkit';
import { defineHindsightFlow, type HindsightFlowOutput } from 'genkitx-hindsight/genkit';
import type { App } from '../app.js';
import type { Callable } from '../callable.js';
import { text } from '../case.js';
import { askAnyway } from './ask-anyway.js';
import { signedIn } from './signed-in.js';

const TASK = `You are one person's finance copilot. Answer their question in a few plain sentences.
The standing notes are their own preferences, goals and feedback: shape the answer to them.`;

const Note = z.object({
  kind: z.enum(['preference', 'goal', 'feedback']),
  text: text(500),
  topic: text(60).optional().describe('A later note of the same kind and topic replaces this one'),
});

const Reply = z.object({
  reply: z.string(),
  model: z.string(),
  routed: z.boolean().describe('False when routing failed, and the fixed model answered'),
});

const Question = z.object({ request: text(4000) });

export interface Copilot {
  copilotNote: Callable<typeof Note, { id: string }>;
  copilot: Callable<typeof Question, HindsightFlowOutput<z.infer<typeof Reply>>>;
}

export function defineCopilot(app: App): Copilot {
  const { ai, hindsight } = app;

  /** A pinned note reaches every prompt of its user, within the category's token budget. */
  const copilotNote = ai.defineFlow(
    { name: 'copilotNote', inputSchema: Note, outputSchema: z.object({ id: z.string() }) },
    async ({ kind, text, topic }): Promise<{ id: string }> => {
      const note = { kind, text: `${kind}: ${text}`, id: topic && `${kind}:${topic}`, pinned: true };
      const { id } = await hindsight.retain({ ...signedIn(app), category: 'copilot', ...note });
      return { id };
    },
  );

  /** With memory down, the run goes on with an empty context, and `degraded` says so. */
  const copilot = defineHindsightFlow(
    ai,
    {
      name: 'copilot',
      inputSchema: Question,
      outputSchema: Reply,
      finalize: ({ reply }) => ({ response: reply }),
    },
    async ({ request }, { context, signal }): Promise<z.infer<typeof Reply>> => {
      const schema = Reply.pick({ reply: true });
      return askAnyway(app, { category: 'copilot', task: TASK, context, request, schema, signal });
    },
  );

  return { copilotNote, copilot };
}
