import { DEFAULT_CONFIDENCE_THRESHOLD, sameLabel } from '../../core/domain/category.js';
import type { Memory, Reflection } from '../../core/domain/memory.js';
import { decisionMeaning, howToDeclareDecision, isDecisionCategory } from '../../core/domain/vocabulary.js';
import { calibrated } from '../../memory/learning/calibration.js';
import { IMPROVEMENTS, IMPROVEMENTS_IN_TALK } from '../../memory/learning/improvements.js';
import type { Answer } from '../answer.js';
import type { Attempt } from '../attempt.js';
import type { Briefing } from '../types.js';
import { adverseActionIssues } from './adverse-action.js';
import { hedgesIn } from './hedging.js';

type Issues = Reflection['issues'];

/** Checks an answer by rules alone, so that it costs no model call. */
export function reflect(
  attempt: Attempt,
  answer: Answer,
  { evidence, standards: { previous, calibration } }: Pick<Briefing, 'evidence' | 'standards'>,
): Reflection {
  const { category } = attempt;
  const { confidenceScore: stated, decision } = answer;
  const issues = [...answer.issues, ...runIssues(attempt, decision, evidence.evidenceMissing)];
  const inconsistent = inconsistency(attempt, answer, previous);
  // The checks below are of a model's answer, and one that was overruled needs no review.
  if (answer.decidedBy) {
    const own = [...issues.filter(({ code }) => code !== 'invalid_confidence'), ...inconsistent];
    return { issues: own, improvements: [], needsReview: own.length > 0 };
  }
  const { confidenceThreshold: threshold = DEFAULT_CONFIDENCE_THRESHOLD } = category;
  const observed = stated === undefined ? undefined : calibration && calibrated(calibration, stated);
  if (stated !== undefined) issues.push(...confidenceIssues(stated, threshold, observed));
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

/** `observed` is the accuracy of past answers with that confidence. */
export function confidenceIssues(stated: number, threshold = DEFAULT_CONFIDENCE_THRESHOLD, observed = 1): Issues {
  if (stated < threshold)
    return [{ code: 'low_confidence', message: `Confidence was ${stated}, under the threshold of ${threshold}.` }];
  const message = `Confidence was ${stated}, but such answers have been right ${Math.round(observed * 100)}% of the time.`;
  return observed < threshold ? [{ code: 'overconfident', message }] : [];
}

/** The issues of the run itself, whoever has decided. */
function runIssues({ trace, earlier }: Attempt, decision = '', evidenceMissing?: string): Issues {
  const issues: Issues = evidenceMissing ? [{ code: 'evidence_missing', message: evidenceMissing }] : [];
  for (const { id, note } of trace.filter(({ found }) => found === 'failed'))
    issues.push({ code: 'rule_failed', message: `The rule "${id}" could not be checked. ${note}` });
  const replaced = earlier?.memory?.decision;
  if (replaced !== undefined && !sameLabel(decision, replaced)) {
    const message = `This retry differs from the remembered decision "${replaced}". A new decision needs a new runId.`;
    issues.push({ code: 'decision_replaced', message });
  }
  return issues;
}

function inconsistency({ runId, transcript, case: own }: Attempt, answer: Answer, previous?: Memory): Issues {
  const { decision } = answer;
  if (decision === undefined || previous?.decision === undefined || sameLabel(decision, previous.decision)) return [];
  const isPersons = previous.decidedBy === 'person' && own.caseId !== undefined && previous.caseId === own.caseId;
  // The previous decision is not binding if it proved wrong, if a rule made it, or if the tools' results differ.
  const binds =
    !answer.decidedBy &&
    previous.outcome?.correct !== false &&
    previous.decidedBy !== 'rule' &&
    previous.toolResults === transcript.toolResults;
  const message = `Run ${runId} decided "${decision}", and run ${previous.id} decided "${previous.decision}" on the same case.`;
  return isPersons || binds ? [{ code: 'inconsistent', message }] : [];
}
