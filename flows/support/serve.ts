import { serve } from '@hono/node-server';
import { Option, program } from 'commander';
import { createApp } from '../app.js';
import { OFFLINE_MODEL } from '../models/offline/plugin.js';
import { chooseProvider } from '../models/provider.js';
import { supportApi } from './api.js';
import { demoShop } from './demo-shop.js';
import { defineSupportFlow } from './flow.js';
import { hashOf, newKey } from './keys.js';
import { CATEGORIES } from './memory.js';
import { routesOf } from './routes.js';
import { readTenants, type Tenants } from './tenants.js';

async function start(options: { shops?: string; host: string; port: string; newKey?: true }): Promise<void> {
  const key = newKey();
  if (options.newKey) {
    console.log(`Key, for the shop's server: ${key}\nHash, for keyHashes: ${hashOf(key)}`);
    return;
  }
  if (!/^\d+$/.test(options.port) || Number(options.port) > 65_535) throw new Error('--port must be from 0 to 65535.');
  // The demo's orders are new at each start, so it gets a new tenant as well as a new key.
  const demo = (): Tenants => new Map([[`demo-${Date.now()}`, { ...demoShop(), keyHashes: [hashOf(key)] }]]);
  const provider = await chooseProvider(process.env);
  const offline = provider.model === OFFLINE_MODEL;
  const shops = options.shops === undefined ? demo() : readTenants(options.shops, { offline });
  const { ai, hindsight } = createApp(provider, {
    categories: CATEGORIES,
    onEvent: (event) => console.warn(JSON.stringify(event)),
  });
  const app = supportApi(routesOf(hindsight, defineSupportFlow(ai, { hindsight, shops })), shops);

  const server = serve(
    { fetch: app.fetch, hostname: options.host, port: Number(options.port) },
    ({ address, port }) => {
      const url = `http://${address.includes(':') ? `[${address}]` : address}:${port}`;
      console.log(`Shop support on ${url}, with the model ${provider.model}. The API: ${url}/openapi.json`);
      if (options.shops !== undefined) return;
      console.log(`No --shops file, so this is the demo shop. Try:

curl ${url}/v1/messages -H 'Authorization: Bearer ${key}' \\
  -H 'Content-Type: application/json' -d '{"customerId": "customer-1", "message": "Where is my kettle?"}'`);
    },
  );
  server.on('error', (error) => program.error(error.message));
  for (const signal of ['SIGINT', 'SIGTERM']) {
    // Genkit's own handlers exit at once, which would cut off a refund that is on its way.
    process
      .removeAllListeners(signal)
      .once(signal, () => server.close(() => hindsight.close().then(() => process.exit())));
  }
}

program
  .name('npm run support --')
  .addOption(new Option('--shops <file>', 'the shops, as JSON (see docs/flows.md)').env('SUPPORT_SHOPS'))
  .option('--host <address>', 'the address to listen on', '127.0.0.1')
  .addOption(new Option('--port <number>', 'the port').env('PORT').default('3400'))
  .option('--new-key', 'print a new key and its hash')
  .parse();
try {
  await start(program.opts());
} catch (error) {
  program.error(error instanceof Error ? error.message : String(error));
}
