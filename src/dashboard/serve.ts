import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { hostname, networkInterfaces } from 'node:os';
import { HindsightError, messageOf } from '../core/errors.js';
import { checkId, checkKeys, optional, wholeNumber } from '../core/input/arguments.js';
import { isLoopback } from './access.js';
import { type DashboardOptions, handlerOf } from './handler.js';

const DEFAULT_PORT = 4100;
const SHORTEST_TOKEN = 16;

export interface ServeOptions extends Omit<DashboardOptions, 'basePath'> {
  /** 127.0.0.1 when absent. */
  host?: string;
  /** 4100 when absent; 0 takes any free port. */
  port?: number;
  /** Needed on any host but loopback. */
  token?: string;
}

export interface ServedDashboard {
  /** With the token, if there is one. */
  url: string;
  /** Leaves the instance open. */
  close(): Promise<void>;
}

function inUrl(host: string): string {
  return isIPv6(host) ? `[${host}]` : host;
}

function ownNames(host: string): string[] {
  const addresses = Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address));
  return [host, hostname(), ...addresses].map(inUrl);
}

function checkToken(host: string, token: string | undefined): void {
  if (token === undefined ? isLoopback(host) : token.length >= SHORTEST_TOKEN) return;
  throw new HindsightError(
    'invalid_argument',
    `On ${host} the dashboard needs a token of ${SHORTEST_TOKEN} characters or more. Make one with: openssl rand -hex 32`,
  );
}

/** Serves the dashboard on a port of its own. */
export async function serveDashboard(options: ServeOptions): Promise<ServedDashboard> {
  checkKeys('serveDashboard', options, [
    'hindsight',
    'host',
    'port',
    'token',
    'hosts',
    'tenantId',
    'reviewer',
    'manage',
  ]);
  return serve(options);
}

export async function serve(options: ServeOptions, notice?: string): Promise<ServedDashboard> {
  const { host: givenHost, port: givenPort, token: givenToken, ...shared } = options;
  const host = optional('host', givenHost, checkId) ?? '127.0.0.1';
  const port = optional('port', givenPort, wholeNumber(0, 65_535)) ?? DEFAULT_PORT;
  const token = optional('token', givenToken, checkId);
  checkToken(host, token);
  const server = createServer(
    handlerOf(shared, { token, notice, machineNames: isLoopback(host) ? [] : ownNames(host) }),
  );
  await once(server.listen(port, host), 'listening').catch((cause: unknown) => {
    const message = `The dashboard cannot listen on port ${port} of ${host}. Choose another. ${messageOf(cause)}`;
    throw new HindsightError('invalid_argument', message, { cause });
  });
  const query = token === undefined ? '' : `?${new URLSearchParams({ token })}`;
  return {
    url: `http://${inUrl(host)}:${(server.address() as AddressInfo).port}/${query}`,
    close: (): Promise<void> =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
