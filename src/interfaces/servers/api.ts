import { getRequestListener } from '@hono/node-server';
import { type Context, Hono, type MiddlewareHandler } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { HindsightError, hasCode, messageOf } from '../../core/errors.js';
import { waitAtMost } from '../../core/time.js';
import { type Hindsight, runtimeBehind } from '../../instance/instance.js';
import { bearerOf, isLoopback, ownSiteOnly } from '../http/access.js';
import { listen, ownNames } from '../http/listen.js';
import { operationsFor } from '../operations/index.js';
import { type Caller, perform } from '../operations/operation.js';
import { Room, weightOf } from '../operations/room.js';
import { answerJson, parseRequest, REQUEST_BYTES, requestTooLarge } from '../operations/size.js';
import { TWO_STEPS } from '../operations/two-steps.js';
import { type Keys, tenantWith } from './keys.js';
import { answerMcp } from './mcp.js';
import { openApiOf } from './openapi.js';

/** The share of the heap for the bodies of the requests that are under way. */
const BODIES_SHARE = 1 / 16;
/** As it stops, calls under way get this long. */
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

export interface ApiOptions {
  hindsight: Hindsight;
  version: string;
  host: string;
  port: number;
  hosts?: string[];
  keys: Keys;
  /** Whose calls they are where there are no keys. */
  tenantId: string;
  write?: boolean;
  /** Requests of one tenant in a minute. */
  rate: number;
}

type Env = { Variables: { caller: Caller; body: unknown } };

function refuse(
  c: Context,
  status: ContentfulStatusCode,
  code: string,
  message: string,
  headers?: Record<string, string>,
): Response {
  return c.json({ error: { code, message } }, status, headers);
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

/** Reads a body within the limits. Its bytes count as they arrive, and until it has been answered. */
function readBody(): MiddlewareHandler<Env> {
  const room = new Room(BODIES_SHARE);
  const tooLarge = (c: Context): Response =>
    refuse(c, 413, 'limit_exceeded', requestTooLarge().message, { Connection: 'close' });
  const busy = (c: Context): Response =>
    refuse(c, 429, 'rate_limited', `The requests under way are over the limit of ${room.limit}. Send fewer at once.`, {
      'Retry-After': '1',
    });
  return async (c, next): Promise<Response | undefined> => {
    if (Number(c.req.header('content-length')) > REQUEST_BYTES) return tooLarge(c);
    const claim = room.claim(c.get('caller').tenantId);
    try {
      const chunks: Uint8Array[] = [];
      let [bytes, fits] = [0, true];
      for await (const chunk of c.req.raw.body?.values({ preventCancel: true }) ?? []) {
        bytes += chunk.length;
        if (bytes > REQUEST_BYTES) return tooLarge(c);
        // With no room it still reads to the end, since a client that is cut off while it sends sees no answer.
        fits &&= claim.take(chunk.length);
        if (fits) chunks.push(chunk);
      }
      if (!fits) return busy(c);
      const json = new TextDecoder().decode(Buffer.concat(chunks.splice(0)));
      c.set('body', parseRequest(json));
      if (!claim.take(weightOf(json) - bytes)) return busy(c);
      await next();
      return undefined;
    } finally {
      claim.release();
    }
  };
}

function apiOf(options: ApiOptions): Hono<Env> {
  const { hindsight, version, keys, rate } = options;
  const tools = { version, operations: operationsFor(options.write) };
  const routes = { version, operations: [...tools.operations, ...(options.write ? TWO_STEPS : [])] };
  const [document, waitOf] = [openApiOf(routes, keys.length > 0), rateLimit(rate)];
  const ownSite = ownSiteOnly(options.hosts ?? [], ownNames(options.host), false);
  const app = new Hono<Env>();
  app.use(async (c, next): Promise<Response | undefined> => {
    const refusal = await ownSite(c, next);
    return refusal ? refuse(c, 403, 'forbidden', await refusal.text()) : undefined;
  });
  app.get('/openapi.json', (c) => c.json(document));
  app.use(async (c, next): Promise<Response | undefined> => {
    const tenantId = keys.length > 0 ? tenantWith(keys, bearerOf(c)) : options.tenantId;
    if (tenantId === undefined)
      return refuse(c, 401, 'unauthorized', 'Send your key as Authorization: Bearer KEY.', {
        'WWW-Authenticate': 'Bearer',
      });
    const wait = waitOf(tenantId);
    if (wait > 0)
      return refuse(c, 429, 'rate_limited', `A tenant may send ${rate} requests a minute.`, {
        'Retry-After': `${wait}`,
      });
    if (c.req.method === 'POST' && !/^application\/json\b/i.test(c.req.header('content-type') ?? ''))
      return refuse(c, 415, 'invalid_argument', 'Send the body with Content-Type: application/json.');
    c.set('caller', { hindsight, tenantId });
    c.header('Cache-Control', 'no-store');
    await next();
    return undefined;
  });
  const body = readBody();
  for (const each of routes.operations) {
    app.post(`/v1/${each.name}`, body, async (c) => {
      const answer = await perform(each, c.get('caller'), c.get('body'));
      return c.body(answerJson(answer), 200, { 'Content-Type': 'application/json' });
    });
  }
  app.post('/mcp', body, (c) => answerMcp(tools, c.get('caller'), c.req.raw, c.get('body')));
  app.all('/mcp', (c) =>
    refuse(c, 405, 'invalid_argument', 'MCP here has no stream and no session. Use POST.', { Allow: 'POST' }),
  );
  app.notFound((c) =>
    refuse(
      c,
      404,
      'not_found',
      'There is no such route. See /openapi.json. retain, record_outcome, override, forget, briefing and decision need --write.',
    ),
  );
  app.onError((error, c) => {
    const status = error instanceof HindsightError ? STATUS[error.code] : undefined;
    // The result is the answer that this caller sent.
    if (hasCode(error, 'audit_failed'))
      return c.json(
        { error: { code: error.code, message: error.message, result: error.result, final: error.final } },
        status,
      );
    if (status) return refuse(c, status, (error as HindsightError).code, error.message);
    runtimeBehind(hindsight).emit({ type: 'degraded', part: 'api', reason: messageOf(error) });
    return refuse(c, 500, 'internal', 'The server failed. The cause is in its log.');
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
  const listener = getRequestListener(apiOf(options).fetch, { overrideGlobalObjects: false });
  const { url, close } = await listen(
    'The server',
    (request, response) => {
      const call = listener(request, response).finally(() => calls.delete(call));
      calls.add(call);
    },
    options,
  );
  const finish = async (): Promise<void> => {
    await waitAtMost(LAST_CALLS_MS, Promise.allSettled(calls));
  };
  return { url, close: () => close(finish) };
}
