import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { hostname, networkInterfaces } from 'node:os';
import { HindsightError, messageOf } from '../../core/errors.js';
import { isLoopback } from './access.js';

export const SHORTEST_KEY = 16;

function inUrl(host: string): string {
  return isIPv6(host) ? `[${host}]` : host;
}

/** The names beside loopback's under which a server on this host is reached. */
export function ownNames(host: string): string[] {
  if (isLoopback(host)) return [];
  const addresses = Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address));
  return [host, hostname(), ...addresses].map(inUrl);
}

/** `what` names the server in an error. `close` lets what it is given finish before connections are cut. */
export async function listen(
  what: string,
  handler: RequestListener,
  { host, port }: { host: string; port: number },
): Promise<{ url: string; close(first?: () => Promise<void>): Promise<void> }> {
  const server = createServer(handler);
  await once(server.listen(port, host), 'listening').catch((cause: unknown) => {
    const message = `${what} cannot listen on port ${port} of ${host}. Choose another. ${messageOf(cause)}`;
    throw new HindsightError('invalid_argument', message, { cause });
  });
  return {
    url: `http://${inUrl(host)}:${(server.address() as AddressInfo).port}/`,
    async close(first?: () => Promise<void>): Promise<void> {
      const closed = new Promise((resolve) => server.close(resolve));
      await first?.();
      server.closeAllConnections();
      await closed;
    },
  };
}
