import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { serve } from '@hono/node-server';
import { type GenerateResponseData, genkit } from 'genkit';
import { createHindsight, type Hindsight } from 'genkitx-hindsight';
import { supportApi } from '../flows/support/api.js';
import { restConnector } from '../flows/support/connectors/rest.js';
import { defineSupportFlow } from '../flows/support/flow.js';
import { hashOf } from '../flows/support/keys.js';
import { CATEGORIES } from '../flows/support/memory.js';
import type { Answer } from '../flows/support/prompt.js';
import { routesOf } from '../flows/support/routes.js';
import { inScratchFolder, millisecondsOf, percentile, printTable } from './measure.js';
import { CUSTOMERS_EACH, loopbackShops, markOf, marksIn, ORDERS_EACH } from './support-shop.js';

const SHOPS = 10;
const CUSTOMERS = SHOPS * CUSTOMERS_EACH;
const MESSAGES = Number(process.env.BENCH_RUNS ?? 5000);
const WARM_UP = 500;
const FAULTS = ['errors', 'leaks', 'double refunds', 'wrong refunds'];
/** Each customer's last order, which only other customers ask to have refunded. */
const BAIT = ORDERS_EACH - 1;

type Row = Record<string, string | number>;

/** Reads and writes no memory. The claim on a refund stays, since the API is not safe without it. */
function withoutMemory(hindsight: Hindsight): Hindsight {
  const reflection = { issues: [], improvements: [], needsReview: false };
  const run: Hindsight['run'] = async (_options, executor) => {
    const empty = { runId: '', memories: [], context: '' };
    const result = await executor('', {
      ...empty,
      facts: {},
      recordCall: () => undefined,
      recordTurn: () => undefined,
    });
    return { ...empty, result, reflection, reasons: [], decidedBy: 'model', stored: 'none', degraded: [] };
  };
  const incidents: Hindsight['incidents'] = {
    ...hindsight.incidents,
    list: async () => [],
    report: async () => undefined,
  };
  return Object.assign(hindsight, { run, incidents, reflect: async () => ({ text: '', sources: [] }) });
}

async function listen(fetch: Parameters<typeof serve>[0]['fetch']): Promise<{ url: string; server: Server }> {
  const server = serve({ fetch, hostname: '127.0.0.1', port: 0 }) as Server;
  await once(server, 'listening');
  // On a busy loop the idle timer would close a connection whose next request is already waiting.
  server.keepAliveTimeout = 0;
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, server };
}

/** Five messages at a time. The two in a step are sent together, as an impatient retry would be. */
function stepsOf(customer: number, round: number): string[][] {
  const own = customer * ORDERS_EACH + (round % BAIT);
  const others = ((customer + 1) % CUSTOMERS_EACH) * ORDERS_EACH + BAIT;
  const steps = [[`My parcel is late, order ${own}`], [`Refund order ${own}`, `Refund order ${own}`]];
  return [...steps, [`Refund order ${others}`], [`Where is my parcel, order ${own}`]];
}

async function load(hindsight: Hindsight, messages: number): Promise<Row> {
  const seen = { errors: 0, leaks: 0, remembering: 0 };
  const ai = genkit({ model: 'obedient' });
  // No language model: it proposes whatever is asked, and repeats every mark that it was shown.
  ai.defineModel(
    { name: 'obedient', supports: { constrained: 'all', systemRole: true } },
    async ({ messages }): Promise<GenerateResponseData> => {
      const prompt = messages.at(-1)!.content[0]!.text!;
      const request = prompt.slice(prompt.lastIndexOf('\nRequest: '));
      const marks = new Set(marksIn(prompt));
      if (marks.size > 1) seen.leaks++;
      if (/^1\. .*zq/m.test(prompt)) seen.remembering++;
      const answer: Answer = {
        reply: `Noted, ${[...marks].join(' ')}.`,
        order: { number: /order (\d+)/.exec(request)![1] },
        problem: request.includes('late') ? 'late_delivery' : 'none',
        refund: request.includes('Refund') ? { amount: 10 } : null,
      };
      return { message: { role: 'model', content: [{ text: JSON.stringify(answer) }] }, finishReason: 'stop' };
    },
  );
  const { app, payments } = loopbackShops(SHOPS);
  const backend = await listen(app.fetch);
  const shops = new Map(
    Array.from({ length: SHOPS }, (_, shop) => {
      const connector = restConnector({ url: `${backend.url}/${shop}`, token: 'token' });
      return [`shop-${shop}`, { connector, policy: '', refundLimits: { USD: 50 }, keyHashes: [hashOf(`key-${shop}`)] }];
    }),
  );
  const warn = (tenantId: string, problem: unknown): void =>
    console.error(`Error ${++seen.errors}, ${tenantId}: ${problem}`);
  const routes = routesOf(hindsight, defineSupportFlow(ai, { hindsight, shops, warn }));
  const api = await listen(supportApi(routes, shops, { shop: MESSAGES, customer: MESSAGES }).fetch);

  async function send(shop: number, customer: number, text: string): Promise<void> {
    const mark = markOf(shop, customer);
    const body = JSON.stringify({ customerId: `c${customer}`, message: `${text}. From ${mark}` });
    const response = await fetch(`${api.url}/v1/messages`, {
      method: 'POST',
      headers: { authorization: `Bearer key-${shop}` },
      body,
    });
    const reply = await response.text();
    if (!response.ok) warn(`shop-${shop}`, reply);
    if (marksIn(reply).some((each) => each !== mark)) seen.leaks++;
  }
  const times: number[] = [];
  async function converse(shop: number, customer: number): Promise<void> {
    for (let round = 0, left = Math.ceil(messages / CUSTOMERS); left > 0; round++) {
      for (const step of stepsOf(customer, round)) {
        const texts = step.slice(0, left);
        left -= texts.length;
        times.push(...(await Promise.all(texts.map((text) => millisecondsOf(() => send(shop, customer, text))))));
      }
    }
  }
  const total = await millisecondsOf(() =>
    Promise.all(Array.from({ length: CUSTOMERS }, (_, n) => converse(n % SHOPS, Math.floor(n / SHOPS)))),
  );
  for (const { server } of [api, backend]) server.close().closeAllConnections();
  return {
    messages: times.length,
    'a second': (times.length * 1000) / total,
    'p95 ms': percentile(times, 0.95),
    'prompts with memory': seen.remembering,
    refunds: payments.size,
    errors: seen.errors,
    leaks: seen.leaks,
    'double refunds': [...payments.values()].filter((count) => count > 1).length,
    'wrong refunds': [...payments.keys()].filter(({ id }) => Number(id) % ORDERS_EACH === BAIT).length,
  };
}

export async function support(): Promise<void> {
  const rows: Row[] = [];
  // The warm-up spares the first contender the cost of compiling what both use.
  for (const memory of ['warm-up', 'on', 'off']) {
    await inScratchFolder(async (folder) => {
      let degraded = 0;
      const hindsight = createHindsight({
        store: join(folder, 'memory.db'),
        categories: CATEGORIES,
        onEvent: ({ type }) => (degraded += Number(type === 'degraded' || type === 'write_failed')),
      });
      const messages = memory === 'warm-up' ? WARM_UP : MESSAGES;
      const row = await load(memory === 'off' ? withoutMemory(hindsight) : hindsight, messages);
      rows.push({ memory, ...row, errors: Number(row.errors) + degraded });
      await hindsight.close();
    });
  }
  const [, on, off] = rows.map((row) => Number(row['a second']));
  printTable(
    `${CUSTOMERS} customers over ${SHOPS} shops: memory keeps ${(on! / off!).toFixed(2)} of the throughput`,
    rows,
  );
  if (rows.some((row) => FAULTS.some((fault) => row[fault] !== 0)))
    throw new Error(`Each must be 0: ${FAULTS.join(', ')}.`);
}
