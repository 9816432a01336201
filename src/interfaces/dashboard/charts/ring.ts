import { html } from 'hono/html';
import type { Ring, RingMember } from '../../../analysis/reports/rings/ring.js';
import { count, shortened } from '../format.js';
import type { Markup } from '../parts.js';

export const MOST_DRAWN = 30;
const WIDTH = 440;
const ROW = 42;
const COLUMNS = [150, 290] as const;

export interface Drawn extends RingMember {
  /** What staff call its link, and itself. */
  kind: string;
  name: string;
  href: string;
}

type Placed = Drawn & { x: number; y: number };

/** Lays out the nodes: the link with the most values on the right, and the others on the left. */
function placed(members: readonly Drawn[], { sizes }: Ring): { nodes: Placed[]; height: number } {
  const [largest] = [...sizes].sort(([, a], [, b]) => b - a)[0] ?? [];
  const sorted = members.toSorted((a, b) => a.fact.localeCompare(b.fact));
  const sides = [sorted.filter(({ fact }) => fact !== largest), sorted.filter(({ fact }) => fact === largest)];
  const height = ROW * Math.max(...sides.map(({ length }) => length));
  const nodes = COLUMNS.flatMap((x, side) =>
    (sides[side] ?? []).map((member, i, all) => ({ ...member, x, y: Math.round(((i + 0.5) * height) / all.length) })),
  );
  return { nodes, height };
}

function line(a: Placed, b: Placed, { cases }: Ring): Markup | false {
  const shared = cases.filter(({ members }) => members.includes(a.key) && members.includes(b.key));
  const tone = shared.some(({ adverse }) => adverse) ? 'tie adverse' : 'tie';
  const path = `M${a.x} ${a.y}C${WIDTH / 2} ${a.y} ${WIDTH / 2} ${b.y} ${b.x} ${b.y}`;
  return shared.length > 0 && html`<path class="${tone}" d="${path}"/>`;
}

function node({ x, y, kind, name, href, key, stop }: Placed, { cases, members }: Ring): Markup {
  const adverse = cases.filter((each) => each.adverse && each.members.includes(key)).length;
  const [anchor, start] = x < WIDTH / 2 ? ['end', x - 14] : ['start', x + 14];
  return html`<a href="${href}" aria-current="${key === members[0]?.key ? 'page' : 'false'}" class="${adverse > 0 && 'adverse'} ${stop && 'stopped'}">
    <circle cx="${x}" cy="${y}" r="8"><title>${name}</title></circle>
    <text class="name" x="${start}" y="${y - 2}" text-anchor="${anchor}">${shortened(name, 19)}</text>
    <text x="${start}" y="${y + 12}" text-anchor="${anchor}">${shortened(kind, 10)}${adverse > 0 && `, ${count(adverse)} bad`}</text></a>`;
}

/** A line joins two values that were on one case. The first member is the page's own. */
export function ringChart(ring: Ring, members: readonly Drawn[]): Markup {
  const { nodes, height } = placed(members.filter(({ stop }) => stop !== 'busy').slice(0, MOST_DRAWN), ring);
  const lines = nodes.flatMap((a, i) => nodes.slice(i + 1).map((b) => line(a, b, ring)));
  return html`<svg class="ring" viewBox="0 0 ${WIDTH} ${height}" role="group" aria-label="The ring. The table of its cases says which values were used together.">${lines}${nodes.map((each) => node(each, ring))}</svg>`;
}
