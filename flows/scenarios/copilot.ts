import type { App } from '../app.js';
import { defineCopilot } from '../copilot/chat.js';
import { defineReceipts } from '../copilot/receipts.js';
import { newTenant, recalledBy, type Step, signIn } from './step.js';

const merchant = 'Corner Deli';

export async function* scenario(app: App): AsyncGenerator<Step> {
  const { copilot, copilotNote } = defineCopilot(app);
  const { copilotCorrection, copilotReceipt } = defineReceipts(app);
  const tenantId = newTenant();
  const user = signIn(tenantId, 'user-1');
  const file = async (title: string, caller = user): Promise<Step> => {
    const { category, source } = await copilotReceipt({ merchant }, caller);
    return { title, said: merchant, shown: { category, from: source === 'model' ? 'a model' : 'look-up, no model' } };
  };
  const question = async (title: string, request: string): Promise<Step> => {
    const run = await copilot({ request }, user);
    const [call] = (await app.router.log({ tenantId, runId: run.runId })).calls;
    const cost = call?.attempts[0]?.cost === undefined ? 'no price set' : `${call.cost.toFixed(5)} USD`;
    const log = call ? `${call.complexity}, ${run.result.model}, ${cost}` : 'not logged';
    return { title, said: request, shown: { recalled: recalledBy(run), reply: run.result.reply, routing: log } };
  };

  yield file('A receipt');
  await copilotCorrection({ merchant, category: 'Food' }, user);
  yield file('The next receipt, after the user corrected it to Food');
  yield file("Another user's receipt", signIn(tenantId, 'user-2'));

  yield question('A short question, with an empty memory', 'Any tips for this week?');
  await copilotNote({ kind: 'goal', text: 'Save 3,000 for a trip by June' }, user);
  await copilotNote({ kind: 'feedback', text: 'Keep answers short' }, user);
  yield question('The same, after a goal and some feedback', 'Any tips for this week?');
  yield question('A hard question. The notes are pinned, so they need no recall', 'Can I afford a new laptop?');
}
