import { hasFacts } from '../core/domain/memory.js';
import { howToDeclareLabel, isDecisionCategory, normalizeWord, vocabulary } from '../core/domain/vocabulary.js';
import { LABEL_TOKENS, quotation } from '../core/input/quotation.js';
import type { Wanted } from '../core/ports/search.js';
import { firstThatFits } from './briefing.js';
import { latestWithLabel } from './earlier-cases.js';
import { links } from './links/links.js';
import { canLearnFrom, isEnough, LEAST, summariseOutcomes } from './risk/outcome-summary.js';
import { risks } from './risk/risk.js';
import type { Evidence, Inquiry, Retrieval, Source } from './source.js';

// A flag is stored with a memory, which others recall, so the store's own error stays in `degraded`.
const NO_LINKS = 'The history of links could not be read. The cause is in "degraded".';
const NO_ESTIMATE =
  'There is no risk estimate, because the store could not be read, or the estimate is not fitted yet. See "degraded".';
const NO_FACTS = 'There is no risk estimate, because the case has no facts. Send the facts that past cases had.';
const NO_ESTIMATE_LINE = 'Risk estimate: missing for this case. Do not take that for a low risk.\n';
const MOST_LABELS = 5;

/** Says what is missing if no estimate comes. It is separate from the risk source, which may fail in any way. */
export const estimateDue: Source = {
  async gather(inquiry: Inquiry, retrieval: Retrieval): Promise<Evidence> {
    const { category, query, readOnly } = inquiry;
    if (!isDecisionCategory(category) || category.risk === false) return {};
    // Other sources report the failure.
    const found = await retrieval.catch(() => undefined);
    const counts = await found?.counts();
    // In an outage, nobody can tell that the category is too young for one.
    if (counts) {
      const shared = summariseOutcomes(category, counts.slice(-1));
      if (!canLearnFrom(isEnough(shared) ? shared : summariseOutcomes(category, counts))) return {};
    }
    // A finished fit with no model found too few outcomes that came with facts.
    if (found?.fit && !found.fit.model) return {};
    if (hasFacts(query.facts)) return { missing: NO_ESTIMATE };
    // A read-only run with no facts is a look-up.
    if (readOnly || !found) return {};
    const past = await latestWithLabel(inquiry, [...vocabulary(category).labels.adverse], LEAST.each);
    return past.some(({ facts }) => hasFacts(facts)) ? { missing: NO_FACTS } : {};
  },
};

/** Flags each run while the store has labels that its category has not declared. */
export const undeclaredLabels: Source = {
  wants: ({ category }: Inquiry): Wanted | undefined => (isDecisionCategory(category) ? { counts: true } : undefined),

  async gather(inquiry: Inquiry, retrieval: Retrieval): Promise<Evidence> {
    const { category } = inquiry;
    if (!isDecisionCategory(category)) return {};
    const counts = await (await retrieval).counts();
    const labels = [...new Set(counts?.flatMap(({ undeclared }) => undeclared))].slice(0, MOST_LABELS);
    if (labels.length === 0) return {};
    // Counts have labels in lower case. A person looks for a label as their own system writes it.
    const spellings = labels.map(async (label) => {
      const [memory] = await latestWithLabel(inquiry, [label], 1);
      const stored = memory?.outcome?.label ?? label;
      return quotation(normalizeWord(stored) === label ? stored : label, LABEL_TOKENS);
    });
    const names = (await Promise.all(spellings)).join(', ');
    return {
      missing: `Stored cases count as open, and teach nothing, where their label is undeclared: ${names}. ${howToDeclareLabel(category)}`,
    };
  },
};

/**
 * The evidence that the sources failed to give. `absent` names what was expected. A run that is shown nothing on
 * purpose is not flagged.
 */
export function findMissing(
  said: ReadonlyMap<Source, Evidence>,
  { category }: Inquiry,
  isWithheld: boolean,
): Evidence & { absent: string[] } {
  const [risk, linked] = [said.get(risks), said.get(links)];
  const noRisk = !risk?.given?.risk && (risk?.missing ?? said.get(estimateDue)?.missing);
  const noLinks = category.links?.length && linked && !linked.given?.links && NO_LINKS;
  const absent = [...(noRisk ? ['risk'] : []), ...(noLinks ? ['links'] : [])];
  const causes = [...(isWithheld ? [] : [noLinks, noRisk]), said.get(undeclaredLabels)?.missing];
  const evidenceMissing = causes.filter(Boolean).join(' ');
  if (!evidenceMissing) return { absent };
  const section = noRisk && !isWithheld ? { share: 1, lines: firstThatFits([NO_ESTIMATE_LINE]) } : undefined;
  return { absent, section, given: { evidenceMissing }, learned: { evidenceMissing } };
}
