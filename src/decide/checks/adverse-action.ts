import type { CategoryOptions } from '../../core/domain/category.js';
import type { Reflection } from '../../core/domain/memory.js';
import { forbiddenMentions, spacedWords } from '../../core/domain/protected-attributes.js';
import { decisionMeaning, isDecisionCategory } from '../../core/domain/vocabulary.js';
import { analyse } from '../../memory/search/index.js';

/** A reason made of these alone names a standard or a score, and nothing about the applicant. */
const GENERAL_WORDS = `internal standard policy criteria criterion requirement guideline threshold cutoff cut off minimum
qualify eligible ineligible lending underwriting credit score scoring model system risk risky appetite profile overall
general assessment meet met fail achieve reach satisfy fall short outside high low poor insufficient acceptable
unacceptable required applicant application customer loan bank lender decline deny denied reject refuse approve
decision based reason factor various several multiple time n none unknown unspecified given`;
let general: Set<string> | undefined;

export function isSpecific(reason: string): boolean {
  general ??= new Set(analyse(GENERAL_WORDS).words.map(({ term }) => term));
  return analyse(reason).words.some(({ term, telling }) => telling && !general?.has(term));
}

/** Other people's cases, and figures drawn from them. "Past loans" alone may be the applicant's own. */
const OF_OTHERS = [
  / (?:similar|comparable|such|other|past|previous|earlier|prior|most|former) (?:\w+ ){0,2}(?:applicants|borrowers|people|cardholders|consumers) /,
  / (?:similar|comparable|like|close|closest|nearest) (?:\w+ ){0,2}(?:cases?|applications|profiles|applicants?|borrowers?|customers?|clients) /,
  / (?:similar|comparable) (?:\w+ ){0,2}(?:loans|payments|transactions) (?:\w+ ){0,3}(?:defaulted|default|ended|went bad|charged back) /,
  / (?:applicants|borrowers) (?:like|with|in|from|who) /,
  / (?:customers|people|cases|others) (?:like (?:this|you|them)|with (?:this|that|the same|a similar|similar|such|these|your)) /,
  / (?:past|previous|earlier|other) (?:cases|customers) (?:\w+ ){0,2}(?:defaulted|ended|went bad) /,
  / (?:base rates?|precedents?|default rates?|peer group|peers|cohort|near twins?|statistically|risk estimate) /,
  / historical (?:data|outcomes?|rates?|patterns?|cases) /,
];

export function isOfOthers(reason: string): boolean {
  return OF_OTHERS.some((pattern) => pattern.test(spacedWords(reason)));
}

/** The checks that a lender needs on a decision that turns someone down. They read English. */
export function adverseActionIssues(
  { decision, reasons = [], response }: { decision?: string; reasons?: string[]; response: string },
  category: CategoryOptions,
): Reflection['issues'] {
  if (decision === undefined || decisionMeaning(category, decision) !== 'adverse') return [];
  const excludeFacts = [...new Set([...(category.excludeFacts ?? []), ...Object.keys(category.monitorFacts ?? {})])];
  const { requireReasons = Boolean(category.excludeFacts ?? category.adverseDecisions) } = category;
  // Where cases are linked, what others did with the same device is the very reason.
  const checksOthers =
    requireReasons || (category.requireReasons ?? Boolean(category.adverseOutcomes && !category.links));
  const issues: Reflection['issues'] = [];
  if (requireReasons && !reasons.some(isSpecific)) {
    issues.push({
      code: 'no_specific_reason',
      message: 'The decision is adverse, and its reasons name nothing specific to the case.',
    });
  } else if (checksOthers && reasons.some(isOfOthers)) {
    issues.push({
      code: 'no_specific_reason',
      message:
        "The decision is adverse, and a reason points at other people or a base rate, not at the case's own facts.",
    });
  }
  const allowed = isDecisionCategory(category) ? (category.allowFacts ?? []) : undefined;
  const cited = forbiddenMentions([response, ...reasons].join('. '), excludeFacts, allowed);
  if (cited.length > 0) {
    issues.push({
      code: 'excluded_attribute',
      message: `The decision is adverse, and cites what is excluded: ${cited.join(', ')}.`,
    });
  }
  return issues;
}
