import type { HttpBindings } from '@hono/node-server';
import type { Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { HindsightError, messageOf } from '../core/errors.js';
import { checkId, optional } from '../core/input/arguments.js';
import { Directory } from '../reports/directory.js';
import { errorPage, type Page, render } from './layout.js';
import { ICON, STYLE } from './style.js';
import { recordVerdict } from './verdict.js';
import { decision } from './views/decision.js';
import { incidents } from './views/incidents.js';
import { lessons } from './views/lessons.js';
import { memories } from './views/memories.js';
import { overview } from './views/overview.js';
import { review } from './views/review.js';
import { routing } from './views/routing.js';
import { type Site, Visit } from './visit.js';

type Env = { Bindings: HttpBindings };
/** What Express and its body parsers add to a request. */
type Mounted = { baseUrl?: string; body?: Record<string, unknown> };

const FORM_BYTES = 32 * 1024;
const VIEWS: Record<string, (visit: Visit) => Promise<Page>> = {
  '/': overview,
  '/memories': memories,
  '/decision': decision,
  '/review': review,
  '/lessons': lessons,
  '/incidents': incidents,
  '/routing': routing,
};
const STATUS: Partial<Record<HindsightError['code'], ContentfulStatusCode>> = {
  invalid_argument: 400,
  limit_exceeded: 400,
  not_found: 404,
  store_unavailable: 503,
};

function unreadableForm(cause: unknown): never {
  throw new HindsightError('invalid_argument', 'The form could not be read. Send it again.', { cause });
}

export function addRoutes(app: Hono<Env>, site: Site): void {
  const directory = new Directory();
  const answer = async (c: Context<Env>, work: (visit: Visit) => Promise<Response>): Promise<Response> => {
    const { incoming } = c.env;
    const [tenantId, reviewer] = await Promise.all(
      [site.tenantId, site.reviewer].map((given) => (typeof given === 'function' ? given(incoming) : given)),
    );
    if (site.tenantId !== undefined && !tenantId) return c.text('You have no tenant to view. Sign in again.', 403);
    const base = site.basePath ?? (incoming as Mounted).baseUrl ?? '';
    const visit = new Visit(site, base, c.req.path, c.req.query(), { tenantId, reviewer });
    c.header('Cache-Control', 'no-store');
    try {
      return await work(visit);
    } catch (error) {
      if (!(error instanceof HindsightError)) throw error;
      return c.html(render(visit, errorPage(visit, error)), STATUS[error.code] ?? 500);
    }
  };

  app.get('/style.css', (c) => c.body(STYLE, 200, { 'Content-Type': 'text/css; charset=utf-8' }));
  app.get('/icon.svg', (c) => c.body(ICON, 200, { 'Content-Type': 'image/svg+xml' }));
  app.get('*', (c) =>
    answer(c, async (visit) => {
      const view = VIEWS[visit.path];
      if (!view) throw new HindsightError('not_found', 'The dashboard has no such page. Choose one from the menu.');
      optional('The category', visit.category, checkId);
      const places = await directory.places(visit.runtime.store, checkId('The tenant', visit.tenantId));
      visit.places = places.filter(({ tenantId }) => site.tenantId === undefined || tenantId === visit.tenantId);
      return c.html(render(visit, await view(visit)));
    }),
  );
  const limited = bodyLimit({ maxSize: FORM_BYTES, onError: (c) => c.text('The form is too large. Shorten it.', 413) });
  app.post('/verdict', limited, (c) =>
    answer(c, async (visit) => {
      const { incoming } = c.env;
      const form = incoming.readableEnded && (incoming as Mounted).body;
      return c.redirect(await recordVerdict(visit, form || (await c.req.parseBody().catch(unreadableForm))), 303);
    }),
  );
  app.onError((error, c) => {
    site.runtime.emit({ type: 'degraded', part: 'dashboard', reason: messageOf(error) });
    return c.text('The dashboard failed. The cause was sent to the onEvent of its instance.', 500);
  });
}
