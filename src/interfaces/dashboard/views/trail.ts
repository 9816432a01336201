import { html } from 'hono/html';
import { unlessOutage } from '../../../analysis/reports/read-only.js';
import type { Problem } from '../../../audit/problems.js';
import { checkStretch } from '../../../audit/verify.js';
import { CURSOR } from '../../../core/input/paging.js';
import type { ListQuery } from '../../../core/ports/store.js';
import { count } from '../format.js';
import type { Page } from '../parts.js';
import { anchor, banner, type Content, type Markup, note, tableCard } from '../parts.js';
import type { Visit } from '../visit.js';

const STRETCH = { records: 500, memories: 500 };

export function trailLink(visit: Visit, text = 'Check the trail'): Markup {
  return anchor(visit.link('/trail'), text);
}

export function brokenBanners(visit: Visit, problems: readonly Problem[]): Content {
  visit.site.watch.keepBreaks(visit.tenantId, problems);
  const advice = ['Do not rely on this page, and tell whoever runs the system. ', trailLink(visit)];
  return problems.map(({ message }) => banner('bad', [`The trail is broken. ${message} `, advice]));
}

/** For the Overview: a warning where the trail is known to be broken. */
export async function trailWarning(visit: Visit): Promise<Content> {
  const { runtime, tenantId, site } = visit;
  if (!(await unlessOutage(site.watch.glance(runtime, tenantId))))
    visit.report({ part: 'trail', reason: 'The audit trail is not checked until the store answers.' });
  const { length } = await site.watch.knownBreaks(runtime, tenantId);
  const warning = `The audit trail is broken. Records missing, altered or not verified: ${count(length)}.`;
  return length > 0 && trailLink(visit, warning);
}

function problemsCard(visit: Visit, title: string, problems: readonly Problem[]): Content {
  const runLink = (id?: string): Content => id && anchor(visit.link('/decision', { id, category: undefined }), id);
  const rows = problems.map(({ message, runId }) => [message, runLink(runId)]);
  return tableCard(title, ['What is wrong', 'Run'], rows);
}

export async function trail(visit: Visit): Promise<Page> {
  const { runtime, tenantId, params, site } = visit;
  const place = (name: string): ListQuery['after'] => visit.optional(name, 'The page', CURSOR);
  const from = { records: place('records'), memories: place('memories') };
  const { records, memories, problems, next } = await checkStretch(runtime, tenantId, STRETCH, from);
  const known = await site.watch.knownBreaks(runtime, tenantId);
  const earlier = known.filter(({ key }) => !problems.some((each) => each.key === key));
  site.watch.keepBreaks(tenantId, problems);
  const which = params.records || params.memories ? 'next' : 'latest';
  const checked = `the ${which} ${count(records)} records and ${count(memories)} cases`;
  return {
    title: 'Audit trail',
    lead: 'Whether the sealed records are all there, as they were written.',
    body: [
      problems.length + earlier.length > 0
        ? banner('bad', 'The trail is broken. Tell whoever runs the system.')
        : banner('good', `Nothing is wrong in ${checked}.`),
      problemsCard(visit, `Found in ${checked}`, problems),
      problemsCard(visit, 'Found by other checks in the last day', earlier),
      next
        ? html`<p><a rel="next" href="${visit.link('/trail', next)}">Check the ${STRETCH.records} before these</a></p>`
        : note('There are none older.'),
      !(await runtime.keys.state()).signs && note('There is no secret, so an edit could have been hidden.'),
      note(
        html`Imported cases and notes are not sealed. <code>genkitx-hindsight verify</code> checks the whole trail at once, with its legal holds and a checkpoint.`,
      ),
    ],
  };
}
