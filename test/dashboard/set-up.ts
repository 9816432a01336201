import { once } from 'node:events';
import { createServer, type RequestListener, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createHindsight, type Store } from 'genkitx-hindsight';
import { onTestFinished } from 'vitest';
import { logWrites } from '../../src/routing/log.js';

export const VIEWS = {
  overview: '',
  memories: 'memories',
  search: 'memories?q=furniture',
  decision: 'decision?category=credit&id=run-25',
  review: 'review',
  lessons: 'lessons',
  evidence: 'evidence?of=credit&id=low_confidence',
  incidents: 'incidents',
  incident: 'incident?of=credit&kind=payout_delayed',
  routing: 'routing',
  monitoring: 'monitoring',
  model: 'model',
};

const PURPOSES = ['a used car', 'furniture', 'a new business', 'home repairs', 'education'];

/** Made-up loans over the last half year, with outcomes, a routing log and an open incident. */
export async function lender(store: Store, runs = 40, options = {}) {
  let now = Date.now();
  const today = now;
  const hindsight = createHindsight({
    store,
    now: () => new Date(now),
    deadlineMs: 30_000,
    categories: { credit: { adverseOutcomes: ['defaulted'], links: ['broker'] } },
    ...options,
  });
  for (let i = 0; i < runs; i++) {
    now = today - Math.round(((runs - i) / runs) * 180 * 86_400_000);
    const [purpose, amount, runId] = [PURPOSES[i % 5], 1500 + ((i * 3700) % 14_000), `run-${i}`];
    const confidenceScore = Math.round(45 + ((i * 23) % 36) + (18 * i) / runs) / 100;
    const decision = amount > 12_000 ? 'refer' : 'approve';
    const fast = {
      model: 'small',
      tier: 'fast',
      success: true,
      cost: 0.0004,
      latencyMs: 420,
      tokens: { input: 900, cached: 0, output: 80, reasoning: 0 },
    };
    const attempts =
      i % 5
        ? [fast]
        : [
            { ...fast, success: false, escalation: i % 2 ? 'low_confidence' : 'schema' },
            { ...fast, model: 'large', tier: 'deep', cost: 0.006 },
          ];
    await hindsight.run(
      {
        category: 'credit',
        runId,
        caseId: `L-${i}`,
        subjectId: `applicant-${i % 20}`,
        request: 'Loan application',
        facts: { purpose, amount, term_months: 12 + (i % 4) * 12, broker: `b-${i % 3}` },
      },
      async (_, run) => attempts.map(run.recordCall),
      () => ({ response: `${decision}: the instalments fit the stated income.`, decision, confidenceScore }),
    );
    const cost = attempts.reduce((sum, each) => sum + each.cost, 0);
    const at = new Date(now).toISOString();
    await store.apply(
      logWrites('default', [], {
        runId,
        category: 'credit',
        at,
        attempts,
        success: true,
        cost,
        topTierCost: 0.006,
        complexity: 'SIMPLE',
        reason: 'rules',
      }),
    );
    const correct = i % 5 === 2 ? i % 3 === 0 && confidenceScore > 0.7 : (i * 53) % 100 < confidenceScore * 100 + 15;
    if (i < runs * 0.9 && i % 7 !== 1)
      await hindsight.recordOutcome({
        category: 'credit',
        id: runId,
        correct,
        label: correct ? 'repaid' : 'defaulted',
      });
  }
  now = today;
  for (let user = 0; user < 6; user++)
    await hindsight.incidents.report({ category: 'credit', userId: `user-${user}`, kind: 'payout_delayed' });
  return { hindsight, pass: (ms: number) => (now += ms) };
}

export async function listening(handler: RequestListener) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
}

export async function pageAt(url: string, init?: RequestInit) {
  return (await fetch(url, init)).text();
}

export function post(url: string, form: Record<string, string>, headers: object = { origin: new URL(url).origin }) {
  return fetch(url, { method: 'POST', body: new URLSearchParams(form), headers: { ...headers }, redirect: 'manual' });
}

/** `fetch` will not send a Host of the caller's choice. */
export async function statusUnder(host: string, url: string) {
  const [response] = await once(request(url, { headers: { host } }).end(), 'response');
  return response.resume().statusCode;
}

/** The cases that a page links to, in order. */
export const idsIn = (page: string) =>
  [...page.matchAll(/<a href="[^"]*decision[^"]*id=([\w-]+)[^"]*"/g)].map(([, id]) => id);

export const linkIn = (page: string, rel: string) =>
  new RegExp(`rel="${rel}" href="/([^"]+)"`).exec(page)?.[1].replaceAll('&amp;', '&');

export const figuresIn = (page: string) =>
  [...page.matchAll(/class="figure">(?:<a [^>]*>)?([^<]*)/g)].map(([, text]) => text);
