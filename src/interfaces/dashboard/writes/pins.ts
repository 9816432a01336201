import { HindsightError } from '../../../core/errors.js';
import { checkId } from '../../../core/input/arguments.js';
import { readHead } from '../../../evidence/risk/versions.js';
import type { Visit } from '../visit.js';
import { authorOf, type Form, type Reply } from './form.js';

/** `version` is the one to pin, and absent to unpin. `seen` is the pin that was on the screen. */
export async function changePin(visit: Visit, form: Form): Promise<Reply> {
  const { hindsight, runtime } = visit.site;
  const scope = { tenantId: visit.tenantId, category: checkId('The category', visit.category) };
  const [{ version, seen }, by] = [form, authorOf(visit, form)];
  const { pinned } = (await readHead(runtime, scope)).head;
  if (pinned !== seen && pinned !== version)
    throw new HindsightError(
      'conflict',
      'Someone has changed the pin since you opened the page. Nothing was changed. Reload it.',
    );
  await (version === undefined
    ? hindsight.estimates.unpin({ ...scope, by })
    : hindsight.estimates.pin({ ...scope, version, by }));
  return visit.link('/model', { saved: 'pin' });
}
