import { createHash, timingSafeEqual } from 'node:crypto';
import type { Context, MiddlewareHandler } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}

function parsed(url: string): URL | undefined {
  return URL.canParse(url) ? new URL(url) : undefined;
}

/**
 * The Host check stops a foreign name that resolves to this server, and the Origin check a foreign page's form. The
 * machine's names pass only the first: another site on the machine has them too, and is sent the same cookies. A server
 * that takes no forms is called by programs, which send no Origin.
 */
export function ownSiteOnly(
  hosts: readonly string[],
  machineNames: readonly string[] = [],
  takesForms = true,
): MiddlewareHandler {
  const named = new Set(hosts.map((host) => host.toLowerCase()));
  const known = new Set([...named, ...machineNames.map((name) => name.toLowerCase())]);
  return async (c, next): Promise<Response | undefined> => {
    const host = parsed(`http://${c.req.header('host') ?? new URL(c.req.url).host}`);
    if (!host || !(isLoopback(host.hostname) || known.has(host.hostname) || known.has(host.host))) {
      return c.text('This server does not answer under this host name. If it is yours, add it to "hosts".', 403);
    }
    const origin = c.req.header('origin');
    const from = parsed(origin ?? '')?.host ?? '';
    // A proxy may have replaced Host, and browsers name the origin of every form that they post.
    const own =
      origin === undefined
        ? !takesForms || ['GET', 'HEAD'].includes(c.req.method)
        : from === host.host || named.has(from);
    if (!own)
      return c.text(
        takesForms
          ? 'The request did not come from a page of the dashboard. Open it, and try again.'
          : 'A page of another site may not call this server.',
        403,
      );
    await next();
    return undefined;
  };
}

/** A constant-time comparison. */
export function isSecret(given: string, secret: string): boolean {
  const hash = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(hash(given), hash(secret));
}

export function bearerOf(c: Context): string | undefined {
  return c.req.header('authorization')?.replace(/^Bearer +/i, '');
}

/** A token in the URL is moved to a cookie, so that links can be shared without it. */
export function tokenOnly(token: string): MiddlewareHandler {
  const fits = (given = ''): boolean => isSecret(given, token);
  return async (c, next): Promise<Response | undefined> => {
    const url = new URL(c.req.url);
    // Browsers share cookies between the ports of a host.
    const cookie = `hindsight-${url.port}`;
    if (fits(c.req.query('token'))) {
      setCookie(c, cookie, token, { httpOnly: true, sameSite: 'Lax' });
      url.searchParams.delete('token');
      return c.redirect(url.pathname.replace(/^\/+/, '/') + url.search, 303);
    }
    if (!fits(getCookie(c, cookie)) && !fits(bearerOf(c))) {
      c.header('WWW-Authenticate', 'Bearer');
      return c.text('The dashboard needs its token. Add ?token=YOUR_TOKEN to the address.', 401);
    }
    await next();
    return undefined;
  };
}
