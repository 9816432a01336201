import { html } from 'hono/html';
import { hasCode, messageOf } from '../../../core/errors.js';
import { checkId } from '../../../core/input/arguments.js';
import { wordedNotice } from '../../../decide/notice/notice.js';
import type { Page } from '../layout.js';
import { banner } from '../parts.js';
import type { Visit } from '../visit.js';
import { reasonList } from './decision-parts.js';

/** Only the letter is printed. It goes by the site's own runtime, which refuses to answer from part of the store. */
export async function notice(visit: Visit): Promise<Page> {
  const { site, tenantId, params } = visit;
  const scope = { tenantId, category: checkId('The category', params.of), userId: params.user };
  const runId = checkId('The id', params.id);
  const page = { title: 'Notice', lead: html`<a href="${visit.caseLink({ ...scope, id: runId })}">Open the case</a>` };
  try {
    const { title, blocks, leftOut } = await wordedNotice(site.runtime, { ...scope, runId });
    const text = blocks.map((block) => (Array.isArray(block) ? reasonList({ reasons: block }) : html`<p>${block}</p>`));
    const why = 'These reasons are left out, since they seem to speak of other cases, staff or probabilities:';
    return {
      ...page,
      body: [
        leftOut.length > 0 && banner('warn', [why, reasonList({ reasons: leftOut })]),
        html`<article class="card letter"><h2>${title}</h2>${text}</article><p><button data-print hidden>Print</button></p>`,
      ],
    };
  } catch (error) {
    if (!hasCode(error, 'conflict')) throw error;
    return { ...page, body: banner('warn', messageOf(error)) };
  }
}
