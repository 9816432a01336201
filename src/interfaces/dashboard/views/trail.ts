import { html } from 'hono/html';
import { LRUCache } from 'lru-cache';
import { trailTag } from '../../../audit/ends.js';
import type { Problem } from '../../../audit/problems.js';
import { checkStretch, type Stretch } from '../../../audit/stretch.js';
import { hasCode } from '../../../core/errors.js';
import { optional } from '../../../core/input/arguments.js';
import { checkCursor } from '../../../core/records/pages.js';
import { DAY_MS } from '../../../core/time.js';
import type { Page } from '../layout.js';
import { banner, type Content, card, count, note, table } from '../parts.js';
import type { Site, Visit } from '../visit.js';

const STRETCH = 500;
/** What the Overview checks of the latest. A record names earlier ones, so only the last few need their cases to show a loss. */
const GLANCE = { records: 25, memories: 5 };
const MOST_KEPT = 50;

interface Findings {
  /** By tenant. A break that any page has met stays on the Overview, though it lies too far back for its glance. */
  breaks: LRUCache<string, Problem[]>;
  glances: LRUCache<string, Stretch>;
}

const findings = new WeakMap<Site, Findings>();

function findingsOf({ site }: Visit): Findings {
  const found: Findings = findings.get(site) ?? {
    breaks: new LRUCache({ max: 1000, ttl: DAY_MS }),
    glances: new LRUCache({ max: 128, ttl: 60_000 }),
  };
  findings.set(site, found);
  return found;
}

export function keepBreaks(visit: Visit, problems: readonly Problem[]): void {
  if (problems.length === 0) return;
  const { breaks } = findingsOf(visit);
  const others = (breaks.get(visit.tenantId) ?? []).filter(({ key }) => !problems.some((each) => each.key === key));
  breaks.set(visit.tenantId, [...problems, ...others].slice(0, MOST_KEPT));
}

/** Without the missing records that have been restored. */
async function knownBreaks(visit: Visit): Promise<Problem[]> {
  const kept = findingsOf(visit).breaks.get(visit.tenantId) ?? [];
  const records = kept.length > 0 ? await visit.runtime.store.get(kept.map(({ key }) => key)) : [];
  return kept.filter(({ code }, i) => code !== 'missing' || !records[i]);
}

/** For the Overview: a warning where the trail is known to be broken. */
export async function trailWarning(visit: Visit): Promise<Content> {
  const { runtime, tenantId } = visit;
  const { glances } = findingsOf(visit);
  try {
    const key = JSON.stringify([tenantId, (await runtime.store.count({ tag: trailTag(tenantId) })).records]);
    if (!glances.has(key)) glances.set(key, await checkStretch(runtime, tenantId, GLANCE));
    keepBreaks(visit, glances.get(key)?.problems ?? []);
  } catch (error) {
    if (!hasCode(error, 'store_unavailable')) throw error;
    visit.report({ part: 'trail', reason: 'The audit trail is not checked until the store answers.' });
  }
  const { length } = await knownBreaks(visit);
  return (
    length > 0 &&
    html`<a href="${visit.link('/trail')}">The audit trail is broken. Records missing, altered or not verified: ${count(length)}.</a>`
  );
}

function problemTable(visit: Visit, problems: readonly Problem[]): Content {
  const rows = problems.map(({ message, runId: id }) => [
    message,
    id !== undefined && html`<a href="${visit.link('/decision', { id, category: undefined })}">${id}</a>`,
  ]);
  return table(['What is wrong', 'Run'], rows);
}

export async function trail(visit: Visit): Promise<Page> {
  const { runtime, tenantId, params } = visit;
  const { records, memories, problems, next } = await checkStretch(
    runtime,
    tenantId,
    { records: STRETCH, memories: STRETCH },
    {
      records: optional('The page', params.records, checkCursor),
      memories: optional('The page', params.memories, checkCursor),
    },
  );
  const earlier = (await knownBreaks(visit)).filter(({ key }) => !problems.some((each) => each.key === key));
  keepBreaks(visit, problems);
  const which = params.records || params.memories ? 'next' : 'latest';
  const checked = `the ${which} ${count(records)} records and ${count(memories)} cases`;
  return {
    title: 'Audit trail',
    lead: 'Whether the sealed records are all there, as they were written.',
    body: [
      problems.length + earlier.length > 0
        ? banner('bad', 'The trail is broken. Tell whoever runs the system.')
        : banner('good', `Nothing is wrong in ${checked}.`),
      problems.length > 0 && card(`Found in ${checked}`, problemTable(visit, problems)),
      earlier.length > 0 && card('Found by other checks in the last day', problemTable(visit, earlier)),
      next
        ? html`<p><a rel="next" href="${visit.link('/trail', next)}">Check the ${STRETCH} before these</a></p>`
        : note('There are none older.'),
      !(await runtime.keys.state()).signs && note('There is no secret, so an edit could have been hidden.'),
      note(
        html`Imported cases and notes are not sealed. <code>genkitx-hindsight verify</code> checks the whole trail at once, with its legal holds and a checkpoint.`,
      ),
    ],
  };
}
