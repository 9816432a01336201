import * as v from 'valibot';
import { HindsightError } from '../../core/errors.js';
import { ID, options, parse, parseOptions, wholeNumber } from '../../core/input/schema.js';
import { isLoopback } from '../http/access.js';
import { listen, ownNames, SHORTEST_KEY } from '../http/listen.js';
import { createHandler, SITE } from './handler.js';
import type { DashboardOptions } from './visit.js';

const SERVED = options({
  ...SITE,
  authorize: v.optional(SITE.authorize),
  host: v.optional(ID, '127.0.0.1'),
  port: v.optional(wholeNumber(0, 65_535), 4100),
  token: v.optional(ID),
});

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

/** Serves the dashboard on a port of its own. */
export function serveDashboard(given: ServeOptions): Promise<ServedDashboard> {
  return serve(given);
}

export async function serve(given: ServeOptions, notice?: string): Promise<ServedDashboard> {
  const { host, port, token } = parseOptions('serveDashboard', SERVED, given);
  if (token === undefined ? !isLoopback(host) : token.length < SHORTEST_KEY) {
    throw new HindsightError(
      'invalid_argument',
      `On ${host} the dashboard needs a token of ${SHORTEST_KEY} characters or more. Make one with: openssl rand -hex 32`,
    );
  }
  // A sign-in that is undefined by mistake must not count as none.
  if ('authorize' in given) parse('authorize', SITE.authorize, given.authorize);
  // Here the sign-in is the token, or being on this machine.
  const open = { authorize: (): boolean => true, allTenants: given.tenantId === undefined };
  const handler = createHandler({ ...open, ...given }, { token, notice, machineNames: ownNames(host) });
  const { url, close } = await listen('The dashboard', handler, { host, port });
  return { url: token === undefined ? url : `${url}?${new URLSearchParams({ token })}`, close: () => close() };
}
