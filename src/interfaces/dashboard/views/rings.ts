import { greatest } from 'd3-array';
import { html } from 'hono/html';
import { unlessOutage } from '../../../analysis/reports/read-only.js';
import type { Ring, RingMember } from '../../../analysis/reports/rings/ring.js';
import { ringsWithFraud } from '../../../analysis/reports/rings/with-fraud.js';
import { SUBJECT } from '../../../evidence/links/figures.js';
import { count, money, NONE, shortened, words } from '../format.js';
import { badge, type Content, card, note, table } from '../parts.js';
import type { Visit } from '../visit.js';

const MOST_NAMED = 5;
const MOST_SEARCHED = 3;

export const linkName = (fact: string): string => (fact === SUBJECT ? 'subject' : words(fact));

/** Such as "7 × customer, 3 × device". A link's name is the host's, and may have no English plural. */
export function ringSizes({ sizes }: Ring): string {
  return [...sizes].map(([fact, size]) => `${count(size)} × ${linkName(fact)}`).join(', ');
}

function ringRow(visit: Visit, category: string, ring: Ring): Content[] {
  const least = ring.isWhole ? '' : 'at least ';
  const named = ring.members.filter(({ fact, stop }) => fact !== SUBJECT && stop !== 'busy' && stop !== 'unread');
  const centre = greatest(
    named,
    ({ key }: RingMember) => ring.cases.filter(({ members }) => members.includes(key)).length,
  );
  return [
    [
      centre &&
        html`<a href="${visit.link('/link', { category, fact: centre.fact, value: centre.value })}">${linkName(centre.fact)} ${shortened(centre.value, 60)}</a>`,
      note(`${category}: ${ringSizes(ring)}`),
    ],
    least + count(ring.cases.length),
    badge(count(ring.adverse), 'bad'),
    ring.amounts ? least + money(ring.amounts.total) : NONE,
  ];
}

async function categoryRings(visit: Visit, category: string): Promise<Content> {
  const found = await unlessOutage(ringsWithFraud(visit.runtime, { tenantId: visit.tenantId, category }));
  if (!found) return note('Rings cannot be searched until the store has every write.');
  if (found.searched === 0) return undefined;
  const { rings, searched, isAll } = found;
  const rows = rings.slice(0, MOST_NAMED).map((ring) => ringRow(visit, category, ring));
  return [
    rows.length > 0 && table(['Ring around', 'Cases', 'Ended badly', 'At stake'], rows),
    note([
      rows.length === 0 && `No ring was found in ${category}. `,
      rings.length > MOST_NAMED && `These are ${MOST_NAMED} of ${count(rings.length)} rings. `,
      isAll
        ? `Every case that ended badly was looked into (${count(searched)}), whatever its date.`
        : `Only ${count(searched)} recent cases that ended badly were looked into. Open any other from its case.`,
    ]),
  ];
}

export async function ringsCard(visit: Visit): Promise<Content> {
  const linked = visit.categories.filter((category) => visit.runtime.category(category).links?.length);
  const parts = await Promise.all(linked.slice(0, MOST_SEARCHED).map((each) => categoryRings(visit, each)));
  const others = linked.slice(MOST_SEARCHED);
  const rest = others.length > 0 && note(`Choose one of these categories for its rings: ${others.join(', ')}.`);
  return [...parts, rest].some(Boolean) && card('Rings with bad outcomes', [parts, rest]);
}
