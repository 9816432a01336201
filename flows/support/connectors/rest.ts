import { z } from 'genkit';
import { type Connector, Order, type Refund, SHOP_TIMEOUT_MS } from '../shop.js';

const Orders = z.object({ orders: z.array(Order) });
const Receipt = z.object({ id: z.string() });
const REJECTED = 422;

/** Any shop that serves `GET /orders?customerId=` and `POST /refunds`, as docs/flows.md describes. */
export function restConnector(options: { url: string; token: string; timeoutMs?: number }): Connector {
  const { url, token, timeoutMs = SHOP_TIMEOUT_MS } = options;

  async function call(
    path: string,
    init: { method?: string; body?: string; headers?: object } = {},
  ): Promise<Response> {
    return fetch(`${url.replace(/\/$/, '')}/${path}`, {
      ...init,
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json', ...init.headers },
      redirect: 'error',
      signal: AbortSignal.timeout(timeoutMs),
    });
  }

  async function jsonOf(response: Response): Promise<unknown> {
    if (response.ok) return response.json();
    await response.body?.cancel();
    throw new Error(`The shop answered ${response.status}.`);
  }

  return {
    async orders(customerId: string): Promise<Order[]> {
      return Orders.parse(await jsonOf(await call(`orders?${new URLSearchParams({ customerId })}`))).orders;
    },
    async refund(refund: Refund, idempotencyKey: string): Promise<{ rejected?: string }> {
      const headers = { 'idempotency-key': idempotencyKey };
      const response = await call('refunds', { method: 'POST', headers, body: JSON.stringify(refund) });
      if (response.status === REJECTED) return { rejected: await response.text() };
      // A 200 without a receipt, such as a proxy's page, is no proof of payment.
      Receipt.parse(await jsonOf(response));
      return {};
    },
  };
}
