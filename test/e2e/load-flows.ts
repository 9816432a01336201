import { join } from 'node:path';
import { genkitPluginV2, model } from 'genkit/plugin';
import { onTestFinished } from 'vitest';
import { defineAdvisor } from '../../flows/advisor.js';
import { defineAml } from '../../flows/aml.js';
import { createApp } from '../../flows/app.js';
import { defineCopilot } from '../../flows/copilot/chat.js';
import { defineReceipts } from '../../flows/copilot/receipts.js';
import { defineCredit } from '../../flows/credit.js';
import { defineExpenses } from '../../flows/expenses.js';
import { defineFraud } from '../../flows/fraud.js';
import { defineMarket } from '../../flows/market.js';
import { chooseProvider } from '../../flows/models/provider.js';
import { scratchFolder } from '../support/scratch.js';

export const CHEAP = 'offline/baseline-cheap';
export const STRONG = 'offline/baseline';

export const as = (uid, tenantId = 'acme') => ({ context: { auth: { uid, tenantId } } });

/** The offline plugin, with `offline.calls` noting what reaches it, and `offline.before` run ahead of each call. */
function watched(plugin, offline) {
  const watch = (real) => {
    const { name, metadata } = real.__action;
    return model({ name, supports: metadata.model.supports }, async (request, side) => {
      offline.calls.push({ model: name, prompt: request.messages.at(-1).content[0].text });
      await offline.before?.(name);
      return real(request, { onChunk: side.streamingRequested ? side.sendChunk : undefined });
    });
  };
  return genkitPluginV2({ name: 'offline', init: async () => (await plugin.init()).map(watch) });
}

/** An app under these environment variables. `memory` and `routing` are laid over its own options. */
export async function testApp(env = {}, { memory, routing } = {}) {
  const folder = scratchFolder();
  const offline = { calls: [], before: undefined };
  const provider = await chooseProvider(env);
  if (provider.model === STRONG) provider.plugin = watched(provider.plugin, offline);
  const app = createApp(provider, { store: env.HINDSIGHT_STORE ?? join(folder, 'memory.db'), ...memory }, routing);
  onTestFinished(() => app.hindsight.close());
  return { ...app, offline, folder };
}

/** Each flow under its name, and those that decide cases also as `decideCredit` and so on. */
export async function loadFlows(env?, options?) {
  const app = await testApp(env, options);
  const deciders = [defineCredit, defineFraud, defineAml, defineExpenses, defineMarket].flatMap((define) => {
    const { flow, decide } = define(app);
    return [
      [flow.__action.name, flow],
      [define.name.replace('define', 'decide'), decide],
    ];
  });
  return {
    ...app,
    ...Object.fromEntries(deciders),
    ...defineAdvisor(app),
    ...defineCopilot(app),
    ...defineReceipts(app),
  };
}
