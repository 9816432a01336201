import { html } from 'hono/html';
import { lessonBook } from '../../learning/lesson-book.js';
import { categoryInput, type Page } from '../layout.js';
import { badge, type Content, card, count, coverage, empty, input, memoryLink, note, table } from '../parts.js';
import type { Visit } from '../visit.js';

const MOST_POLICIES = 3;

function policiesOf({ places, tenantId, params }: Visit, category: string): (string | undefined)[] {
  if (params.policy !== undefined) return [params.policy];
  const here = places.filter((place) => place.tenantId === tenantId && place.category === category);
  return [...new Set([...here.slice(0, MOST_POLICIES).map(({ policyVersion }) => policyVersion), undefined])];
}

async function lessonsCard(visit: Visit, category: string, policyVersion?: string): Promise<Content> {
  const found = await lessonBook(visit.runtime).list({ tenantId: visit.tenantId, category, policyVersion });
  const rows = found.map(({ text, source, status, evidence, helped, didNotHelp }) => [
    text,
    badge(status, status === 'retired' ? 'plain' : 'good'),
    source,
    [
      `${count(evidence.count)} runs`,
      note(evidence.ids.slice(0, 3).map((id, i) => [memoryLink(visit, { id, category }, `Case\u00a0${i + 1}`), ' '])),
    ],
    `${count(helped)} right, ${count(didNotHelp)} wrong`,
  ]);
  const title = policyVersion === undefined ? category : `${category}, policy ${policyVersion}`;
  return rows.length > 0 && card(title, table(['Lesson', 'Status', 'Source', 'Evidence', 'Runs that read it'], rows));
}

export async function lessons(visit: Visit): Promise<Page> {
  const cards = await Promise.all(
    visit.categories.flatMap((category) =>
      policiesOf(visit, category).map((policy) => lessonsCard(visit, category, policy)),
    ),
  );
  const next = html`They form from reflections and outcomes. Give verdicts in the <a href="${visit.link('/review')}">review queue</a>, or write one with <code>lessons.add</code>.`;
  return {
    title: 'Lessons',
    lead: 'What later runs are told, and whether it has helped them.',
    filters: [categoryInput(visit), input('Policy version', 'policy', visit.params.policy)],
    body: [cards.some(Boolean) ? cards : empty('No lessons yet', next), coverage(visit)],
  };
}
