import type { IncomingMessage, ServerResponse } from 'node:http';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { Watch } from '../../analysis/reports/watch.js';
import { HindsightError } from '../../core/errors.js';
import { checkBoolean, checkId, checkIds, checkKeys, invalid, optional } from '../../core/input/arguments.js';
import { type Hindsight, runtimeBehind } from '../../instance/instance.js';
import { ownSiteOnly, tokenOnly } from '../http/access.js';
import { addRoutes } from './routes.js';
import type { PerRequest, Site } from './visit.js';

export interface DashboardOptions<Req extends IncomingMessage = IncomingMessage> {
  hindsight: Hindsight;
  /** Asked on every request. Only `true` lets the visitor in. */
  authorize: (request: Req) => boolean | Promise<boolean>;
  /** Where it is mounted, such as "/hindsight". Express says so itself. */
  basePath?: string;
  /** The names under which it is reached, such as "admin.example.com". Loopback is always allowed. */
  hosts?: string[];
  /** The only tenant that can be seen. */
  tenantId?: PerRequest<Req>;
  /** In place of `tenantId`: a visitor can see every tenant. */
  allTenants?: boolean;
  /** Who is recorded as giving a verdict. When absent, the form asks. */
  reviewer?: PerRequest<Req>;
  /** Lets a visitor change lessons, close incidents and pin an estimate. */
  manage?: boolean | ((request: Req) => boolean | Promise<boolean>);
  /** Lets a visitor take cases, and approve or decline them. */
  decide?: boolean | ((request: Req) => boolean | Promise<boolean>);
}

export type DashboardHandler<Req extends IncomingMessage = IncomingMessage> = (
  request: Req,
  response: ServerResponse,
) => Promise<void>;

export const DASHBOARD_OPTIONS = [
  'hindsight',
  'authorize',
  'hosts',
  'tenantId',
  'allTenants',
  'reviewer',
  'manage',
  'decide',
];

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
  // That is for the site that mounts it to decide.
  strictTransportSecurity: false,
  xFrameOptions: 'DENY',
});

function checkBasePath(name: string, value: unknown): string {
  if (typeof value !== 'string' || !/^(\/[\w.~-]+)*\/?$/.test(value))
    throw invalid(name, 'a path such as "/hindsight"', value);
  return value.replace(/\/$/, '');
}

function checkHosts(value: unknown): string[] {
  const hosts = checkIds('hosts', value);
  const wrong = hosts.findIndex((host) => /[\s/*]/.test(host));
  if (wrong < 0) return hosts;
  throw invalid(`hosts[${wrong}]`, 'a host name such as "admin.example.com", with no scheme, path or *', hosts[wrong]);
}

export function handlerOf<Req extends IncomingMessage>(
  options: DashboardOptions<Req>,
  { token, machineNames, notice }: { token?: string; machineNames?: string[]; notice?: string } = {},
): DashboardHandler<Req> {
  const { hindsight, authorize, tenantId, reviewer, manage, decide } = options;
  if (typeof authorize !== 'function') {
    throw new HindsightError(
      'invalid_argument',
      'The dashboard shows private cases, so it needs your sign-in. Pass authorize: (request) => isStaff(request).',
    );
  }
  // An unset variable must not open every tenant.
  if ('tenantId' in options && typeof tenantId !== 'function') checkId('tenantId', tenantId);
  if ((optional('allTenants', options.allTenants, checkBoolean) ?? false) === (tenantId !== undefined)) {
    throw new HindsightError(
      'invalid_argument',
      'The dashboard must know whose cases to show. Pass either tenantId, such as "default", or allTenants: true.',
    );
  }
  if (typeof reviewer !== 'function') optional('reviewer', reviewer, checkId);
  if (typeof manage !== 'function') optional('manage', manage, checkBoolean);
  if (typeof decide !== 'function') optional('decide', decide, checkBoolean);
  const basePath = optional('basePath', options.basePath, checkBasePath);
  const app = new Hono<{ Bindings: HttpBindings }>({
    getPath: (request, given): string => {
      const { pathname } = new URL(request.url);
      // Express has taken its mount path off already.
      const stripped = (given?.env?.incoming as { baseUrl?: string } | undefined)?.baseUrl;
      const prefixed = !stripped && basePath && `${pathname}/`.startsWith(`${basePath}/`);
      return (prefixed ? pathname.slice(basePath.length) : pathname) || '/';
    },
  });
  app.use(HEADERS, ownSiteOnly(checkHosts(options.hosts ?? []), machineNames));
  if (token !== undefined) app.use(tokenOnly(token));
  app.use(async (c, next): Promise<Response | undefined> => {
    if ((await authorize(c.env.incoming as Req)) !== true) return c.text('You may not see this. Sign in first.', 403);
    await next();
    return undefined;
  });
  addRoutes(app, {
    hindsight,
    runtime: runtimeBehind(hindsight),
    basePath,
    tenantId: tenantId as PerRequest<IncomingMessage> | undefined,
    reviewer: reviewer as PerRequest<IncomingMessage> | undefined,
    manage: manage as Site['manage'],
    decide: decide as Site['decide'],
    notice,
    watch: new Watch(),
  });
  // By default the adapter replaces the global Request and Response, which belong to the host's process.
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}

/** A handler for Express or `node:http`. It has no sign-in of its own, and asks `authorize` about yours. */
export function dashboard<Req extends IncomingMessage = IncomingMessage>(
  options: DashboardOptions<Req>,
): DashboardHandler<Req> {
  checkKeys('dashboard', options, [...DASHBOARD_OPTIONS, 'basePath']);
  return handlerOf(options);
}
