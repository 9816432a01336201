import type { HttpBindings } from '@hono/node-server';
import type { Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { getCookie, setCookie } from 'hono/cookie';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { HindsightError, messageOf } from '../../core/errors.js';
import { download } from './download.js';
import { errorPage, type Page, render } from './layout.js';
import { SCRIPT } from './script.js';
import { ICON, STYLE } from './style.js';
import { decision } from './views/decision.js';
import { incident, incidents } from './views/incidents.js';
import { evidence, lessons } from './views/lessons.js';
import { link } from './views/link.js';
import { memories } from './views/memories.js';
import { model } from './views/model.js';
import { monitoring } from './views/monitoring.js';
import { notice } from './views/notice.js';
import { overview } from './views/overview.js';
import { review } from './views/review.js';
import { routing } from './views/routing.js';
import { trail } from './views/trail.js';
import { type Site, Visit } from './visit.js';
import { pressButton } from './writes/desk.js';
import { type Form, formOf, type Reply } from './writes/form.js';
import { changeLesson, closeIncident } from './writes/manage.js';
import { changePin } from './writes/pins.js';

type Env = { Bindings: HttpBindings };
/** What Express and its body parsers add to a request. */
type Mounted = { baseUrl?: string; body?: Record<string, unknown> };

/** The queue's form has every card's text, and a Chinese character takes nine bytes in it. */
const FORM_BYTES = 1024 * 1024;
const VIEWS: Record<string, (visit: Visit) => Promise<Page>> = {
  '/': overview,
  '/memories': memories,
  '/decision': decision,
  '/review': (visit: Visit) => review(visit),
  '/notice': notice,
  '/link': link,
  '/lessons': lessons,
  '/evidence': evidence,
  '/incidents': incidents,
  '/incident': incident,
  '/routing': routing,
  '/trail': trail,
  '/monitoring': monitoring,
  '/model': model,
};
/** `manages` marks those that a host has to opt in to. */
const WRITES: Record<string, { write(visit: Visit, form: Form): Promise<Reply>; manages?: true }> = {
  '/verdict': { write: pressButton },
  '/undo': { write: pressButton },
  '/lesson': { write: changeLesson, manages: true },
  '/incident': { write: closeIncident, manages: true },
  '/pin': { write: changePin, manages: true },
};
const NAME_COOKIE = 'hindsight-name';
const STATUS: Partial<Record<HindsightError['code'], ContentfulStatusCode>> = {
  invalid_argument: 400,
  limit_exceeded: 400,
  not_found: 404,
  conflict: 409,
  store_unavailable: 503,
};

function unreadableForm(cause: unknown): never {
  throw new HindsightError('invalid_argument', 'The form could not be read. Send it again.', { cause });
}

export function addRoutes(app: Hono<Env>, site: Site): void {
  const answer = async (c: Context<Env>, work: (visit: Visit) => Promise<Response>): Promise<Response> => {
    const { incoming } = c.env;
    const [tenantId, reviewer] = await Promise.all(
      [site.tenantId, site.reviewer].map((given) => (typeof given === 'function' ? given(incoming) : given)),
    );
    if (site.tenantId !== undefined && !tenantId) return c.text('You have no tenant to view. Sign in again.', 403);
    const base = site.basePath ?? (incoming as Mounted).baseUrl ?? '';
    const may = async (option: Site['manage']): Promise<boolean> =>
      (typeof option === 'function' ? await option(incoming) : option) === true;
    const visit = new Visit(site, base, c.req.path, c.req.query(), {
      tenantId,
      reviewer,
      manages: await may(site.manage),
      decides: await may(site.decide),
      name: getCookie(c, NAME_COOKIE),
    });
    c.header('Cache-Control', 'no-store');
    try {
      return await work(visit);
    } catch (error) {
      if (!(error instanceof HindsightError)) throw error;
      return c.html(render(visit, errorPage(visit, error)), STATUS[error.code] ?? 500);
    }
  };

  app.get('/style.css', (c) => c.body(STYLE, 200, { 'Content-Type': 'text/css; charset=utf-8' }));
  app.get('/script.js', (c) => c.body(SCRIPT, 200, { 'Content-Type': 'text/javascript; charset=utf-8' }));
  app.get('/icon.svg', (c) => c.body(ICON, 200, { 'Content-Type': 'image/svg+xml' }));
  app.get('/memories.csv', (c) =>
    answer(c, async (visit) => {
      await visit.readNames();
      const { name, body } = await download(visit);
      c.header('Content-Disposition', `attachment; filename="${name}"`);
      return c.body(body, 200, { 'Content-Type': 'text/csv; charset=utf-8' });
    }),
  );
  app.get('*', (c) =>
    answer(c, async (visit) => {
      const view = VIEWS[visit.path];
      if (!view) throw new HindsightError('not_found', 'The dashboard has no such page. Choose one from the menu.');
      await visit.readNames();
      return c.html(render(visit, await view(visit)));
    }),
  );
  const limited = bodyLimit({
    maxSize: FORM_BYTES,
    // The rest of the body is never read, so the connection cannot serve another request.
    onError: (c) => c.text('The form is too large. Go back and shorten it.', 413, { Connection: 'close' }),
  });
  for (const [path, { write, manages }] of Object.entries(WRITES)) {
    app.post(path, limited, (c) =>
      answer(c, async (visit) => {
        if (manages && !visit.fixed.manages) return c.text('You may not change this.', 403);
        const { incoming } = c.env;
        const parsed = incoming.readableEnded && (incoming as Mounted).body;
        const form = formOf(parsed || (await c.req.parseBody().catch(unreadableForm)));
        const reply = await write(visit, form);
        if (form.by && site.reviewer === undefined)
          setCookie(c, NAME_COOKIE, form.by, { httpOnly: true, sameSite: 'Strict', path: visit.base || '/' });
        if (typeof reply === 'string') return c.redirect(reply, 303);
        return c.html(render(reply.visit ?? visit, reply.page), reply.status);
      }),
    );
  }
  app.onError((error, c) => {
    site.runtime.emit({ type: 'degraded', part: 'dashboard', reason: messageOf(error) });
    return c.text('The dashboard failed. Whoever runs it can see why in its events.', 500);
  });
}
