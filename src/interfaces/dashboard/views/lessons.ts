import { html } from 'hono/html';
import { listPolicies } from '../../../analysis/reports/directory.js';
import { evidenceFor, lessonsInUse } from '../../../analysis/reports/lessons.js';
import { checkId } from '../../../core/input/arguments.js';
import type { Reach } from '../../../memory/learning/reach.js';
import { caseTable } from '../cases.js';
import { categoryInput, type Page } from '../layout.js';
import { coverage, numberedPager, stretchOf } from '../navigation.js';
import { badge, type Content, card, count, empty, input, type Markup, note, table } from '../parts.js';
import type { Visit } from '../visit.js';
import { nameInput } from '../writes/form.js';

const MOST_POLICIES = 3;
const PAGE = 25;
const REACH: Record<Reach, string> = {
  read: 'runs read it',
  retired: 'retired',
  lapsed: 'not read: no such flag for 90 days',
  'crowded out': 'not read: four come before it',
};
const SOURCES = { person: 'staff', reflection: 'flags', outcomes: 'outcomes' };

async function policiesOf({ runtime, tenantId, params }: Visit, category: string): Promise<(string | undefined)[]> {
  if (params.policy !== undefined) return [params.policy];
  return [...new Set([...(await listPolicies(runtime.store, tenantId, category)).slice(0, MOST_POLICIES), undefined])];
}

async function lessonsCard(visit: Visit, of: string, policy: string | undefined, isCurrent: boolean): Promise<Content> {
  const { manages } = visit.fixed;
  const found = await lessonsInUse(visit.runtime, { tenantId: visit.tenantId, category: of, policyVersion: policy });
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
      badge(REACH[reach], reach === 'read' ? 'good' : 'plain'),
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
    html`<form method="post" action="${visit.link('/lesson', { of, policy, shown: visit.params.policy })}" autocomplete="off">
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
    lead: 'What later runs are told, and whether it has helped them. A run reads every pinned lesson, and four others.',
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
