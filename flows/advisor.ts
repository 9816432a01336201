import { z } from 'genkit';
import { defineHindsightFlow, type HindsightFlowOutput } from 'genkitx-hindsight/genkit';
import type { App } from './app.js';
import { ask } from './ask.js';
import type { Callable } from './callable.js';
import { CaseInput, Confidence, text } from './case.js';

const TASK = `You are a financial advisor in a chat with one client. The past cases are your earlier turns with this client.
Answer in a few plain sentences, and use what they have told you. Promise no return, and name no single stock to buy.`;

const Turn = z.object({ request: text(4000) });
const Answer = z.object({ reply: z.string(), confidence_score: Confidence });
const Advice = Answer.extend({ model: z.string() });
export type Advice = z.infer<typeof Advice>;

const Input = CaseInput.merge(Turn);

export interface Advisor {
  advisor: Callable<typeof Input, Advice, string>;
  advisorWithHindsight: Callable<typeof Turn, HindsightFlowOutput<Advice>, string>;
}

export function defineAdvisor(app: App): Advisor {
  const { ai } = app;

  /** Streams the reply as plain text. The confidence comes with the result. */
  const advisor = ai.defineFlow(
    { name: 'advisor', inputSchema: Input, outputSchema: Advice, streamSchema: z.string() },
    async ({ request, hindsight_context }, { sendChunk, abortSignal }): Promise<Advice> => {
      let sent = '';
      const sendUpTo = (reply: unknown): void => {
        if (typeof reply !== 'string' || reply === sent || !reply.startsWith(sent)) return;
        sendChunk(reply.slice(sent.length));
        sent = reply;
      };
      const advice = await ask(app, {
        category: 'chat',
        task: TASK,
        context: hindsight_context,
        request,
        schema: Answer,
        signal: abortSignal,
        // A chunk's output is all the JSON so far.
        onChunk: ({ output }): void => sendUpTo(Object(output).reply),
      });
      sendUpTo(advice.reply);
      return advice;
    },
  );

  /** The advisor with the signed-in client's private memory. Deploy this one. */
  const advisorWithHindsight = defineHindsightFlow(
    ai,
    {
      name: 'advisorWithHindsight',
      category: 'chat',
      inputSchema: Turn,
      outputSchema: Advice,
      streamSchema: z.string(),
      finalize: ({ reply, confidence_score }) => ({ response: reply, confidenceScore: confidence_score }),
    },
    ({ request }, { context, sendChunk, signal }): Promise<Advice> =>
      advisor({ request, hindsight_context: context }, { onChunk: sendChunk, abortSignal: signal }),
  );

  return { advisor, advisorWithHindsight };
}
