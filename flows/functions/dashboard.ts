import type { HttpsFunction, Request } from 'firebase-functions/https';
import { type DashboardHandler, dashboard } from 'genkitx-hindsight/dashboard';
import { app, IS_EMULATED } from './app.js';
import { COOKIE, SESSION_MS, startSession, type Visitor, visitorOf } from './session.js';
import { signInPage } from './sign-in-page.js';

type Response = Parameters<HttpsFunction>[1];

const PROJECT = process.env.GCLOUD_PROJECT;
export const REGION = 'us-central1';
/** As the browser sees it. cloudfunctions.net and the emulator take it off a request's path, and Hosting does not. */
const BASE = IS_EMULATED ? `/${PROJECT}/${REGION}/dashboard` : '/dashboard';
/** The names in the browser's address bar. Add your own domain here. */
const SITES = [`${REGION}-${PROJECT}.cloudfunctions.net`, `${PROJECT}.web.app`, `${PROJECT}.firebaseapp.com`];
const COOKIE_OPTIONS = { path: BASE, httpOnly: true, secure: !IS_EMULATED, sameSite: 'lax' } as const;

const visitors = new WeakMap<Request, Visitor>();
const handlers = new Map<string, DashboardHandler<Request>>();

export async function serveStaff(request: Request, response: Response, apiKey: string): Promise<void> {
  const path = request.path.startsWith(`${BASE}/`) ? request.path.slice(BASE.length) : request.path;
  const route = `${request.method} ${path}`;
  response.set({ 'Cache-Control': 'private, no-store', 'X-Frame-Options': 'DENY' });
  if (route === 'GET /sign-in') return void response.send(signInPage(apiKey));
  if (route === 'POST /session' || route === 'POST /sign-out') {
    if (!isFromOwnPage(request)) return void response.status(403).send('Use the sign-in page.');
    if (route === 'POST /session') return signIn(request, response);
    return response.clearCookie(COOKIE, COOKIE_OPTIONS).redirect(303, `${BASE}/sign-in`);
  }
  const visitor = await visitorOf(request);
  if (!visitor) return response.redirect(303, `${BASE}/sign-in`);
  visitors.set(request, visitor);
  const handler = await handlerFor(request.get('host') ?? 'localhost');
  return handler(request, response);
}

async function signIn(request: Request, response: Response): Promise<void> {
  const cookie = await startSession(String(request.body?.idToken));
  if (!cookie) return void response.status(403).send('This account is not staff of a lender.');
  response.cookie(COOKIE, cookie, { ...COOKIE_OPTIONS, maxAge: SESSION_MS }).sendStatus(204);
}

function isFromOwnPage(request: Request): boolean {
  const origin = request.get('origin')?.replace(/^https?:\/\//, '');
  return origin !== undefined && [request.get('host'), ...SITES].includes(origin);
}

/** Behind Hosting, Host is a name that Cloud Run makes up at the deploy. Google sends a function only its own names. */
async function handlerFor(host: string): Promise<DashboardHandler<Request>> {
  const { hindsight } = await app();
  const handler =
    handlers.get(host) ??
    dashboard<Request>({
      hindsight,
      basePath: BASE,
      hosts: [host, ...SITES],
      authorize: (request) => visitors.has(request),
      tenantId: (request) => visitors.get(request)?.tenantId,
      reviewer: (request) => visitors.get(request)?.name,
      manage: (request) => visitors.get(request)?.isManager === true,
      decide: (request) => visitors.get(request)?.decides === true,
    });
  handlers.set(host, handler);
  return handler;
}
