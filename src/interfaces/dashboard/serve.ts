import { HindsightError } from '../../core/errors.js';
import { checkId, checkKeys, optional, wholeNumber } from '../../core/input/arguments.js';
import { isLoopback } from '../http/access.js';
import { listen, ownNames, SHORTEST_KEY } from '../http/listen.js';
import { DASHBOARD_OPTIONS, type DashboardOptions, handlerOf } from './handler.js';

const DEFAULT_PORT = 4100;

export interface ServeOptions
  extends Omit<DashboardOptions, 'basePath' | 'authorize'>,
    Partial<Pick<DashboardOptions, 'authorize'>> {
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

function checkToken(host: string, token: string | undefined): void {
  if (token === undefined ? isLoopback(host) : token.length >= SHORTEST_KEY) return;
  throw new HindsightError(
    'invalid_argument',
    `On ${host} the dashboard needs a token of ${SHORTEST_KEY} characters or more. Make one with: openssl rand -hex 32`,
  );
}

/** Serves the dashboard on a port of its own. */
export async function serveDashboard(options: ServeOptions): Promise<ServedDashboard> {
  checkKeys('serveDashboard', options, [...DASHBOARD_OPTIONS, 'host', 'port', 'token']);
  return serve(options);
}

export async function serve(options: ServeOptions, notice?: string): Promise<ServedDashboard> {
  const { host: givenHost, port: givenPort, token: givenToken, ...shared } = options;
  const host = optional('host', givenHost, checkId) ?? '127.0.0.1';
  const port = optional('port', givenPort, wholeNumber(0, 65_535)) ?? DEFAULT_PORT;
  const token = optional('token', givenToken, checkId);
  checkToken(host, token);
  // Here the sign-in is the token, or being on this machine.
  const open = { authorize: (): boolean => true, allTenants: shared.tenantId === undefined };
  const handler = handlerOf({ ...open, ...shared }, { token, notice, machineNames: ownNames(host) });
  const { url, close } = await listen('The dashboard', handler, { host, port });
  return { url: token === undefined ? url : `${url}?${new URLSearchParams({ token })}`, close: () => close() };
}
