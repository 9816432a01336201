import { HindsightError } from '../../../core/errors.js';
import { checkId, checkTime } from '../../../core/input/arguments.js';
import { reopenIncident } from '../../../memory/assistants/incidents.js';
import { setStatus } from '../../../memory/learning/lesson-book.js';
import type { LessonStatus } from '../../../memory/learning/lessons.js';
import { banner } from '../parts.js';
import { incident as incidentPage } from '../views/incidents.js';
import type { Visit } from '../visit.js';
import { authorOf, type Form, listIn, type Reply, refusal, short } from './form.js';

const STATUSES: LessonStatus[] = ['active', 'pinned', 'retired'];

/** `act` is absent to add. Otherwise it lists "pin" or "retire" and an id, or "undo", an id, and the status before and after. */
export async function changeLesson(visit: Visit, form: Form): Promise<Reply> {
  const { hindsight, runtime } = visit.site;
  const { of, policy: policyVersion, shown } = visit.params;
  const scope = { tenantId: visit.tenantId, category: checkId('The category', of), policyVersion };
  const by = authorOf(visit, form);
  const [act, id, was, seen] = listIn(form.act);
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

/** A form names the episode that was on the screen, so that a later one is not closed unseen. */
export async function closeIncident(visit: Visit, form: Form): Promise<Reply> {
  const { hindsight, runtime } = visit.site;
  const [{ of, kind }, { act, openedAt }] = [visit.params, form];
  const problem = {
    tenantId: visit.tenantId,
    category: checkId('The category', of),
    kind: checkId('The problem', kind),
  };
  const isDone = await (act === 'undo'
    ? reopenIncident(runtime, problem, checkTime('The opening', openedAt))
    : hindsight.incidents.close({ ...problem, openedAt, by: authorOf(visit, form) }));
  if (isDone) return visit.link('/incidents', { changed: JSON.stringify([of, kind]) });
  const page = await incidentPage(visit);
  const warning = 'Nothing was changed: this incident has closed or opened again since you saw it. Here it is now.';
  return { page: { ...page, body: [banner('warn', warning), page.body] }, status: 409 };
}
