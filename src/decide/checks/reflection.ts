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
  response: string;
  confidenceScore?: number;
  decision?: string;
  toolResults?: string;
  reasons?: string[];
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
  // To leave a decision that proved wrong is to learn, and a tool may have told something else this time.
  const stands =
    previous?.outcome?.correct === false || previous?.toolResults !== answer.toolResults
      ? undefined
      : previous?.decision;
  if (decision !== undefined && stands !== undefined && !sameLabel(decision, stands)) {
    const message = `Run ${answer.runId} decided "${decision}", and run ${previous?.id} decided "${stands}" on the same case.`;
    issues.push({ code: 'inconsistent', message });
  }
  if (replacedDecision !== undefined && !sameLabel(decision ?? '', replacedDecision)) {
    const message = `This retry replaces the remembered decision "${replacedDecision}". A new decision needs a new runId.`;
    issues.push({ code: 'decision_replaced', message });
  }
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
