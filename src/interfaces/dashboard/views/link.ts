import { html } from 'hono/html';
import { type LinkReport, linkReport } from '../../../analysis/reports/rings/link.js';
import {
  RING_LIMITS,
  type Ring,
  type RingCase,
  type RingMember,
  type Stop,
} from '../../../analysis/reports/rings/ring.js';
import { SUBJECT } from '../../../evidence/links/figures.js';
import { getFact } from '../../../evidence/links/values.js';
import { caseLink, decisionBadge, readableName, valueLink } from '../cases.js';
import { type Drawn, MOST_DRAWN, ringChart } from '../charts/ring.js';
import { count, money, NONE, shortened, time } from '../format.js';
import { refusal } from '../forms.js';
import type { Page } from '../parts.js';
import { anchor, badge, banner, type Content, card, empty, fields, figures, note, pair, table } from '../parts.js';
import type { Visit } from '../visit.js';
import { linkName, ringSizes } from './rings.js';

const MOST_STOPS_NAMED = 12;
const STOPS: Record<Stop, string> = {
  busy: 'Too widely used to tie cases together, so not followed:',
  cut: 'Only the newest cases were read of:',
  unread: 'The search reached its limit before:',
};

function drawn(visit: Visit, { subjects }: LinkReport, member: RingMember): Drawn {
  const { fact, value } = member;
  const name = fact === SUBJECT ? (subjects.get(value) ?? NONE) : value;
  return { ...member, name, kind: linkName(fact), href: visit.link('/link', { fact, value: name }) };
}

function stops(members: readonly Drawn[]): Content {
  const said = Object.entries(STOPS).flatMap(([stop, why]) => {
    const at = members.filter((member) => member.stop === stop);
    const named = at
      .slice(0, MOST_STOPS_NAMED)
      .map(({ kind, href, name }) => [`${kind} `, anchor(href, shortened(name, 60)), ' ']);
    const more = at.length > named.length && `and ${at.length - named.length} more`;
    return at.length > 0 ? html`<p>${why} ${named}${more}</p>` : [];
  });
  return said.length > 0 ? said : html`<p>Every link was followed to its end.</p>`;
}

function stake({ amounts }: Ring): Content {
  if (!amounts) return note('No case has an amount. Whoever runs the system names that fact with amountFact.');
  return [
    fields({
      'Went through, and ended badly': money(amounts.bad),
      'No outcome yet': money(amounts.open),
      'Ended well': money(amounts.good),
      'Turned down': money(amounts.refused),
      'In all': html`<strong>${money(amounts.total)}</strong>`,
    }),
    amounts.casesWithout > 0 && note(`Cases with no amount: ${count(amounts.casesWithout)}.`),
  ];
}

function ringCards(visit: Visit, report: LinkReport, ring: Ring): Content {
  const members = ring.members.map((member) => drawn(visit, report, member));
  const legend = note([
    `${ringSizes(ring)}. A line joins two that were on one case, and is red and solid if one ended badly.`,
    members.length > MOST_DRAWN && ` At most the nearest ${MOST_DRAWN} are drawn.`,
  ]);
  return pair(
    card('Its ring', [legend, ringChart(ring, members)]),
    html`<div class="stack">${card('Amount at stake', stake(ring))}${card('Where the search stopped', stops(members))}</div>`,
  );
}

function caseRows(visit: Visit, { cases, memories, subjects, fact: own }: LinkReport, category: string): Content {
  const { links = [] } = visit.runtime.category(category);
  const facts = [...new Set([own, ...links, ...(subjects.size > 0 ? [SUBJECT] : [])])];
  const cells = ({ row, decision, label, adverse, amount }: RingCase): Content[][] => {
    const memory = memories.get(row.key);
    if (!memory) return [];
    const values = facts.map((fact) => {
      const named = fact === SUBJECT ? memory.subjectId : getFact(row.facts, fact);
      return [named ?? []].flat().map((value) => valueLink(visit, category, fact, String(value)));
    });
    const when = row.undated ? 'no date' : time(memory.at);
    const decided = decisionBadge(visit, category, decision) ?? NONE;
    const ended = label === undefined ? 'not known yet' : badge(label, adverse ? 'bad' : 'plain');
    return [[caseLink(visit, memory), when, ...values, money(amount), decided, ended]];
  };
  const heads = facts.map((fact) => readableName(linkName(fact)));
  return table(['Case', 'Time', ...heads, 'Amount', 'Decision', 'Outcome'], cases.flatMap(cells));
}

/** A card, a device or a customer as it is now, with its ring. */
export async function link(visit: Visit): Promise<Page> {
  const { runtime, tenantId, category, params } = visit;
  if (category === undefined || params.value === undefined)
    throw refusal('This page needs a category, a fact and a value. Open it from a case.');
  const asked = { fact: visit.required('fact', 'The fact'), value: params.value.trim() };
  const report = await linkReport(runtime, { tenantId, category }, asked);
  const { total, known, adverse, usualAmount, ring, cases } = report;
  const kind = linkName(report.fact);
  const page = {
    title: `${readableName(kind)} ${shortened(report.value, 80)}`,
    lead: `As it is now, in ${category}. Private cases are left out.`,
  };
  if (total === 0) return { ...page, body: empty(`No shared case has this ${kind}.`, 'Only the whole value matches.') };
  const least = ring?.isWhole === false ? 'At least ' : '';
  const inRing: Parameters<typeof figures>[0] = ring
    ? [
        ['Cases in its ring', least + count(cases.length), `${count(ring.adverse)} ended badly`],
        ['At stake in its ring', ring.amounts ? least + money(ring.amounts.total) : NONE, 'The sum of those cases'],
      ]
    : [];
  return {
    ...page,
    body: [
      figures([
        ['Its own cases', count(total), usualAmount !== undefined && `Usual amount ${money(usualAmount)}`],
        ['Ended badly', count(adverse), `Known outcomes: ${count(known)}`],
        ...inRing,
      ]),
      ring
        ? ringCards(visit, report, ring)
        : banner(
            'warn',
            `No ring was searched. This ${kind} has over ${RING_LIMITS.rows} cases or is shared by over ${RING_LIMITS.spread} others, and most of its latest cases did not end badly. Open a value below for its ring.`,
          ),
      card(ring ? 'The ring’s cases' : `Its latest ${count(cases.length)} cases`, caseRows(visit, report, category)),
    ],
  };
}
