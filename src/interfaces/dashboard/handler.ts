import type { IncomingMessage, ServerResponse } from 'node:http';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import * as v from 'valibot';
import { Watch } from '../../analysis/reports/watch.js';
import { HindsightError } from '../../core/errors.js';
import { callback, ID, mustBe, options, parse, parseOptions } from '../../core/input/schema.js';
import { runtimeBehind } from '../../instance/instance.js';
import { ownSiteOnly, tokenOnly } from '../http/access.js';
import { addRoutes } from './routes.js';
import type { DashboardOptions } from './visit.js';

export type DashboardHandler<Req extends IncomingMessage = IncomingMessage> = (
  request: Req,
  response: ServerResponse,
) => Promise<void>;

const NAME = v.union([ID, callback()], mustBe('a string that is not empty, or a function'));
const PERMISSION = v.union([v.boolean(), callback()], mustBe('true, false or a function'));
const HOST = v.pipe(
  ID,
  v.regex(/^[^\s/*]+$/, mustBe('a host name such as "admin.example.com", with no scheme, path or *')),
);
export const SITE = {
  hindsight: v.any(),
  authorize: v.custom(
    (value) => typeof value === 'function',
    'is needed, since the dashboard shows private cases. Pass your sign-in: authorize: (request) => isStaff(request).',
  ),
  hosts: v.optional(v.array(HOST)),
  tenantId: v.optional(NAME),
  allTenants: v.optional(v.boolean()),
  reviewer: v.optional(NAME),
  manage: v.optional(PERMISSION),
  decide: v.optional(PERMISSION),
};
const MOUNTED = options({
  ...SITE,
  basePath: v.optional(v.pipe(v.string(), v.regex(/^(\/[\w.~-]+)*\/?$/, mustBe('a path such as "/hindsight"')))),
});

const HEADERS = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    formAction: ["'self'"],
    baseUri: ["'none'"],
    frameAncestors: ["'none'"],
  },
  // Under "no-referrer" a browser posts forms with the Origin "null".
  referrerPolicy: 'same-origin',
  // HSTS is left to the site that mounts the dashboard.
  strictTransportSecurity: false,
  xFrameOptions: 'DENY',
});

/** Builds the handler from options that have been checked. */
export function createHandler(
  given: DashboardOptions,
  { token, machineNames, notice }: { token?: string; machineNames?: string[]; notice?: string } = {},
): DashboardHandler {
  // An unset variable must not open every tenant.
  if ('tenantId' in given) parse('tenantId', NAME, given.tenantId);
  if ((given.allTenants ?? false) === (given.tenantId !== undefined)) {
    throw new HindsightError(
      'invalid_argument',
      'The dashboard must know whose cases to show. Pass either tenantId, such as "default", or allTenants: true.',
    );
  }
  const basePath = given.basePath?.replace(/\/$/, '');
  const app = new Hono<{ Bindings: HttpBindings }>({
    getPath: (request, context): string => {
      const { pathname } = new URL(request.url);
      // Express has taken its mount path off already.
      const stripped = (context?.env?.incoming as { baseUrl?: string } | undefined)?.baseUrl;
      const prefixed = !stripped && basePath && `${pathname}/`.startsWith(`${basePath}/`);
      return (prefixed ? pathname.slice(basePath.length) : pathname) || '/';
    },
  });
  app.use(HEADERS, ownSiteOnly(given.hosts ?? [], machineNames));
  if (token !== undefined) app.use(tokenOnly(token));
  addRoutes(app, { ...given, basePath, notice, runtime: runtimeBehind(given.hindsight), watch: new Watch() });
  // By default the adapter replaces the global Request and Response, which belong to the host's process.
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}

/** A handler for Express or `node:http`. It has no sign-in of its own, and asks `authorize` about yours. */
export function dashboard<Req extends IncomingMessage = IncomingMessage>(
  given: DashboardOptions<Req>,
): DashboardHandler<Req> {
  parseOptions('dashboard', MOUNTED, given);
  return createHandler(given as DashboardOptions);
}
