import { join } from 'node:path';
import { createHindsight } from 'genkitx-hindsight';
import { serveApi } from '../src/interfaces/servers/api.js';
import { inScratchFolder, millisecondsOf, printTable } from './measure.js';

const [CLIENTS, RUNS_EACH, TENANTS] = [50, 40, 5];

type Run = (
  tenantId: string,
  options: { category: string; request: string; facts: Record<string, number> },
) => Promise<string>;

/** Whole runs by 50 clients at once, in this process and over loopback HTTP, each on a local store of its own. */
export async function overHttp(): Promise<void> {
  await inScratchFolder(async (folder) => {
    const tenants = Array.from({ length: TENANTS }, (_, i) => `tenant${'abcde'[i]}`);
    const [direct, hindsight] = ['direct', 'served'].map((name) =>
      createHindsight({ store: join(folder, `${name}.db`) }),
    );
    const keys = tenants.map((tenantId) => ({ tenantId, key: tenantId.repeat(3) }));
    const server = await serveApi({
      hindsight: hindsight!,
      version: '',
      host: '127.0.0.1',
      port: 0,
      keys,
      tenantId: '',
      rate: 1e9,
      write: true,
    });
    const post = async (tenantId: string, route: string, body: object): Promise<Record<string, string>> => {
      const headers = { 'content-type': 'application/json', authorization: `Bearer ${tenantId.repeat(3)}` };
      const response = await fetch(`${server.url}v1/${route}`, { method: 'POST', headers, body: JSON.stringify(body) });
      if (!response.ok) throw new Error(await response.text());
      return (await response.json()) as Record<string, string>;
    };
    const answer = { response: 'Yes', decision: 'approve' };
    const ways: Record<string, Run> = {
      'in the process': async (tenantId, options) =>
        (
          await direct!.run(
            { tenantId, ...options },
            async () => answer,
            (result) => result,
          )
        ).context,
      'over HTTP': async (tenantId, options) => {
        const { briefingId, context = '' } = await post(tenantId, 'briefing', options);
        await post(tenantId, 'decision', { briefingId, ...answer });
        return context;
      },
    };
    const rows = [];
    for (const [i, [way, run]] of Object.entries(ways).entries()) {
      let crossed = 0;
      const client = async (_: unknown, number: number): Promise<void> => {
        const own = tenants[number % TENANTS]!;
        for (let n = 0; n < RUNS_EACH; n++) {
          const context = await run(own, {
            category: 'credit',
            request: `Loan ${n} of ${own} by client ${number}`,
            facts: { amount: 100 * n + number },
          });
          crossed += Number(tenants.some((other) => other !== own && context.includes(other)));
        }
      };
      const ms = await millisecondsOf(() => Promise.all(Array.from({ length: CLIENTS }, client)));
      const stats = await Promise.all(tenants.map((tenantId) => [direct, hindsight][i]!.stats({ tenantId })));
      const lost = stats.reduce((rest, { memories }) => rest - memories, CLIENTS * RUNS_EACH);
      rows.push({ way, 'runs a second': (1000 * CLIENTS * RUNS_EACH) / ms, lost, crossed });
    }
    await server.close();
    await Promise.all([direct!.close(), hindsight!.close()]);
    printTable(`${CLIENTS} clients, ${RUNS_EACH} runs each`, rows);
  });
}
