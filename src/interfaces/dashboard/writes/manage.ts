import { HindsightError, hasCode } from '../../../core/errors.js';
import { checkId } from '../../../core/input/arguments.js';
import type { Visit } from '../visit.js';
import { authorOf, type Form, listIn, type Reply, refusal, short } from './form.js';

/** `act` is "add", or a button's list of "pin" or "retire" and a lesson's id. */
export async function changeLesson(visit: Visit, form: Form): Promise<Reply> {
  const { lessons } = visit.site.hindsight;
  const { of, policy: policyVersion } = visit.params;
  const scope = {
    tenantId: visit.tenantId,
    category: checkId('The category', of),
    policyVersion,
    by: authorOf(visit, form),
  };
  const [act, id] = listIn(form.act);
  try {
    if (act === 'pin' || act === 'retire') await lessons[act]({ ...scope, id: checkId('The lesson', id) });
    else if (form.text)
      await lessons.add({ ...scope, text: short('The lesson', form.text), pinned: form.pinned !== undefined });
    else throw refusal('Write the lesson that you want to add.');
  } catch (error) {
    throw hasCode(error, 'not_found') ? new HindsightError('not_found', 'There is no such lesson now.') : error;
  }
  return visit.link('/lessons', { policy: visit.params.shown });
}

export async function closeIncident(visit: Visit, form: Form): Promise<Reply> {
  const { of, kind } = visit.params;
  const incident = {
    tenantId: visit.tenantId,
    category: checkId('The category', of),
    kind: checkId('The problem', kind),
  };
  const wasOpen = await visit.site.hindsight.incidents.close({ ...incident, by: authorOf(visit, form) });
  if (!wasOpen) throw refusal('That incident is no longer open.');
  return visit.link('/incidents');
}
