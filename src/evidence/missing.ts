import { hasFacts } from '../core/domain/memory.js';
import { memoriesTag, partitionOf, visibleScopes } from '../core/domain/scope.js';
import { isDecisionCategory, vocabulary } from '../core/domain/vocabulary.js';
import type { OutcomeCounts } from '../core/ports/search.js';
import { isLive } from '../core/records/record.js';
import { memoryOf } from '../memory/records.js';
import { firstThatFits, type Segment } from './briefing.js';
import { type GivenLinks, links } from './links/links.js';
import { isEnough, LEAST, summariseOutcomes } from './risk/outcome-summary.js';
import { type GivenRisk, risks } from './risk/risk.js';
import { canLearnFrom } from './risk/upkeep.js';
import type { Evidence, Inquiry, Retrieval, Source } from './source.js';

// A flag is stored with a memory, which others recall, so the store's own error stays in `degraded`.
const NO_LINKS = 'The history of links could not be read. The cause is in "degraded".';
const NO_ESTIMATE =
  'There is no risk estimate, because the store could not be read, or the estimate is not fitted yet. See "degraded".';
const NO_FACTS = 'There is no risk estimate, because the case has no facts. Send the facts that past cases had.';
const NO_ESTIMATE_LINE = 'Risk estimate: missing for this case. Do not take that for a low risk.\n';

export interface GivenMissing {
  /** Present where the run will be flagged `evidence_missing`, and says why. Refer such a case to a person. */
  evidenceMissing?: string;
}

/** Has the issue to raise if no estimate comes. It stands apart from that source, which may fail in any way. */
export const estimateDue: Source<GivenMissing> = {
  name: 'estimateDue',

  async gather(inquiry: Inquiry, retrieval: Retrieval): Promise<Evidence<GivenMissing>> {
    const { category, query, readOnly } = inquiry;
    if (!isDecisionCategory(category) || category.risk === false) return {};
    // Other sources tell of the failure.
    const found = await retrieval.catch(() => undefined);
    const counts = await found?.counts();
    // In an outage, nobody can tell that the category is too young for one.
    if (counts && !canBeLearned(inquiry, counts)) return {};
    // A finished fit with no model found too few outcomes that came with facts.
    if (found?.fit?.version && !found.fit.model) return {};
    if (hasFacts(query.facts)) return lacking(NO_ESTIMATE);
    // A read-only run with no facts is a look-up.
    return !readOnly && found && (await pastCasesHaveFacts(inquiry)) ? lacking(NO_FACTS) : {};
  },

  restore: ({ evidenceMissing }: GivenMissing): GivenMissing => (evidenceMissing ? { evidenceMissing } : {}),
};

function canBeLearned({ category }: Inquiry, counts: OutcomeCounts[]): boolean {
  const shared = summariseOutcomes(category, counts.slice(-1));
  return canLearnFrom(isEnough(shared) ? shared : summariseOutcomes(category, counts));
}

async function pastCasesHaveFacts({ runtime: { store }, query, category }: Inquiry): Promise<boolean> {
  const rows = await store.cases({
    category: memoriesTag(query.tenantId, query.category),
    partitions: visibleScopes(query).map(partitionOf),
    labels: [...vocabulary(category).labels.adverse],
    until: query.until,
    order: 'newest',
    limit: LEAST.each,
    allowPartial: true,
  });
  const records = await store.get(rows.map(({ key }) => key));
  return records.filter(isLive).some((record) => hasFacts(memoryOf(record).facts));
}

function lacking(message: string): Evidence<GivenMissing> {
  return { issues: [{ code: 'evidence_missing', message }] };
}

type Said = ReadonlyMap<Source, Evidence<GivenRisk & GivenLinks>>;

/** Why there is no estimate, and no links, where they were due. */
export function gapsIn(said: Said, { category }: Inquiry): Record<'risk' | 'links', string[]> {
  const [risk, linked] = [said.get(risks), said.get(links)];
  const issues = risk?.given?.risk ? [] : (risk?.issues ?? said.get(estimateDue)?.issues ?? []);
  const lacksLinks = category.links?.length && linked && !linked.given?.links;
  return { risk: issues.map(({ message }) => message), links: lacksLinks ? [NO_LINKS] : [] };
}

/** What the sources that were asked failed to give. A run that is shown nothing on purpose lacks no estimate or links. */
export function missingFrom(said: Said, inquiry: Inquiry, isWithheld: boolean): Evidence<GivenMissing> {
  const gaps = isWithheld ? { risk: [], links: [] } : gapsIn(said, inquiry);
  const others = [...said].flatMap(([source, { issues = [] }]) =>
    [risks, estimateDue].includes(source) ? [] : issues,
  );
  const causes = [...gaps.links, ...gaps.risk, ...others.map(({ message }) => message)];
  if (causes.length === 0) return {};
  const evidenceMissing = causes.join(' ');
  const lines = (tokens: number): Segment[] => firstThatFits(tokens, NO_ESTIMATE_LINE);
  return {
    ...(gaps.risk.length > 0 && { section: { share: 1, lines } }),
    given: { evidenceMissing },
    learned: { evidenceMissing },
  };
}
