import { html } from 'hono/html';
import { listPolicies } from '../../../analysis/reports/directory.js';
import { evidenceFor } from '../../../analysis/reports/lessons.js';
import { HindsightError } from '../../../core/errors.js';
import { type Lesson, lessonBook, setStatus } from '../../../memory/learning/lesson-book.js';
import type { LessonStatus } from '../../../memory/learning/lessons.js';
import type { Reach } from '../../../memory/learning/reach.js';
import { caseTable } from '../case-table.js';
import { count } from '../format.js';
import { author, type Form, input, nameInput, parseList, type Reply, refusal, short, undoBanner } from '../forms.js';
import { categoryInput } from '../layout.js';
import { coverage, numberedPager, requestedRows } from '../navigation.js';
import { badge, banner, type Content, card, empty, type Markup, note, type Page, table } from '../parts.js';
import type { Visit } from '../visit.js';

const MOST_POLICIES = 3;
const STATUSES: LessonStatus[] = ['active', 'pinned', 'retired'];
const PAGE = 25;
const REACH: Record<Reach, string> = {
  read: 'runs read it',
  retired: 'retired',
  lapsed: 'not read: no such flag for 90 days',
  'crowded out': 'not read: four come before it',
  'no room': 'not read: it does not fit in the context',
};
const SOURCES = { person: 'staff', reflection: 'flags', outcomes: 'outcomes' };

async function shownPolicies({ runtime, tenantId, params }: Visit, category: string): Promise<(string | undefined)[]> {
  if (params.policy !== undefined) return [params.policy];
  return [...new Set([...(await listPolicies(runtime.store, tenantId, category)).slice(0, MOST_POLICIES), undefined])];
}

/** The confirmation banner. The URL only names the lesson; the store says whether the change is still in force. */
function receipt(visit: Visit, of: string, policy: string | undefined, found: readonly Lesson[]): Content {
  const [category, version, id, was, now] = parseList(visit.params.changed);
  const lesson = found.find((each) => each.id === id && each.status === now);
  if (!lesson || category !== of || (version ?? undefined) !== policy || !visit.fixed.manages) return undefined;
  const action = visit.link('/lesson', { of, policy, shown: visit.params.policy });
  if (was === null) return banner('good', `Undone. This lesson is ${lesson.status} again: ${lesson.text}`);
  const undo = { act: JSON.stringify(['undo', id, was, now]), by: lesson.by };
  return undoBanner(`This lesson is now ${lesson.status}: ${lesson.text}`, action, undo);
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
  const head = ['Lesson', 'Status', 'From', 'Evidence', 'Runs that read it'];
  const listed = rows.length > 0 ? table(head, rows) : note('No lessons yet.');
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
    Promise.all(
      (await shownPolicies(visit, category)).map((policy, i) => lessonsCard(visit, category, policy, i === 0)),
    ),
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
  const scope = { ...visit.scope, policyVersion: visit.params.policy };
  const stretch = requestedRows(visit, PAGE);
  const { text, total, runs } = await evidenceFor(visit.runtime, scope, visit.required('id', 'The lesson'), stretch);
  return {
    title: 'Evidence for a lesson',
    lead: text,
    body: [card(`${count(total)} runs, newest first`, caseTable(visit, runs)), numberedPager(visit, stretch, total)],
  };
}

/** `act` is absent to add. Otherwise it lists "pin" or "retire" and an id, or "undo", an id, and the status before and after. */
export async function changeLesson(visit: Visit, form: Form): Promise<Reply> {
  const { hindsight, runtime } = visit.site;
  const { of, policy: policyVersion, shown } = visit.params;
  const scope = { ...visit.scope, policyVersion };
  const by = author(visit, form);
  const [act, id, was, seen] = parseList(form.act);
  if (act !== 'pin' && act !== 'retire' && act !== 'undo') {
    if (!form.text) throw refusal('Write the lesson that you want to add.');
    const text = short('The lesson', form.text);
    await hindsight.lessons.add({ ...scope, by, text, pinned: form.pinned !== undefined });
    return visit.link('/lessons', { policy: shown });
  }
  const lesson = (await hindsight.lessons.list(scope)).find((each) => each.id === id);
  if (!lesson) throw new HindsightError('not_found', 'There is no such lesson now.');
  const given = { ...scope, by, id: lesson.id };
  const earlier = STATUSES.find((each) => each === was && lesson.status === seen);
  const changed = await (act === 'undo'
    ? earlier && setStatus(runtime, given, earlier)
    : hindsight.lessons[act](given));
  if (!changed) throw refusal('That lesson has been changed since, so nothing was undone.');
  const receipt = [of, policyVersion, id, act === 'undo' ? null : lesson.status, changed.status];
  return visit.link('/lessons', { policy: shown, changed: JSON.stringify(receipt) });
}
