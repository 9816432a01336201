import type { HttpBindings } from '@hono/node-server';
import type { Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { getCookie, setCookie } from 'hono/cookie';
import { HindsightError, messageOf } from '../../core/errors.js';
import { pressButton } from './desk/press.js';
import { download } from './download.js';
import { type Form, type Reply, STATUS } from './forms.js';
import { errorPage, render } from './layout.js';
import type { Page } from './parts.js';
import { SCRIPT } from './script.js';
import { ICON, STYLE } from './style.js';
import { decision } from './views/decision.js';
import { closeIncident, incident, incidents } from './views/incidents.js';
import { changeLesson, evidence, lessons } from './views/lessons.js';
import { link } from './views/link.js';
import { memories } from './views/memories.js';
import { model } from './views/model.js';
import { changePin } from './views/model-versions.js';
import { monitoring } from './views/monitoring.js';
import { notice } from './views/notice.js';
import { overview } from './views/overview.js';
import { review } from './views/review.js';
import { routing } from './views/routing.js';
import { trail } from './views/trail.js';
import { type Site, Visit } from './visit.js';

type DashboardEnv = { Bindings: HttpBindings };
/** What Express and its body parsers add to a request. */
type Mounted = { baseUrl?: string; body?: Record<string, unknown> };

/** The queue's form has every card's text, and a Chinese character takes nine bytes in it. */
const FORM_BYTES = 1024 * 1024;
const VIEWS: Record<string, (visit: Visit) => Promise<Page>> = {
  '/': overview,
  '/memories': memories,
  '/decision': decision,
  '/review': review,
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
const WRITES: Record<string, (visit: Visit, form: Form) => Promise<Reply>> = {
  '/verdict': pressButton,
  '/undo': pressButton,
  '/lesson': changeLesson,
  '/incident': closeIncident,
  '/pin': changePin,
};

const NAME_COOKIE = 'hindsight-name';

async function readForm(c: Context<DashboardEnv>): Promise<Form> {
  const { incoming } = c.env;
  const unreadable = (cause: unknown): never => {
    throw new HindsightError('invalid_argument', 'The form could not be read. Send it again.', { cause });
  };
  const posted = (incoming.readableEnded && (incoming as Mounted).body) || (await c.req.parseBody().catch(unreadable));
  const texts = Object.entries(posted).map(([name, value]) => [name, typeof value === 'string' && value.trim()]);
  return Object.fromEntries(texts.filter(([, text]) => text));
}

export function addRoutes(app: Hono<DashboardEnv>, site: Site): void {
  const { authorize } = site;
  const answer = async (c: Context<DashboardEnv>, work: (visit: Visit) => Promise<Response>): Promise<Response> => {
    const { incoming } = c.env;
    const [tenantId, reviewer] = await Promise.all(
      [site.tenantId, site.reviewer].map((given) => (typeof given === 'function' ? given(incoming) : given)),
    );
    if (site.tenantId !== undefined && !tenantId) return c.text('You have no tenant to view. Sign in again.', 403);
    const base = site.basePath ?? (incoming as Mounted).baseUrl ?? '';
    const may = async (option: Site['manage']): Promise<boolean> =>
      (typeof option === 'function' ? await option(incoming) : option) === true;
    const [manages, decides, name] = [await may(site.manage), await may(site.decide), getCookie(c, NAME_COOKIE)];
    const visit = new Visit(site, base, c.req.path, c.req.query(), { tenantId, reviewer, manages, decides, name });
    c.header('Cache-Control', 'no-store');
    try {
      return await work(visit);
    } catch (error) {
      if (!(error instanceof HindsightError)) throw error;
      return c.html(
        render(visit, errorPage(visit, error)),
        STATUS[error.code] ?? (error.code === 'store_unavailable' ? 503 : 500),
      );
    }
  };

  app.use(async (c, next) =>
    (await authorize(c.env.incoming)) === true ? next() : c.text('You may not see this. Sign in first.', 403),
  );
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
  for (const [path, write] of Object.entries(WRITES)) {
    app.post(path, limited, (c) =>
      answer(c, async (visit) => {
        // Anyone who is let in can give verdicts. A host has to opt in to the rest.
        if (write !== pressButton && !visit.fixed.manages) return c.text('You may not change this.', 403);
        const form = await readForm(c);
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
