import { getHeapStatistics } from 'node:v8';
import type { MiddlewareHandler } from 'hono';
import { sizeOfJson } from '../../core/input/json-size.js';
import type { Caller } from '../operations/operation.js';
import { parseRequest, REQUEST_BYTES, requestTooLarge } from '../operations/size.js';
import { Refusal } from './refusal.js';

/** The memory budget for the bodies of all requests in progress. No one tenant may fill it. */
const ALL_BYTES = getHeapStatistics().heap_size_limit / 16;
const TENANT_BYTES = ALL_BYTES * 0.75;
/** About what a JSON value takes in memory once it is parsed. */
const BYTES_PER_VALUE = 64;

export type Env = { Variables: { caller: Caller; body: unknown } };

function tooLarge(): Refusal {
  return new Refusal(413, 'limit_exceeded', requestTooLarge().message, { Connection: 'close' });
}

function busy(): Refusal {
  const message = `The requests under way are over the limit of ${Math.floor(TENANT_BYTES / 2 ** 20)} MiB. Send fewer at once.`;
  return new Refusal(429, 'rate_limited', message, { 'Retry-After': '1' });
}

/** Reads a body within the limits. Its bytes count as they arrive, and until it has been answered. */
export function readBody(): MiddlewareHandler<Env> {
  const byTenant = new Map<string, number>();
  let all = 0;
  return async (c, next): Promise<void> => {
    if (Number(c.req.header('content-length')) > REQUEST_BYTES) throw tooLarge();
    const { tenantId } = c.get('caller');
    let held = 0;
    const hold = (more: number): boolean => {
      const tenants = (byTenant.get(tenantId) ?? 0) + more;
      if (all + more > ALL_BYTES || tenants > TENANT_BYTES) return false;
      byTenant.set(tenantId, tenants);
      all += more;
      held += more;
      return true;
    };
    try {
      const chunks: Uint8Array[] = [];
      let [bytes, fits] = [0, true];
      for await (const chunk of c.req.raw.body?.values({ preventCancel: true }) ?? []) {
        bytes += chunk.length;
        if (bytes > REQUEST_BYTES) throw tooLarge();
        // With no room it still reads to the end, since a client that is cut off while it sends sees no answer.
        fits &&= hold(chunk.length);
        if (fits) chunks.push(chunk);
      }
      if (!fits) throw busy();
      const json = new TextDecoder().decode(Buffer.concat(chunks.splice(0)));
      c.set('body', parseRequest(json));
      if (!hold(BYTES_PER_VALUE * sizeOfJson(json).values)) throw busy();
      await next();
    } finally {
      hold(-held);
    }
  };
}
