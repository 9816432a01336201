import { html } from 'hono/html';
import { listPolicies } from '../../../analysis/reports/directory.js';
import { evidenceFor } from '../../../analysis/reports/lessons.js';
import { checkId } from '../../../core/input/arguments.js';
import { type Lesson, lessonBook } from '../../../memory/learning/lesson-book.js';
import type { Reach } from '../../../memory/learning/reach.js';
import { caseTable } from '../case-table.js';
import { categoryInput, type Page } from '../layout.js';
import { coverage, numberedPager, stretchOf } from '../navigation.js';
import { badge, banner, type Content, card, count, empty, hidden, input, type Markup, note, table } from '../parts.js';
import type { Visit } from '../visit.js';
import { listIn, nameInput } from '../writes/form.js';

const MOST_POLICIES = 3;
const PAGE = 25;
const REACH: Record<Reach, string> = {
  read: 'runs read it',
  retired: 'retired',
  lapsed: 'not read: no such flag for 90 days',
  'crowded out': 'not read: four come before it',
  'no room': 'not read: it does not fit in the context',
};
const SOURCES = { person: 'staff', reflection: 'flags', outcomes: 'outcomes' };

async function policiesOf({ runtime, tenantId, params }: Visit, category: string): Promise<(string | undefined)[]> {
  if (params.policy !== undefined) return [params.policy];
  return [...new Set([...(await listPolicies(runtime.store, tenantId, category)).slice(0, MOST_POLICIES), undefined])];
}

/** The address only names the lesson. It is the store that says whether the change stands. */
function receipt(visit: Visit, of: string, policy: string | undefined, found: readonly Lesson[]): Content {
  const [category, version, id, was, now] = listIn(visit.params.changed);
  const lesson = found.find((each) => each.id === id && each.status === now);
  if (!lesson || category !== of || (version ?? undefined) !== policy || !visit.fixed.manages) return undefined;
  const action = visit.link('/lesson', { of, policy, shown: visit.params.policy });
  const undo = html`<form method="post" action="${action}">${hidden('act', JSON.stringify(['undo', id, was, now]))}${hidden('by', lesson.by)}<button class="quiet">Undo</button></form>`;
  const said = was === null ? `Undone. This lesson is ${lesson.status} again` : `This lesson is now ${lesson.status}`;
  return banner(
    'good',
    html`<div class="row receipt"><span>${said}: ${lesson.text}</span>${was !== null && undo}</div>`,
  );
}

async function lessonsCard(visit: Visit, of: string, policy: string | undefined, isCurrent: boolean): Promise<Content> {
  const { manages } = visit.fixed;
  const found = await lessonBook(visit.runtime).list({ tenantId: visit.tenantId, category: of, policyVersion: policy });
  if (found.length === 0 && !(manages && isCurrent)) return undefined;
  const button = (act: string, id: string, text: string): Markup =>
    html`<button class="quiet" name="act" value="${JSON.stringify([act, id])}">${text}</button> `;
  const rows = found.map(({ id, text, source, status, reach, by, evidence: { count: runs }, helped, didNotHelp }) => [
    [
      text,
      manages &&
        html`<p>${status !== 'pinned' && button('pin', id, 'Pin')}${status !== 'retired' && button('retire', id, 'Retire')}</p>`,
    ],
    [
      status === 'pinned' && badge('pinned', 'good'),
      badge(REACH[reach], reach === 'read' ? 'good' : reach === 'no room' ? 'warn' : 'plain'),
      by && note(`by ${by}`),
    ],
    SOURCES[source],
    runs > 0 &&
      html`<a href="${visit.link('/evidence', { of, policy, id })}">${count(runs)} ${runs === 1 ? 'run' : 'runs'}</a>`,
    `${count(helped)} right, ${count(didNotHelp)} wrong`,
  ]);
  const listed =
    rows.length > 0
      ? table(['Lesson', 'Status', 'From', 'Evidence', 'Runs that read it'], rows)
      : note('No lessons yet.');
  const title = policy === undefined ? of : `${of}, policy ${policy}`;
  if (!manages) return card(title, listed);
  // Enter in a field presses the form's first button, which must not be one that retires a lesson.
  return card(
    title,
    html`${receipt(visit, of, policy, found)}<form method="post" action="${visit.link('/lesson', { of, policy, shown: visit.params.policy })}" autocomplete="off">
      <div class="row adding"><label>A new lesson<input name="text" maxlength="500"></label>${nameInput(visit)}
      <fieldset><label><input type="checkbox" name="pinned">Pinned</label></fieldset><button>Add</button></div>${listed}</form>`,
  );
}

export async function lessons(visit: Visit): Promise<Page> {
  const byCategory = visit.categories.map(async (category) =>
    Promise.all((await policiesOf(visit, category)).map((policy, i) => lessonsCard(visit, category, policy, i === 0))),
  );
  const cards = (await Promise.all(byCategory)).flat();
  const next = html`They form from flags and outcomes. Give verdicts in the <a href="${visit.link('/review')}">review queue</a>.`;
  return {
    title: 'Lessons',
    lead: 'What later runs are told, and whether it has helped them. A run reads the pinned lessons and four others, as far as they fit.',
    filters: [categoryInput(visit), input('Policy version', 'policy', visit.params.policy)],
    body: [cards.some(Boolean) ? cards : empty('No lessons yet', next), coverage(visit)],
  };
}

export async function evidence(visit: Visit): Promise<Page> {
  const { runtime, tenantId, params } = visit;
  const scope = { tenantId, category: checkId('The category', params.of), policyVersion: params.policy };
  const stretch = stretchOf(visit, PAGE);
  const { text, total, runs } = await evidenceFor(runtime, scope, checkId('The lesson', params.id), stretch);
  return {
    title: 'Evidence for a lesson',
    lead: text,
    body: [card(`${count(total)} runs, newest first`, caseTable(visit, runs)), numberedPager(visit, stretch, total)],
  };
}
