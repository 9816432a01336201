import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { HindsightError, messageOf } from '../../core/errors.js';
import { waitAtMost } from '../../core/time.js';
import { type Hindsight, runtimeBehind } from '../../instance/instance.js';
import { bearerOf, isLoopback, ownSiteOnly } from '../http/access.js';
import { listen, ownNames } from '../http/listen.js';
import { operationsFor } from '../operations/index.js';
import { perform } from '../operations/operation.js';
import { answerJson } from '../operations/size.js';
import { TWO_STEPS } from '../operations/two-steps.js';
import { type ApiKeys, tenantWith } from './keys.js';
import { answerMcp } from './mcp.js';
import { openApiDocument } from './openapi.js';
import { Refusal } from './refusal.js';
import { type Env, readBody } from './request-body.js';

/** At shutdown, calls in progress get this long to finish. */
const LAST_CALLS_MS = 10_000;
const MINUTE_MS = 60_000;
const STATUS: Partial<Record<HindsightError['code'], ContentfulStatusCode>> = {
  invalid_argument: 400,
  limit_exceeded: 400,
  user_required: 400,
  not_found: 404,
  conflict: 409,
  store_unavailable: 503,
  audit_failed: 503,
};

interface ApiOptions {
  hindsight: Hindsight;
  version: string;
  host: string;
  port: number;
  hosts?: string[];
  keys: ApiKeys;
  /** The tenant of all calls where there are no API keys. */
  tenantId: string;
  write?: boolean;
  /** Requests of one tenant in a minute. */
  rate: number;
}

/** Gives the seconds that a tenant must wait, or 0. */
function rateLimit(most: number): (tenantId: string) => number {
  const minutes = new Map<string, { ends: number; count: number }>();
  return (tenantId: string): number => {
    const [now, last] = [performance.now(), minutes.get(tenantId)];
    const minute = last && last.ends > now ? last : { ends: now + MINUTE_MS, count: 0 };
    minutes.set(tenantId, minute);
    return ++minute.count > most ? Math.ceil((minute.ends - now) / 1000) : 0;
  };
}

function createApi(options: ApiOptions): Hono<Env> {
  const { hindsight, version, keys, rate } = options;
  const tools = { version, operations: operationsFor(options.write) };
  const routes = { version, operations: [...tools.operations, ...(options.write ? TWO_STEPS : [])] };
  const [document, waitOf] = [openApiDocument(routes, keys.length > 0), rateLimit(rate)];
  const ownSite = ownSiteOnly(options.hosts ?? [], ownNames(options.host), false);
  const app = new Hono<Env>();
  app.use(async (c, next): Promise<void> => {
    const foreign = await ownSite(c, next);
    if (foreign) throw new Refusal(403, 'forbidden', await foreign.text());
  });
  app.get('/openapi.json', (c) => c.json(document));
  app.use((c, next): Promise<void> => {
    const tenantId = keys.length > 0 ? tenantWith(keys, bearerOf(c)) : options.tenantId;
    if (tenantId === undefined)
      throw new Refusal(401, 'unauthorized', 'Send your key as Authorization: Bearer KEY.', {
        'WWW-Authenticate': 'Bearer',
      });
    const wait = waitOf(tenantId);
    if (wait > 0)
      throw new Refusal(429, 'rate_limited', `A tenant may send ${rate} requests a minute.`, {
        'Retry-After': `${wait}`,
      });
    if (c.req.method === 'POST' && !/^application\/json\b/i.test(c.req.header('content-type') ?? ''))
      throw new Refusal(415, 'invalid_argument', 'Send the body with Content-Type: application/json.');
    c.set('caller', { hindsight, tenantId });
    c.header('Cache-Control', 'no-store');
    return next();
  });
  const body = readBody();
  for (const each of routes.operations) {
    app.post(`/v1/${each.name}`, body, async (c) => {
      const answer = await perform(each, c.get('caller'), c.get('body'));
      return c.body(answerJson(answer), 200, { 'Content-Type': 'application/json' });
    });
  }
  app.post('/mcp', body, (c) => answerMcp(tools, c.get('caller'), c.req.raw, c.get('body')));
  app.all('/mcp', (): never => {
    throw new Refusal(405, 'invalid_argument', 'MCP here has no stream and no session. Use POST.', { Allow: 'POST' });
  });
  app.all('*', (): never => {
    const cure = 'See /openapi.json. retain, record_outcome, override, forget, briefing and decision need --write.';
    throw new Refusal(404, 'not_found', `There is no such route. ${cure}`);
  });
  app.onError((error, c) => {
    if (error instanceof Refusal)
      return c.json({ error: { code: error.code, message: error.message } }, error.status, error.headers);
    if (error instanceof HindsightError && STATUS[error.code]) {
      // Only `audit_failed` has a result, which is the answer that this caller sent.
      const { code, message, result, final } = error;
      return c.json({ error: { code, message, result, final } }, STATUS[code]);
    }
    runtimeBehind(hindsight).emit({ type: 'degraded', part: 'api', reason: messageOf(error) });
    return c.json({ error: { code: 'internal', message: 'The server failed. The cause is in its log.' } }, 500);
  });
  return app;
}

export async function serveApi(options: ApiOptions): Promise<{ url: string; close(): Promise<void> }> {
  if (options.keys.length === 0 && !isLoopback(options.host))
    throw new HindsightError(
      'invalid_argument',
      `On ${options.host} the server needs a key. Set HINDSIGHT_API_KEYS to TENANT=KEY.`,
    );
  const calls = new Set<Promise<void>>();
  const listener = getRequestListener(createApi(options).fetch, { overrideGlobalObjects: false });
  const { url, close } = await listen(
    'The server',
    (request, response) => {
      const call = listener(request, response).finally(() => calls.delete(call));
      calls.add(call);
    },
    options,
  );
  return { url, close: () => close(() => waitAtMost(LAST_CALLS_MS, Promise.allSettled(calls))) };
}
