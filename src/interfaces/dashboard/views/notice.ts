import { html } from 'hono/html';
import { hasCode, messageOf } from '../../../core/errors.js';
import { wordedNotice } from '../../../decide/notice/notice.js';
import type { Page } from '../parts.js';
import { banner, bullets } from '../parts.js';
import type { Visit } from '../visit.js';

/** Only the letter is printed. It goes by the site's own runtime, which refuses to answer from part of the store. */
export async function notice(visit: Visit): Promise<Page> {
  const [scope, runId] = [{ ...visit.scope, userId: visit.params.user }, visit.required('id', 'The id')];
  const page = { title: 'Notice', lead: html`<a href="${visit.caseLink({ ...scope, id: runId })}">Open the case</a>` };
  try {
    const { title, blocks, leftOut } = await wordedNotice(visit.site.runtime, { ...scope, runId });
    const text = blocks.map((block) => (Array.isArray(block) ? bullets(block) : html`<p>${block}</p>`));
    const why = 'These reasons are left out, since they seem to speak of other cases, staff or probabilities:';
    return {
      ...page,
      body: [
        leftOut.length > 0 && banner('warn', [why, bullets(leftOut)]),
        html`<article class="card letter"><h2>${title}</h2>${text}</article><p><button data-print hidden>Print</button></p>`,
      ],
    };
  } catch (error) {
    if (!hasCode(error, 'conflict')) throw error;
    return { ...page, body: banner('warn', messageOf(error)) };
  }
}
