import { html } from 'hono/html';
import type { HindsightError } from '../../core/errors.js';
import { hidden } from './forms.js';
import { type Content, card, type Markup, note, type Page } from './parts.js';
import type { Visit } from './visit.js';

const STORE_PARTS = ['store', 'outbox'];
/** Pages that cannot show all categories, and link to the others themselves. */
const OF_ONE_CATEGORY = ['/monitoring', '/model'];

const MENU = {
  '/': 'Overview',
  '/memories': 'Cases',
  '/review': 'Review',
  '/monitoring': 'Monitoring',
  '/model': 'Model',
  '/lessons': 'Lessons',
  '/incidents': 'Incidents',
  '/routing': 'Routing',
};

function suggesting(label: string, name: string, value: string | undefined, absent: string, names: string[]): Markup {
  const options = [...new Set(names)].sort().map((each) => html`<option value="${each}"></option>`);
  return html`<label>${label}<input name="${name}" value="${value}" placeholder="${absent}" list="${name}-names" autocomplete="off"></label>
    <datalist id="${name}-names">${options}</datalist>`;
}

export function categoryInput(visit: Visit): Markup {
  return suggesting('Category', 'category', visit.category, 'all', visit.knownCategories);
}

function filterForm(visit: Visit, filters: Content): Markup {
  return html`<form class="row filters" role="search" aria-label="Filters" action="${visit.base}${visit.path}">
    ${visit.fixed.tenantId === undefined && suggesting('Tenant', 'tenant', visit.params.tenant && visit.tenantId, 'default', visit.tenants)}
    ${filters}<button>Show</button></form>`;
}

/** It finds a case in any category, whatever the page shows. */
function searchBox(visit: Visit): Markup {
  const tenant = visit.fixed.tenantId === undefined ? visit.params.tenant : undefined;
  return html`<form class="row find" role="search" aria-label="Cases" action="${visit.base}/memories">${hidden({ tenant })}
    <input type="search" name="q" aria-label="Find a case" placeholder="Any id, words or facts"><button>Find</button></form>`;
}

function categoryNotice(visit: Visit): Content {
  const { category, knownCategories: known, path } = visit;
  if (category === undefined || path === '/routing') return undefined;
  const all = html`<a href="${visit.again({ category: undefined })}">Show all categories</a>`;
  if (known.includes(category) || known.length === 0)
    return (
      !OF_ONE_CATEGORY.includes(path) && note(html`Only the category <strong>${category}</strong> is shown. ${all}`)
    );
  return html`<p class="banner warn">No case has the category “${category}”. The categories are ${known.join(', ')}. ${all}</p>`;
}

export function render(visit: Visit, { title, lead, filters, body }: Page): Markup {
  const menu = Object.entries(MENU).map(
    ([path, name]) =>
      html`<a href="${visit.link(path)}" aria-current="${path === visit.path ? 'page' : 'false'}">${name}</a>`,
  );
  const warnings = [...visit.degraded.values()].map(
    ({ part, reason }) =>
      html`<p class="banner warn" role="status"><strong>This page may be incomplete.</strong> ${STORE_PARTS.includes(part) ? storeProblem(visit, reason) : reason}</p>`,
  );
  return html`<!doctype html>
<html lang="en"><head>
  <meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
  <title>${title} · Hindsight</title>
  <link rel="stylesheet" href="${visit.base}/style.css"><link rel="icon" href="${visit.base}/icon.svg">
  <script type="module" src="${visit.base}/script.js"></script>
</head><body>
  <header><a class="skip" href="#main">Skip to content</a>
    <span class="brand"><img src="${visit.base}/icon.svg" alt="" width="22" height="22">Hindsight</span>
    <nav aria-label="Views">${menu}</nav>${visit.path !== '/memories' && searchBox(visit)}</header>
  <main id="main" tabindex="-1">${visit.site.notice && html`<p class="banner warn">${visit.site.notice}</p>`}
    <div class="heading"><div><h1>${title}</h1>${lead && html`<p class="note">${lead}</p>`}</div>
    ${filters && filterForm(visit, filters)}</div>${filters && categoryNotice(visit)}${warnings}${body}
    <p class="note">Tenant ${visit.tenantId} · times in UTC</p></main>
</body></html>`;
}

/** Hides a store's message from a one-tenant visitor, since it can name its address and count other tenants' writes. */
function storeProblem({ fixed }: Visit, message: string): string {
  return fixed.tenantId === undefined ? message : 'The store cannot be fully read now.';
}

export function errorPage(visit: Visit, { code, message }: HindsightError): Page {
  const next = code.startsWith('store_')
    ? html`Nothing is lost. Reload in a minute. If this stays, ask whoever runs the system to check it with <code>genkitx-hindsight doctor</code>.`
    : html`Go back and change what you entered, or <a href="${visit.link('/memories')}">browse the cases</a>.`;
  return {
    title: code === 'not_found' ? 'Not found' : 'That did not work',
    body: card(
      'What happened',
      html`<p role="alert">${code.startsWith('store_') ? storeProblem(visit, message) : message}</p><p>${next}</p>`,
    ),
  };
}
