import { html } from 'hono/html';
import type { Page } from './layout.js';
import { coverage } from './navigation.js';
import { empty, note } from './parts.js';
import type { Visit } from './visit.js';

type Untitled = Omit<Page, 'title'>;

/** For a view of one category. Where none is chosen, it takes the largest that decides cases, and links to the others. */
export async function forOneCategory(
  visit: Visit,
  view: (visit: Visit, category: string) => Promise<Untitled>,
): Promise<Untitled> {
  const { categories, runtime, path, params } = visit;
  const shown = categories.find((each) => runtime.category(each).adverseOutcomes?.length) ?? categories[0];
  if (shown === undefined)
    return { body: empty('No cases to show', 'This page fills as cases are decided or imported.') };
  const page = await view(visit, shown);
  const others = visit.knownCategories
    .filter((each) => each !== shown)
    .map(
      (category) =>
        html` <a class="fact" href="${visit.link(path, { category, from: params.from, to: params.to })}">${category}</a>`,
    );
  const choice = others.length > 0 && note(html`This is <strong>${shown}</strong>. Other categories:${others}`);
  return { ...page, body: [choice, page.body, coverage(visit)] };
}
