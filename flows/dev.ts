import type { Action } from 'genkit';
import { toJsonSchema } from 'genkit/schema';
import { defineAdvisor } from './advisor.js';
import { Run } from './aml.js';
import { createApp } from './app.js';
import { Case } from './case.js';
import { FLOWS } from './catalog.js';
import { defineCopilot } from './copilot/chat.js';
import { defineReceipts } from './copilot/receipts.js';
import { openDeals } from './diligence/deals.js';
import { defineDiligence } from './diligence/index.js';
import { chooseProvider } from './models/provider.js';
import { DEMO_TENANT, DEV_USER, SAMPLES } from './samples.js';
import { demoShop } from './support/demo-shop.js';
import { defineSupportFlow } from './support/flow.js';

const app = createApp(await chooseProvider(process.env));
const { ai, hindsight } = app;

// Each comes bare, and with its memory, which also shows what was recalled.
for (const [name, define] of Object.entries(FLOWS)) {
  const { decide } = define(app);
  // These two have defined that flow themselves.
  if (name === 'credit' || name === 'fraud') continue;
  ai.defineFlow({ name: `${name}WithHindsight`, inputSchema: name === 'aml' ? Case.merge(Run) : Case }, (input) =>
    decide({ ...input, tenantId: DEMO_TENANT }),
  );
}
for (const define of [defineAdvisor, defineCopilot, defineReceipts]) define(app);
defineDiligence(app, openDeals(process.env.HINDSIGHT_STORE));
defineSupportFlow(ai, { hindsight, shops: new Map([[DEMO_TENANT, demoShop()]]), tenantId: DEMO_TENANT });

// The private flows need someone to be signed in. A context given in the Dev UI takes this one's place.
ai.registry.context = { auth: { uid: DEV_USER, tenantId: DEMO_TENANT } };

// The Dev UI fills its form from the JSON Schema's defaults. Zod's `.default()` would also fill in real requests.
for (const [name, sample] of Object.entries(SAMPLES)) {
  const { __action: flow }: Action = await ai.registry.lookupAction(`/flow/${name}`);
  const schema = structuredClone(toJsonSchema({ schema: flow.inputSchema }));
  for (const [field, value] of Object.entries(sample)) schema.properties[field].default = value;
  flow.inputJsonSchema = schema;
}
