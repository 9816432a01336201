import { type CategoryOptions, DEFAULT_CONFIDENCE_THRESHOLD, sameLabel } from '../../core/domain/category.js';
import type { Memory, Reflection } from '../../core/domain/memory.js';
import { decisionMeaning, howToDeclareDecision, isDecisionCategory } from '../../core/domain/vocabulary.js';
import { type Calibration, calibrated } from '../../memory/learning/calibration.js';
import { IMPROVEMENTS, IMPROVEMENTS_IN_TALK } from '../../memory/learning/improvements.js';
import { adverseActionIssues } from './adverse-action.js';
import { hedgesIn } from './hedging.js';

export type Issue = Reflection['issues'][number];

interface Answer {
  runId: string;
  caseId?: string;
  response: string;
  confidenceScore?: number;
  decision?: string;
  toolResults?: string;
  reasons?: string[];
  decidedBy?: 'rule' | 'estimate';
  /** Those that the caller has found already. */
  issues: readonly Issue[];
}

/** Checks an answer by rules alone, so that it costs no model call. */
export function reflectOn(
  answer: Answer,
  category: CategoryOptions,
  {
    previous,
    calibration,
    replacedDecision,
  }: { previous?: Memory; calibration?: Calibration; replacedDecision?: string },
): Reflection {
  const { confidenceScore: stated, decision } = answer;
  const issues = [...answer.issues];
  if (replacedDecision !== undefined && !sameLabel(decision ?? '', replacedDecision)) {
    const message = `This retry differs from the remembered decision "${replacedDecision}". A new decision needs a new runId.`;
    issues.push({ code: 'decision_replaced', message });
  }
  const isPersons =
    previous?.decidedBy === 'person' && answer.caseId !== undefined && previous.caseId === answer.caseId;
  // To leave a decision that proved wrong is to learn, a tool may have told something else this time, and a rule that
  // held then need not hold now.
  const binds =
    !answer.decidedBy &&
    previous?.outcome?.correct !== false &&
    previous?.decidedBy !== 'rule' &&
    previous?.toolResults === answer.toolResults;
  const stands = isPersons || binds ? previous?.decision : undefined;
  const message = `Run ${answer.runId} decided "${decision}", and run ${previous?.id} decided "${stands}" on the same case.`;
  const differs = decision !== undefined && stands !== undefined && !sameLabel(decision, stands);
  const inconsistent = differs ? [{ code: 'inconsistent', message }] : [];
  // The checks below are of a model's answer, and one that was overruled needs no review.
  if (answer.decidedBy) {
    const own = [...issues.filter(({ code }) => code !== 'invalid_confidence'), ...inconsistent];
    return { issues: own, improvements: [], needsReview: own.length > 0 };
  }
  const { confidenceThreshold: threshold = DEFAULT_CONFIDENCE_THRESHOLD } = category;
  const observed = stated === undefined ? undefined : calibration && calibrated(calibration, stated);
  if (stated !== undefined && stated < threshold) {
    issues.push({ code: 'low_confidence', message: `Confidence was ${stated}, under the threshold of ${threshold}.` });
  } else if (observed !== undefined && observed < threshold) {
    const message = `Confidence was ${stated}, but such answers have been right ${Math.round(observed * 100)}% of the time.`;
    issues.push({ code: 'overconfident', message });
  }
  const hedges = hedgesIn([answer.response, ...(answer.reasons ?? [])].join('. '), category.hedgeWords);
  if (hedges.length > 0) {
    issues.push({ code: 'hedging', message: `The response hedges: ${hedges.map((word) => `"${word}"`).join(', ')}.` });
  }
  issues.push(...inconsistent);
  if (decision !== undefined && isDecisionCategory(category) && decisionMeaning(category, decision) === 'unknown') {
    const message = `The category does not say what the decision ${JSON.stringify(decision)} means, so it counts as neither accepted nor refused. ${howToDeclareDecision(category)}`;
    issues.push({ code: 'unknown_decision', message });
  }
  issues.push(...adverseActionIssues(answer, category));
  const excused = observed !== undefined && observed >= threshold ? 'low_confidence' : undefined;
  return {
    issues,
    improvements: issues.flatMap(
      ({ code }) => (decision === undefined ? IMPROVEMENTS_IN_TALK[code] : undefined) ?? IMPROVEMENTS[code] ?? [],
    ),
    needsReview: issues.some(({ code }) => code !== excused),
    ...(observed !== undefined && { calibratedConfidence: observed }),
  };
}
